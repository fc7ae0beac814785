"""Synthetic abstracts of 150 words, with the vocabulary growth of a real collection (Heaps' law)."""

import json
from pathlib import Path

import numpy as np

from search.text.go_see import load_english_go_see

VOCABULARY_SIZE = 3_000_000
CORE_VOCABULARY_SIZE = 8_000
SUBJECT_COUNT = 2_000
_WORDS_PER_SUBJECT = 40
_SUBJECT_WORD_PROBABILITY = 0.2
_TAIL_EXPONENT = -1.8
_TITLE_LENGTH = 10
_SENTENCE_LENGTH = 25
_DOCUMENT_LENGTH = _TITLE_LENGTH + 150
_BATCH_SIZE = 10_000
_SYLLABLES = [
    first + vowel + last for first in "bcdfglmnprstv" for vowel in "aeiou" for last in ("", "n", "r")
]
_SUFFIXES = ["", "", "s", "ing", "ed", "ation", "al", "ies"]
_MOST_FREQUENT_WORDS = [
    "the",
    "of",
    "and",
    "a",
    "in",
    "to",
    "is",
    "for",
    "that",
    "we",
    "on",
    "with",
    "data",
    "non",
]


def generate_vocabulary() -> np.ndarray:
    """Return VOCABULARY_SIZE words by descending frequency: English function words, and pseudo-words."""

    def generate_word(rank: int) -> str:
        stem = ""
        number = rank // 3 + len(_SYLLABLES)  # Three consecutive ranks share a stem.
        while number:
            number, syllable_index = divmod(number, len(_SYLLABLES))
            stem += _SYLLABLES[syllable_index]
        return stem + _SUFFIXES[rank % len(_SUFFIXES)]

    words = [generate_word(rank) for rank in range(VOCABULARY_SIZE)]
    function_words = load_english_go_see().function_words
    words[: len(_MOST_FREQUENT_WORDS)] = _MOST_FREQUENT_WORDS
    words[20 : 20 + 2 * len(function_words) : 2] = function_words
    return np.array(words, dtype=object)


def write_abstracts(path: Path, document_count: int, vocabulary: np.ndarray) -> None:
    """Write documents as JSON Lines.

    Word frequencies follow Zipf's law, with a steeper exponent beyond the core vocabulary. A fifth of a
    document's words are drawn from its subject instead.
    """
    ranks = np.arange(1, VOCABULARY_SIZE + 1)
    tail_weights = (ranks / CORE_VOCABULARY_SIZE) ** _TAIL_EXPONENT / CORE_VOCABULARY_SIZE
    weights = np.where(ranks < CORE_VOCABULARY_SIZE, 1 / ranks, tail_weights)
    cumulative = np.cumsum(weights / weights.sum())
    ranks_by_subject = np.random.default_rng(0).integers(500, 40_000, (SUBJECT_COUNT, _WORDS_PER_SUBJECT))
    rng = np.random.default_rng(document_count)
    with path.open("w", encoding="utf-8") as file:
        for batch_start in range(0, document_count, _BATCH_SIZE):
            batch_size = min(_BATCH_SIZE, document_count - batch_start)
            shape = (batch_size, _DOCUMENT_LENGTH)
            zipf_ranks = np.searchsorted(cumulative, rng.random(shape) * cumulative[-1])
            subjects = rng.integers(SUBJECT_COUNT, size=(batch_size, 1))
            subject_ranks = ranks_by_subject[subjects, rng.integers(_WORDS_PER_SUBJECT, size=shape)]
            word_ranks = np.where(rng.random(shape) < _SUBJECT_WORD_PROBABILITY, subject_ranks, zipf_ranks)
            for number, words in enumerate(vocabulary[word_ranks].tolist(), batch_start):
                file.write(json.dumps(_build_record(number, words)) + "\n")


def _build_record(number: int, words: list[str]) -> dict[str, object]:
    sentences = (
        " ".join(words[start : start + _SENTENCE_LENGTH]).capitalize() + "."
        for start in range(_TITLE_LENGTH, _DOCUMENT_LENGTH, _SENTENCE_LENGTH)
    )
    return {
        "id": str(number),
        "title": " ".join(words[:_TITLE_LENGTH]).title(),
        "abstract": " ".join(sentences),
        "authors": [f"{word.title()}, A." for word in words[20:23]],
        "year": 1990 + number % 35,
        "source": "Generated Letters",
    }
