"""Query parsing: free text to terms and phrases. No input is a syntax error."""

import re
from collections import Counter
from dataclasses import dataclass

from clusterstudy.common.errors import InputError
from search.text import GAP, Analyser
from search.text.tokeniser import fold_word, split_words

MAX_QUERY_CHARACTERS = 5_000
MAX_QUERY_WORDS = 500

_QUOTES = '"“”„‟«»＂'
# An unpaired quotation mark is ordinary punctuation. ADJ is Okapi's adjacency operator.
_PHRASE_PATTERN = re.compile(
    rf"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]|((?<!\S)[^\s{_QUOTES}]+(?:\s+ADJ\s+[^\s{_QUOTES}]+)+)"
)

type PhraseTerms = tuple[str, ...]
"""Terms that must be adjacent and in order. `GAP` matches any one word."""


@dataclass(frozen=True)
class Query:
    """A best-match query: a document needs only one of its terms or phrases."""

    text: str
    non_phrase_text: str
    """The text outside phrases. This and `phrase_texts` are for engines with their own text analysis."""
    phrase_texts: tuple[str, ...]
    terms: tuple[str, ...]
    phrases: tuple[PhraseTerms, ...]
    boosts: tuple[tuple[str, float], ...] = ()
    """Query expansion terms and their weights. Only an index of `Analyser` terms supports them."""

    @property
    def term_weights(self) -> dict[str, float]:
        """Each term's frequency in the query, or its boost."""
        return {**Counter(self.terms), **dict(self.boosts)}

    @property
    def all_terms(self) -> list[str]:
        return [*self.terms, *(term for phrase in self.phrases for term in phrase if term != GAP)]


def parse_query(text: str, analyser: Analyser) -> Query:
    validate_query(text)
    phrase_texts = [
        quoted_text or re.sub(r"\sADJ\s", " ", adjacency_text)
        for quoted_text, adjacency_text in _PHRASE_PATTERN.findall(text)
    ]
    # After each segment, split() also returns the pattern's two groups.
    non_phrase_segments = _PHRASE_PATTERN.split(text)[::3]
    terms = []
    for segment in non_phrase_segments:
        terms += _extract_terms_with_accent_variants(segment, analyser)
    phrases = []
    for phrase_text in phrase_texts:
        variants = [
            _strip_gaps(analyser.extract_terms_with_gaps(variant_text))
            for variant_text in _generate_accent_variants(phrase_text, analyser)
        ]
        for variant in dict.fromkeys(variants):
            if len(variant) > 1:
                phrases.append(variant)
            else:
                terms += variant
    return Query(text, " ".join(non_phrase_segments), tuple(phrase_texts), tuple(terms), tuple(phrases))


def validate_query(text: str) -> None:
    if not text.strip():
        raise InputError("The query is empty. Type a few words that describe what you are looking for.")
    hint = "Keep the words that matter most."
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InputError(
            f"The query has {len(text):,} characters, and the limit is {MAX_QUERY_CHARACTERS:,}. {hint}"
        )
    word_count = len(split_words(text))
    if word_count > MAX_QUERY_WORDS:
        raise InputError(f"The query has {word_count:,} words, and the limit is {MAX_QUERY_WORDS}. {hint}")


def _generate_accent_variants(text: str, analyser: Analyser) -> list[str]:
    """Return `text` as typed, with the collection's accents, and unaccented: their stems can differ."""
    if text.isascii() and not analyser.settings.accented:
        return [text]
    words = split_words(text)
    accented_words = list(map(analyser.restore_accents, words))
    unaccented_words = [fold_word(word) if analyser.extract_terms(word) else word for word in words]
    return [" ".join(variant) for variant in (words, accented_words, unaccented_words)]


def _extract_terms_with_accent_variants(text: str, analyser: Analyser) -> list[str]:
    """Return the terms of `text`, followed by those that only its accent variants have."""
    typed_terms, *variants = map(analyser.extract_terms, _generate_accent_variants(text, analyser))
    variant_terms = {term for variant in variants for term in variant}
    return typed_terms + sorted(variant_terms.difference(typed_terms))


def _strip_gaps(terms: list[str]) -> PhraseTerms:
    """Remove leading and trailing gaps."""
    positions = [position for position, term in enumerate(terms) if term != GAP]
    return tuple(terms[positions[0] : positions[-1] + 1]) if positions else ()
