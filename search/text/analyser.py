"""Index terms: words are tokenised, folded and stemmed, and then mapped through the go-see list."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from search.documents import Document
from search.text.cache import BoundedCache
from search.text.go_see import GoSeeList, load_english_go_see
from search.text.languages import (
    ENGLISH,
    LANGUAGES,
    StemmingMode,
    create_function_word_predicate,
    create_stemmer,
)
from search.text.tokeniser import find_word_spans, fold_word, split_words

GAP = "_"
"""The placeholder term of a stop word. It occupies a position, so the words around it are not adjacent."""

PHRASE_JOINER = "_"
"""The separator between the words of a phrase term. No word contains it."""

type _StemSequence = tuple[str, ...]


class TextSettings(BaseModel):
    """The configuration of text analysis, which a collection stores with its documents.

    Parameters
    ----------
    language : str, default "english"
        The name of a Snowball stemmer.
    stemming : {"weak", "strong", "none"}, default "weak"
        Outside English, "weak" and "strong" both select the Snowball stemmer.
    go_see : GoSeeList, optional
        Defaults to the built-in list for English, and to an empty list for other languages.
    accented : dict of str to str, optional
        The collection's accented words, keyed by the stem of their unaccented form.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    language: str = ENGLISH
    stemming: StemmingMode = "weak"
    go_see: GoSeeList = Field(
        default_factory=lambda validated_data: (
            load_english_go_see() if validated_data.get("language") == ENGLISH else GoSeeList()
        )
    )
    accented: dict[str, str] = Field(
        {}, description="The collection's accented words, keyed by the stem of their unaccented form."
    )

    def extend_go_see(self, additions: GoSeeList) -> Self:
        return self.model_copy(update={"go_see": self.go_see.merge_with(additions)})

    @field_validator("language")
    @classmethod
    def _validate_language(cls, language: str) -> str:
        if language not in LANGUAGES:
            raise ValueError(f"choose one of {', '.join(LANGUAGES)}.")
        return language


@dataclass(slots=True)
class AnalysedText:
    """A document's terms in order, title first."""

    terms: list[str]
    surface_forms: list[str]
    """Each term as it was written. An empty string, which is cheap to load, means the term itself."""
    title_length: int

    @classmethod
    def unpack(cls, terms: str, surface_forms: str, title_length: int) -> Self:
        """Invert `pack`."""
        if not terms:
            return cls([], [], 0)
        return cls(terms.split(" "), surface_forms.split(" "), title_length)

    def pack(self) -> tuple[str, str, int]:
        """Return the space-separated terms and surface forms, and the title length, for storage."""
        return " ".join(self.terms), " ".join(self.surface_forms), self.title_length

    @property
    def title_terms(self) -> list[str]:
        return self.terms[: self.title_length]


