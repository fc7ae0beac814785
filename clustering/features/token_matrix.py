"""A result list as arrays of term ids: the text pipeline of every algorithm except C3M.

The documents are concatenated into one token sequence, which includes boundary markers, hyphens and numbers.
A *token index* refers to that sequence. A *position* refers to the subsequence of words alone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from clusterstudy.common.arrays import BoolArray, IntArray, find_run_starts
from search.documents import Document
from search.text.sentences import BOUNDARY_TOKENS, NON_WORD_TERM, Lexicon, tokenise_documents
from search.text.tokeniser import join_words

MAX_SENTENCE_WORDS = 20
"""Longer sentences are split, which bounds the length of a phrase."""
STEM_PREFIX_LENGTH = 5
"""The length to which terms are truncated where they are conflated more broadly than by stemming."""

_RESERVED_TERMS = (*BOUNDARY_TOKENS, NON_WORD_TERM)
# Their ids. Those below `_HYPHEN` end a sentence, and those above `_NUMBER` are words.
_END_OF_SENTENCE, _END_OF_TITLE, _END_OF_DOCUMENT, _HYPHEN, _NUMBER = range(5)


class IncrementalTokeniser:
    """Tokenises documents in batches, and assigns ids in order of first occurrence."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._id_by_term: dict[str, int] = defaultdict(count(_NUMBER + 1).__next__)
        self._id_by_term.update(zip(_RESERVED_TERMS, count()))
        self._id_by_surface_form: dict[str, int] = defaultdict(count().__next__)
        self._surface_form_id_batches = [np.zeros(0, np.int64)]

    def add_documents(self, documents: Iterable[Document]) -> None:
        tokens = tokenise_documents(documents)
        surface_form_ids = np.fromiter(
            map(self._id_by_surface_form.__getitem__, tokens), np.int64, len(tokens)
        )
        self._surface_form_id_batches.append(surface_form_ids)

    def build_tokenised_results(self) -> TokenisedResults:
        surface_forms = list(self._id_by_surface_form)
        terms = map(self._lexicon.terms_by_token.__getitem__, surface_forms)
        term_ids = np.fromiter(map(self._id_by_term.__getitem__, terms), np.int64, len(surface_forms))
        surface_form_ids = np.concatenate(self._surface_form_id_batches)
        return TokenisedResults(surface_form_ids, surface_forms, term_ids, self._id_by_term, self._lexicon)


class TermCounts(NamedTuple):
    """The document-term matrix in coordinate format, sorted by document and then by term id.

    The first three arrays have shape (pair_count,).
    """

    document_indices: IntArray
    term_ids: IntArray
    term_frequencies: IntArray
    index_by_position: IntArray
    """Shape (position_count,): the index into the other arrays of the word at each position."""


