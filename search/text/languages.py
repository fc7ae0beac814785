"""Stemmers and stop words for each language that Snowball supports."""

import threading
from collections.abc import Callable, Iterable
from typing import Literal

import Stemmer
import tantivy

from search.text.stemming import apply_snowball_stemmer, apply_strong_stemmer, apply_weak_stemmer
from search.text.tokeniser import fold_case, fold_word

StemmingMode = Literal["weak", "strong", "none"]  # Not a `type` statement, since `get_args` reads it.

ENGLISH = "english"
LANGUAGES: list[str] = [name for name in Stemmer.algorithms() if "porter" not in name]
_LANGUAGES_WITH_STOP_WORDS = (
    "danish dutch finnish french german hungarian italian norwegian portuguese russian spanish swedish"
)


def create_stemmer(language: str, stemming: StemmingMode) -> Callable[[str], str]:
    if stemming == "none":
        return fold_word
    if language == ENGLISH:
        stem = apply_weak_stemmer if stemming == "weak" else apply_strong_stemmer
        return lambda word: stem(fold_word(word))

    def stem_with_snowball(word: str) -> str:
        if language == "turkish":
            word = word.replace("I", "ı")
        # Snowball's rules need the accents, so they are folded after stemming.
        return fold_word(apply_snowball_stemmer(language, fold_case(word)))

    return stem_with_snowball


def create_function_word_predicate(language: str, function_words: Iterable[str]) -> Callable[[str], bool]:
    """Return a test for `function_words` and, outside English, for Snowball's stop words (from tantivy)."""
    folded_words = set(map(fold_word, function_words))
    if language not in _LANGUAGES_WITH_STOP_WORDS.split():
        return lambda word: fold_word(word) in folded_words
    stop_word_filter = (
        tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.stopword(language)).build()
    )
    lock = threading.Lock()

    def is_function_word(word: str) -> bool:
        with lock:
            return fold_word(word) in folded_words or not stop_word_filter.analyze(fold_case(word))

    return is_function_word
