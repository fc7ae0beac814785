"""Selection of the non-redundant phrases of a merged cluster for display (Zamir, 1999, section 5.3.2)."""

from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass

type Phrase = tuple[Hashable, ...]

_MIN_DISPLAYED_PHRASES = 4
"""Further phrases are displayed only if they cover more than half of the cluster."""
_MAX_DISPLAYED_PHRASES = 6
_MAX_WORD_OVERLAP_PERCENT = 60
_MIN_COVERAGE_GAIN_PERCENT = 20
"""How much more of the cluster a phrase must cover than its superphrase to be displayed as well."""


def select_display_phrases(
    phrases: Sequence[Phrase],
    cluster_dfs: Sequence[int],
    cluster_size: int,
    stopped_words: Container[Hashable],
    query_words: Container[Hashable],
) -> list[int]:
    """Return the indices of the phrases to display, in descending order of coverage.

    `cluster_dfs` has the document frequency of each phrase among the `cluster_size` members. Ties go to the
    phrase with more content words outside the query.
    """
    if len(phrases) == 1:
        return [0]
    content_words = [[word for word in phrase if word not in stopped_words] for phrase in phrases]
    order = sorted(
        range(len(phrases)),
        key=lambda index: (
            -cluster_dfs[index],
            -sum([word not in query_words for word in content_words[index]]),
        ),
    )
    redundancy_filter = _RedundancyFilter(
        phrases, list(map(set, content_words)), cluster_dfs, cluster_size, order
    )
    selected: list[int] = []
    for index in order:
        if len(selected) == _MAX_DISPLAYED_PHRASES:
            break
        if len(selected) >= _MIN_DISPLAYED_PHRASES and 2 * cluster_dfs[index] <= cluster_size:
            break
        if not redundancy_filter.is_redundant(index):
            selected.append(index)
    return selected


@dataclass(slots=True)
class _RedundancyFilter:
    """The three heuristics for omitting a phrase."""

    phrases: Sequence[Phrase]
    content_word_sets: list[set[Hashable]]
    cluster_dfs: Sequence[int]
    cluster_size: int
    order: list[int]
    """Phrase indices, in descending order of `cluster_dfs`."""

    def is_redundant(self, index: int) -> bool:
        # 1. Word overlap.
        if self._has_overlap_with_more_frequent_phrase(index):
            return True
        # 2. A phrase that is neither most specific nor most general.
        superphrases = self._find_superphrases(index)
        if not superphrases:
            return False
        if self._has_subphrase(index):
            return True
        # 3. A most general phrase that adds little coverage to a most specific one that is not omitted.
        min_gain = _MIN_COVERAGE_GAIN_PERCENT * self.cluster_size
        return any(
            100 * (self.cluster_dfs[index] - self.cluster_dfs[other]) < min_gain
            and not self._find_superphrases(other)
            and not self._has_overlap_with_more_frequent_phrase(other)
            for other in superphrases
        )

    def _has_overlap_with_more_frequent_phrase(self, index: int) -> bool:
        words = self.content_word_sets[index]
        cluster_df = self.cluster_dfs[index]
        max_shared_count = _MAX_WORD_OVERLAP_PERCENT * len(words) // 100
        for other in self.order:
            if self.cluster_dfs[other] <= cluster_df:
                break
            if len(words & self.content_word_sets[other]) > max_shared_count:
                return True
        return False

    def _find_superphrases(self, index: int) -> list[int]:
        words = self.content_word_sets[index]
        # The subset test is a fast filter for the sequence test.
        return [
            other
            for other in self.order
            if words <= self.content_word_sets[other]
            and _is_proper_subphrase(self.phrases[index], self.phrases[other])
        ]

    def _has_subphrase(self, index: int) -> bool:
        words = self.content_word_sets[index]
        return any(
            self.content_word_sets[other] <= words
            and _is_proper_subphrase(self.phrases[other], self.phrases[index])
            for other in self.order
        )


def _is_proper_subphrase(subphrase: Phrase, phrase: Phrase) -> bool:
    length_difference = len(phrase) - len(subphrase)
    return length_difference > 0 and any(
        phrase[start : start + len(subphrase)] == subphrase for start in range(length_difference + 1)
    )