class TokenisedResults:
    """The words of all results as one sequence.

    Parameters
    ----------
    surface_form_ids : ndarray of shape (token_count,)
        The index into `surface_forms` of each token.
    surface_forms : list of str
    term_id_by_surface_form : ndarray of shape (surface_form_count,)
    id_by_term : dict
        In order of id.
    lexicon : Lexicon

    Attributes
    ----------
    vocabulary : list of str
        The term with each id.
    term_ids, document_indices : ndarray of shape (position_count,)
    continues_sentence : ndarray of shape (position_count + 1,)
        Whether a word is in the same sentence as the previous one. The last element is a False sentinel.
    """

    def __init__(
        self,
        surface_form_ids: IntArray,
        surface_forms: list[str],
        term_id_by_surface_form: IntArray,
        id_by_term: dict[str, int],
        lexicon: Lexicon,
    ) -> None:
        self.vocabulary = list(id_by_term)
        self.lexicon = lexicon
        self._surface_form_ids = surface_form_ids
        self._surface_forms = surface_forms
        self._id_by_term = id_by_term
        self._token_ids = term_id_by_surface_form[surface_form_ids]
        self._token_index_by_position = np.flatnonzero(self._token_ids > _NUMBER)
        self.term_ids = self._token_ids[self._token_index_by_position]

        ended_document_counts = (self._token_ids == _END_OF_DOCUMENT).cumsum()
        self.document_count = int(ended_document_counts[-1]) if len(ended_document_counts) else 0
        self.document_indices = ended_document_counts[self._token_index_by_position]

        positions = np.arange(len(self.term_ids))
        sentence_ids = (self._token_ids < _HYPHEN).cumsum()[self._token_index_by_position]
        sentence_starts = np.maximum.accumulate(np.where(find_run_starts(sentence_ids), positions, 0))
        offsets_in_sentence = positions - sentence_starts
        self.continues_sentence: BoolArray = np.append(offsets_in_sentence % MAX_SENTENCE_WORDS > 0, False)

    @cached_property
    def in_title(self) -> BoolArray:
        """Shape (position_count,): whether the word is in its document's title."""
        ended_title_counts = (self._token_ids == _END_OF_TITLE).cumsum()[self._token_index_by_position]
        in_title: BoolArray = ended_title_counts == self.document_indices
        return in_title

    @cached_property
    def is_hyphenated(self) -> BoolArray:
        """Shape (position_count + 1,): whether a hyphen joins the word to the previous one."""
        follows_hyphen = self._token_ids[self._token_index_by_position - 1] == _HYPHEN
        return np.append(follows_hyphen, False) & self.continues_sentence

    @cached_property
    def term_counts(self) -> TermCounts:
        vocabulary_size = len(self.vocabulary)
        # Pack (document, term) into one key.
        pair_keys, index_by_position, frequencies = np.unique(
            self.document_indices * vocabulary_size + self.term_ids, return_inverse=True, return_counts=True
        )
        return TermCounts(
            pair_keys // vocabulary_size, pair_keys % vocabulary_size, frequencies, index_by_position
        )

    @cached_property
    def document_frequencies(self) -> IntArray:
        """Shape (vocabulary_size,): the document frequency of each term in the result list."""
        return np.bincount(self.term_counts.term_ids, minlength=len(self.vocabulary))

    @cached_property
    def alphabetical_ranks(self) -> IntArray:
        """Shape (vocabulary_size,): the index of each term in the sorted vocabulary."""
        return np.argsort(sorted(range(len(self.vocabulary)), key=self.vocabulary.__getitem__))

    @cached_property
    def is_stop_word(self) -> BoolArray:
        """Shape (vocabulary_size,): whether the term is a stop word or a filler word."""
        return self.build_vocabulary_mask(self.lexicon.stop_and_filler_terms)

    def build_vocabulary_mask(self, terms: set[str]) -> BoolArray:
        """Return a mask of shape (vocabulary_size,) that is true for `terms`."""
        return np.fromiter(map(terms.__contains__, self.vocabulary), bool, len(self.vocabulary))

    def extract_terms(self, text: str) -> set[str]:
        tokens = tokenise_documents([Document("", text)])
        return {self.lexicon.terms_by_token[token] for token in tokens}.difference(_RESERVED_TERMS)

    def extract_term_ids(self, text: str) -> set[int]:
        return {self._id_by_term[term] for term in self.extract_terms(text) if term in self._id_by_term}

    def get_surface_forms(self, term_ids: IntArray) -> list[str]:
        """Return one surface form of each term."""
        token_index_by_term = np.zeros(len(self.vocabulary), np.int64)
        token_index_by_term[self.term_ids] = self._token_index_by_position
        form_ids = self._surface_form_ids[token_index_by_term[term_ids]]
        return [self._surface_forms[form_id] for form_id in form_ids.tolist()]

    def format_term(self, term_id: int) -> str:
        """Return the most frequent surface form of a term."""
        return self.find_most_common_surface_form(np.flatnonzero(self.term_ids == term_id), 1)

    def find_most_common_surface_form(self, start_positions: IntArray | Sequence[int], length: int) -> str:
        """Return the most frequent surface form of a phrase of `length` words. Ties go to the earliest."""
        first_tokens = self._token_index_by_position[start_positions]
        if length == 1:
            form_ids: list[int] = self._surface_form_ids[first_tokens].tolist()
            return self._surface_forms[_find_most_common(form_ids)]
        last_tokens = self._token_index_by_position[np.add(start_positions, length - 1)]
        forms = [
            tuple(self._surface_form_ids[first : last + 1].tolist())
            for first, last in zip(first_tokens.tolist(), last_tokens.tolist(), strict=True)
        ]
        return self._join_surface_forms(_find_most_common(forms))

    def find_numeric_suffix(self, end_positions: IntArray) -> str:
        """Return the number that follows a majority of `end_positions`, with its separator, or "".

        Examples are " 13" in "Apollo 13" and "-19" in "COVID-19".
        """
        first_tokens = self._token_index_by_position[end_positions] + 1
        last_tokens = first_tokens + (self._token_ids[first_tokens] == _HYPHEN)
        is_number = self._token_ids[last_tokens] == _NUMBER
        if 2 * is_number.sum() <= len(end_positions):
            return ""
        spans = zip(first_tokens[is_number].tolist(), last_tokens[is_number].tolist(), strict=True)
        # A number followed by a full stop and more digits is only the integer part of a decimal.
        suffixes = [
            tuple(self._surface_form_ids[first : last + 1].tolist())
            for first, last in spans
            if self._token_ids[last + 1 : last + 3].tolist() != [_END_OF_SENTENCE, _NUMBER]
        ]
        if not suffixes:
            return ""
        suffix = _find_most_common(suffixes)
        if 2 * suffixes.count(suffix) <= len(end_positions):
            return ""
        return f" {self._join_surface_forms(suffix)}".replace(" - ", "-")

    def _join_surface_forms(self, form_ids: Sequence[int]) -> str:
        return join_words([self._surface_forms[form_id] for form_id in form_ids]).replace(" - ", "-")


def _find_most_common[T](items: list[T]) -> T:
    if 2 * items.count(items[0]) >= len(items):  # Fast path that avoids building a Counter
        return items[0]
    return Counter(items).most_common(1)[0][0]
