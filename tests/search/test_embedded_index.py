import math
import random

import pytest

from search.engines.base import IndexDocument
from search.engines.embedded import EmbeddedIndex
from search.query import Query

DOCUMENT_COUNT = 40


@pytest.fixture
def texts():
    """Random term lists. "_" is the gap that a stop word leaves."""
    rng = random.Random(3)
    return [rng.choices("abcdefg_", k=rng.randint(3, 30)) for _ in range(DOCUMENT_COUNT)]


@pytest.fixture
def index(tmp_path, texts):
    documents = [
        IndexDocument(document_index, str(document_index), " ".join(text), title_length=0)
        for document_index, text in enumerate(texts)
    ]
    return EmbeddedIndex.build(tmp_path / "index", documents)


def compute_bm25(texts, document_index, term):
    lengths = [len(text) - text.count("_") for text in texts]
    relative_length = lengths[document_index] / (sum(lengths) / DOCUMENT_COUNT)
    document_frequency = sum(term in text for text in texts)
    term_frequency = texts[document_index].count(term)
    idf = math.log(1 + (DOCUMENT_COUNT - document_frequency + 0.5) / (document_frequency + 0.5))
    return idf * term_frequency * 2.2 / (term_frequency + 1.2 * (0.25 + 0.75 * relative_length))


def test_scores_are_bm25(index, texts):
    expected_scores = {
        document_index: 2 * compute_bm25(texts, document_index, "a")
        + compute_bm25(texts, document_index, "b")
        for document_index, text in enumerate(texts)
        if "a" in text or "b" in text
    }

    hits = index.search(Query("", "", (), terms=("a", "b", "a", "unknown"), phrases=()), 100).hits

    assert {hit.document: hit.score for hit in hits} == pytest.approx(expected_scores, rel=1e-5)
    scores = [hit.score for hit in hits]
    assert scores == sorted(scores, reverse=True)


def test_document_frequencies(index, texts):
    assert index.document_frequencies(["a", "zz"]) == [sum("a" in text for text in texts), 0]
