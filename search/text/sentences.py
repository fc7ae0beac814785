"""Tokenisation with sentence boundaries, for phrase-based clustering (Zamir, 1999, section 3.4.1)."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files

from search.documents import Document
from search.text.analyser import GAP, Analyser
from search.text.cache import BoundedCache
from search.text.languages import ENGLISH
from search.text.tokeniser import WORD_BOUNDARY_TABLE, fold_word

END_OF_SENTENCE = "."
# No cleaned field contains ¶ or §, since they are neither ASCII nor word characters.
END_OF_TITLE = "¶"
END_OF_DOCUMENT = "§"
HYPHEN = "-"
BOUNDARY_TOKENS = (END_OF_SENTENCE, END_OF_TITLE, END_OF_DOCUMENT, HYPHEN)
NON_WORD_TERM = ""
"""The term of a token that has no letter, such as a number."""

_SENTENCE_DELIMITERS = b'.,;:?!()"'
_MAX_BRACKET_DEPTH = 10
_ASCII_PUNCTUATION_EQUIVALENTS = {
    "‘": "'",
    "’": "'",
    "“": '"',
    "”": '"',
    "„": '"',
    "‐": "-",
    "。": ".",
    "、": ",",
    "،": ",",
    "।": ".",
}

_HTML_TAG_PATTERN = re.compile(r"</?[A-Za-z][^<>]*>")
_BRACKETED_PATTERN = re.compile(r"\(([^()]*)\)")
_QUOTED_PATTERN = re.compile(r'"([^"]*)"')
_NON_ASCII_PATTERN = re.compile(r"[^\x00-\x7f]+")
# An apostrophe or hyphen that is not inside a word. The leading literal lets the regex engine skip ahead.
_BOUNDARY_APOSTROPHE_PATTERN = re.compile(r"'(?:(?![^ .'-])|(?<![^ .'-]'))")
_BOUNDARY_HYPHEN_PATTERN = re.compile(r"-(?:(?![^ .'-])|(?<![^ .'-]-))")
_UNICODE_TRANSLATION_TABLE: BoundedCache[int, str] = BoundedCache(
    lambda code_point: _ASCII_PUNCTUATION_EQUIVALENTS.get(chr(code_point)) or WORD_BOUNDARY_TABLE[code_point]
)


def _translate_byte(byte: int) -> int:
    if byte in _SENTENCE_DELIMITERS:
        return ord(".")
    return byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "'-" else ord(" ")


_BYTE_TRANSLATION_TABLE = bytes(map(_translate_byte, range(256)))


def tokenise_documents(documents: Iterable[Document]) -> list[str]:
    """Return the tokens of all `documents` as one sequence, with `BOUNDARY_TOKENS` between the words."""
    text = "".join(
        [
            f"{_clean_field_text(document.title)} {END_OF_TITLE} "
            f"{_clean_field_text(document.abstract)} {END_OF_DOCUMENT} "
            for document in documents
        ]
    )
    # bytes.translate is many times faster than str.translate on text that has any non-ASCII character.
    text = text.encode().translate(_BYTE_TRANSLATION_TABLE).decode()
    text = _BOUNDARY_APOSTROPHE_PATTERN.sub(" ", text)
    text = _BOUNDARY_HYPHEN_PATTERN.sub(" ", text)
    return text.replace(".", " . ").replace("-", " - ").split()


def _clean_field_text(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        text = _NON_ASCII_PATTERN.sub(lambda match: match[0].translate(_UNICODE_TRANSLATION_TABLE), text)
    if "<" in text:
        text = _HTML_TAG_PATTERN.sub(".", text)
    return _move_parentheticals_to_end(text) if "(" in text or '"' in text else text


def _move_parentheticals_to_end(text: str) -> str:
    """Move bracketed and quoted spans to the end of `text`, each as a separate sentence."""
    # Both patterns have one group, so split() alternates between the surrounding text and a span.
    parentheticals: list[str] = []
    for _ in range(_MAX_BRACKET_DEPTH):
        segments = _BRACKETED_PATTERN.split(text)
        if len(segments) == 1:
            break
        text = " ".join(segments[::2])
        parentheticals += segments[1::2]
    reordered_text = ".".join([text, *parentheticals])
    if '"' not in reordered_text:
        return reordered_text
    sentences = []
    for segments in map(_QUOTED_PATTERN.split, [text, *parentheticals]):
        sentences.append(" ".join(segments[::2]))
        sentences += segments[1::2]
    return ".".join(sentences)


class Lexicon:
    """Maps tokens to terms. In English, stemming only removes plural suffixes, as in Zamir (1999)."""

    def __init__(self, analyser: Analyser) -> None:
        self._analyser = analyser
        self._is_english = analyser.settings.language == ENGLISH
        self.stoplist = set(_load_stoplist()) if self._is_english else set()
        """Outside English, each of the analyser's stop words is added when it is first seen."""
        self.stop_and_filler_terms: set[str] = set()
        """The stoplist, and the analyser's function words and filler words."""
        self.terms_by_token = BoundedCache(self._normalise_token)
        self.index_terms_by_token: BoundedCache[str, str] = BoundedCache(
            lambda token: next(iter(analyser.extract_terms(token)), "")
        )
        """Each token's term in the collection's index, or "" for a stop word."""
        go_see = analyser.settings.go_see
        self.stoplist.update([self.terms_by_token[word] for word in go_see.stop_words])
        non_topical_terms = [
            self.terms_by_token[word] for word in go_see.function_words + go_see.filler_words
        ]
        self.stop_and_filler_terms.update(self.stoplist, non_topical_terms)

    def _normalise_token(self, token: str) -> str:
        if token in BOUNDARY_TOKENS:
            return token
        if not (token.isalpha() or any(map(str.isalpha, token))):
            return NON_WORD_TERM
        if self._is_english:
            word = token.lower().removesuffix("'s")
            return word if word in _load_stoplist() else _strip_plural_suffix(word)
        if terms := self._analyser.extract_terms(token):
            return GAP.join(terms)
        stop_term = GAP + fold_word(token)
        self.stoplist.add(stop_term)
        self.stop_and_filler_terms.add(stop_term)
        return stop_term


@lru_cache(maxsize=16)
def get_lexicon(analyser: Analyser) -> Lexicon:
    return Lexicon(analyser)


def _strip_plural_suffix(word: str) -> str:
    if len(word) <= 3 or not word.endswith("s"):
        return word
    if word.endswith("sses"):
        return word[:-2]
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word if word.endswith(("ss", "us", "is")) else word[:-1]


@cache
def _load_stoplist() -> frozenset[str]:
    lines = files("search.text").joinpath("stoplist.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())