class Analyser:
    """Converts text to index terms.

    Parameters
    ----------
    settings : TextSettings, optional
        Defaults to English, with weak stemming and the built-in go-see list.
    """

    def __init__(self, settings: TextSettings | None = None) -> None:
        self.settings = settings or TextSettings()
        go_see = self.settings.go_see
        self.accented_forms = dict(self.settings.accented)
        """`settings.accented`, extended with each analysed word whose stem depends on its accents."""
        self._stem = create_stemmer(self.settings.language, self.settings.stemming)
        self._is_function_word = create_function_word_predicate(self.settings.language, go_see.function_words)
        self._terms_by_stem: dict[str, str] = {}
        self._terms_by_phrase: dict[_StemSequence, str] = {}
        self._stem_cache = BoundedCache(self._stem_and_register_word)
        self._surface_form_cache = BoundedCache(self._get_surface_form)

        for stop_word in go_see.stop_words:
            self._terms_by_stem.update(dict.fromkeys(self._stem_phrase(stop_word), GAP))
        for group in self._build_synonym_groups(go_see):
            self._register_synonym_group(group)

        # By first stem and in descending order, for longest-match search.
        self._phrase_lengths: dict[str, list[int]] = defaultdict(list)
        for phrase in sorted(self._terms_by_phrase, key=len, reverse=True):
            self._phrase_lengths[phrase[0]].append(len(phrase))
        self._phrase_first_stems = frozenset(self._phrase_lengths)

        self._filler_terms = {GAP}
        for filler_word in go_see.filler_words:
            self._filler_terms.update(self.extract_terms(filler_word))

    def analyse(self, document: Document) -> AnalysedText:
        """Return the terms of the title and then of the abstract, with `GAP` for each stop word."""
        title_words = split_words(document.title)
        return self._analyse_words(title_words + split_words(document.abstract), len(title_words))

    def extract_terms(self, text: str) -> list[str]:
        """Return the searchable terms of `text`, in order and with repeats."""
        return [term for term in self.extract_terms_with_gaps(text) if term != GAP]

    def extract_terms_with_gaps(self, text: str) -> list[str]:
        """Return the terms of `text`, with `GAP` for each stop word."""
        return self._analyse_words(split_words(text)).terms

    def extract_term_spans(self, text: str) -> list[tuple[int, int, str]]:
        """Return (start offset, end offset, term) for each term of `text`, including gaps."""
        word_spans = iter(find_word_spans(text))
        analysed_text = self._analyse_words(split_words(text))
        term_spans = []
        for term, surface_form in zip(analysed_text.terms, analysed_text.surface_forms, strict=True):
            spans = list(islice(word_spans, surface_form.count(PHRASE_JOINER) + 1))
            term_spans.append((spans[0][0], spans[-1][1], term))
        return term_spans

    def is_topical(self, term: str) -> bool:
        """Return whether `term` is a content term: not a stop word, a filler word or a number."""
        return term not in self._filler_terms and not term.isdigit()

    def restore_accents(self, word: str) -> str:
        """Return the collection's accented form of `word`, or `word` itself if there is none."""
        return self.settings.accented.get(self._stem(fold_word(word)), word)

    def _analyse_words(self, words: list[str], title_word_count: int = 0) -> AnalysedText:
        stems = list(map(self._stem_cache.__getitem__, words))
        terms = list(map(self._terms_by_stem.get, stems, stems, strict=True))  # The default is the stem.
        surface_forms = list(map(self._surface_form_cache.__getitem__, words))
        title_length = title_word_count
        # Right to left, so that joining a phrase does not shift the positions of the remaining ones.
        for start, end, term in reversed(self._find_phrases(stems, title_word_count)):
            terms[start:end] = [term]
            surface_forms[start:end] = [PHRASE_JOINER.join(words[start:end])]
            if start < title_word_count:
                title_length -= end - start - 1
        return AnalysedText(terms, surface_forms, title_length)

    def _stem_and_register_word(self, word: str) -> str:
        if self._is_function_word(word):
            # A function word gets a unique stem, since a phrase such as "vitamin A" may contain it.
            stem = GAP + fold_word(word)
            self._terms_by_stem[stem] = GAP
        else:
            stem = self._stem(word)
        if not word.isascii():
            unaccented_word = fold_word(word)
            unaccented_stem = self._stem(unaccented_word)
            if stem != unaccented_stem and not self._is_function_word(unaccented_word):
                self.accented_forms.setdefault(unaccented_stem, word)
        return stem

    def _get_surface_form(self, word: str) -> str:
        stem = self._stem_cache[word]
        term = self._terms_by_stem.get(stem, stem)
        return "" if term in (word, GAP) else word

    def _find_phrases(self, stems: list[str], title_word_count: int) -> list[tuple[int, int, str]]:
        """Return (start, end, term) for each leftmost longest match within the title or the abstract."""
        if self._phrase_first_stems.isdisjoint(stems):
            return []
        # list.index scans in C, which is faster than testing each position in Python.
        candidate_starts = []
        for first_stem in self._phrase_first_stems.intersection(stems):
            position = -1
            for _ in range(stems.count(first_stem)):
                position = stems.index(first_stem, position + 1)
                candidate_starts.append(position)
        matches = []
        previous_end = 0
        for start in sorted(candidate_starts):
            if start < previous_end:
                continue
            for length in self._phrase_lengths[stems[start]]:
                candidate = tuple(stems[start : start + length])
                end = start + len(candidate)
                if candidate in self._terms_by_phrase and not start < title_word_count < end:
                    matches.append((start, end, self._terms_by_phrase[candidate]))
                    previous_end = end
                    break
        return matches

    def _stem_phrase(self, text: str) -> _StemSequence:
        return tuple(self._stem_cache[word] for word in split_words(text))

    def _build_synonym_groups(self, go_see: GoSeeList) -> list[list[_StemSequence]]:
        """Return the stemmed groups. Those that share a member are merged, with the earlier one first."""
        groups: dict[int, list[_StemSequence]] = {}
        group_id_by_member: dict[_StemSequence, int] = {}
        phrase_groups = [(phrase,) for phrase in go_see.phrases]
        for group_id, texts in enumerate([*go_see.synonyms, *phrase_groups]):
            members = list(filter(None, map(self._stem_phrase, texts)))
            overlapping_ids = sorted(
                {group_id_by_member[member] for member in members if member in group_id_by_member}
            )
            merged_members = [
                member for other_id in overlapping_ids for member in groups.pop(other_id)
            ] + members
            merged_id = min(overlapping_ids, default=group_id)
            groups[merged_id] = merged_members
            group_id_by_member.update(dict.fromkeys(merged_members, merged_id))
        return [group for group in groups.values() if group]

    def _register_synonym_group(self, group: list[_StemSequence]) -> None:
        """Map every member of `group` to one term, which is named after the first member."""
        # Stop words are excluded, or the synonym "IT" would make "information technology" a stop word.
        members = [member for member in group if len(member) > 1 or self._terms_by_stem.get(member[0]) != GAP]
        if not members:
            return
        term = PHRASE_JOINER.join(stem.removeprefix(GAP) for stem in members[0])
        for member in members:
            if len(member) == 1:
                self._terms_by_stem[member[0]] = term
            else:
                self._terms_by_phrase[member] = term
