"""Extraction of every phrase that reaches a minimum document frequency.

Zamir (1999) uses a suffix tree. Here the suffixes are sorted one word deeper at a time, and infrequent ones
are pruned. That visits the same nodes, with a few array operations for each depth.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clustering.features.token_matrix import TokenisedResults
from clusterstudy.common.arrays import BoolArray, IntArray, find_run_starts
from clusterstudy.common.errors import InputError

MAX_TOTAL_TOKENS = 3_000_000
"""With more words, the packed sort key of `extract_frequent_phrases` could overflow 64 bits."""


@dataclass(frozen=True)
class PhraseOccurrences:
    """All occurrences of a set of phrases, sorted by phrase id and then by position.

    Phrase ids are assigned in ascending order of length.

    Attributes
    ----------
    start_positions, phrase_ids : ndarray of shape (occurrence_count,)
    is_first_in_document : ndarray of shape (occurrence_count,)
        Whether the occurrence is the first of its phrase in its document.
    occurrence_offsets : ndarray of shape (phrase_count + 1,)
        The occurrences of phrase i are `occurrence_offsets[i]:occurrence_offsets[i + 1]`.
    lengths : ndarray of shape (phrase_count,)
        In words.
    """

    tokens: TokenisedResults
    start_positions: IntArray
    phrase_ids: IntArray
    is_first_in_document: BoolArray
    occurrence_offsets: IntArray
    lengths: IntArray

    @cached_property
    def document_frequencies(self) -> IntArray:
        """Shape (phrase_count,): the document frequency of each phrase."""
        return np.bincount(self.phrase_ids[self.is_first_in_document], minlength=len(self.lengths))

    @cached_property
    def first_positions(self) -> IntArray:
        """Shape (phrase_count,): the start position of each phrase's first occurrence."""
        return self.start_positions[self.occurrence_offsets[:-1]]

    def count_masked_terms(self, vocabulary_mask: BoolArray) -> IntArray:
        """Count the words of each phrase for which `vocabulary_mask` is true."""
        prefix_sums = np.append(0, vocabulary_mask[self.tokens.term_ids].cumsum())
        counts: IntArray = (
            prefix_sums[self.first_positions + self.lengths] - prefix_sums[self.first_positions]
        )
        return counts

    def has_masked_last_term(self, vocabulary_mask: BoolArray) -> BoolArray:
        """Mark the phrases for whose last word `vocabulary_mask` is true."""
        last_term_ids = self.tokens.term_ids[self.first_positions + self.lengths - 1]
        is_masked: BoolArray = vocabulary_mask[last_term_ids]
        return is_masked

    def build_incidence_matrix(self, phrase_ids: IntArray) -> NDArray[np.float32]:
        """Return the binary phrase-document matrix, of shape (len(phrase_ids), document_count)."""
        # All other phrases are written to an extra row, which is then dropped.
        row_by_phrase = np.full(len(self.lengths), len(phrase_ids))
        row_by_phrase[phrase_ids] = np.arange(len(phrase_ids))
        incidence = np.zeros((len(phrase_ids) + 1, self.tokens.document_count), np.float32)
        incidence[row_by_phrase[self.phrase_ids], self.tokens.document_indices[self.start_positions]] = 1
        return incidence[:-1]

    def get_term_ids(self, phrase_ids: IntArray) -> list[tuple[int, ...]]:
        lengths = self.lengths[phrase_ids]
        positions = self.first_positions[phrase_ids, None] + np.arange(lengths.max(initial=0))
        windows = self.tokens.term_ids.take(positions, mode="clip")  # (len(phrase_ids), max_length)
        return [tuple(row[:length]) for row, length in zip(windows.tolist(), lengths.tolist(), strict=True)]

    def format_phrase(self, phrase_id: int, *, prefer_body_text: bool = False) -> str:
        """Return the most frequent surface form of a phrase.

        `prefer_body_text` ignores occurrences in titles, which are often capitalised, if there are others.
        """
        starts = self._get_start_positions(phrase_id)
        if prefer_body_text:
            in_title = self.tokens.in_title[starts]
            if not in_title.all():
                starts = starts[~in_title]
        return self.tokens.find_most_common_surface_form(starts, int(self.lengths[phrase_id]))

    def find_numeric_suffix(self, phrase_id: int) -> str:
        end_positions = self._get_start_positions(phrase_id) + self.lengths[phrase_id] - 1
        return self.tokens.find_numeric_suffix(end_positions)

    def _get_start_positions(self, phrase_id: int) -> IntArray:
        return self.start_positions[
            self.occurrence_offsets[phrase_id] : self.occurrence_offsets[phrase_id + 1]
        ]


def extract_frequent_phrases(
    tokens: TokenisedResults, min_df: int, max_length: int, can_start: BoolArray
) -> PhraseOccurrences:
    """Find every phrase within a sentence that occurs in at least `min_df` documents.

    Parameters
    ----------
    tokens : TokenisedResults
    min_df : int
        The minimum document frequency.
    max_length : int
        In words.
    can_start : ndarray of shape (vocabulary_size,)
        Whether a phrase may start with each term.

    Returns
    -------
    PhraseOccurrences
    """
    position_count = len(tokens.term_ids)
    vocabulary_size = len(tokens.vocabulary)
    if position_count > MAX_TOTAL_TOKENS:
        raise InputError(
            f"The results may have at most {MAX_TOTAL_TOKENS:,} words in total, got {position_count:,}."
        )
    is_frequent_word = (tokens.document_frequencies >= min_df)[tokens.term_ids]
    can_extend_phrase = tokens.continues_sentence & np.append(is_frequent_word, False)

    # Arrays in the loop have one element for each surviving occurrence. A node id identifies the phrase
    # matched so far, which is a node of the suffix trie at the current depth.
    starts = np.flatnonzero(is_frequent_word & can_start[tokens.term_ids])
    node_ids = np.zeros_like(starts)
    levels = []
    for length in range(1, max_length + 1):
        # Sort by (parent node, next term, start), packed into one key.
        child_keys = node_ids * vocabulary_size + tokens.term_ids[starts + length - 1]
        sort_keys = child_keys * position_count + starts
        sort_keys.sort()
        child_keys, starts = np.divmod(sort_keys, max(position_count, 1))

        is_first_of_phrase = find_run_starts(child_keys)
        is_first_in_document = is_first_of_phrase | find_run_starts(tokens.document_indices[starts])
        node_ids = is_first_of_phrase.cumsum()
        document_frequencies = np.bincount(node_ids, is_first_in_document)
        is_frequent = document_frequencies[node_ids] >= min_df
        levels.append(
            (starts[is_frequent], is_first_of_phrase[is_frequent], is_first_in_document[is_frequent])
        )

        is_extensible = is_frequent & can_extend_phrase[starts + length]
        starts = starts[is_extensible]
        node_ids = node_ids[is_extensible]
        if len(starts) < min_df:
            break

    starts, is_first_of_phrase, is_first_in_document = map(np.concatenate, zip(*levels, strict=True))
    phrase_counts_by_length = [np.count_nonzero(is_first) for _, is_first, _ in levels]
    return PhraseOccurrences(
        tokens,
        start_positions=starts,
        phrase_ids=is_first_of_phrase.cumsum() - 1,
        is_first_in_document=is_first_in_document,
        occurrence_offsets=np.append(np.flatnonzero(is_first_of_phrase), len(starts)),
        lengths=np.arange(1, len(levels) + 1).repeat(phrase_counts_by_length),
    )
