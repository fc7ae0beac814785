"""Passage retrieval: a long document is clustered by its best passage (Kural, 1999, section 5.3.4.7)."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from search.text import Analyser

LONG_DOCUMENT_CHARACTERS = 10_000
MAX_PASSAGE_PARAGRAPHS = 20
PARAGRAPH_BREAK = "\n\n"
BM25_K1 = 1.2
BM25_B = 0.75

_SCORE_DECIMALS = 12
"""Scores are rounded so that floating-point error does not break ties."""


def compute_bm25_idf(document_frequency: int, document_count: int) -> float:
    """Compute BM25's idf in Lucene's form, which is never negative."""
    return float(np.log(1 + (document_count - document_frequency + 0.5) / (document_frequency + 0.5)))


def find_best_passage(
    text: str, term_weights: Mapping[str, float], average_length: float, analyser: Analyser
) -> str | None:
    """Find the window of consecutive paragraphs that has the highest BM25 score.

    Parameters
    ----------
    text : str
        Paragraphs separated by `PARAGRAPH_BREAK`.
    term_weights : mapping of str to float
        Each query term's idf, multiplied by its frequency in the query.
    average_length : float
        The average document length in terms, for length normalisation.
    analyser : Analyser

    Returns
    -------
    str or None
        None if no paragraph matches. Ties go to the shorter passage, and then to the earlier.
    """
    paragraphs = text.split(PARAGRAPH_BREAK)
    # Shape (paragraph_count + 1, term_count + 1). The first row is zero, and the last column is the length.
    counts = [[0] * (len(term_weights) + 1)]
    for paragraph in paragraphs:
        term_counts = Counter(analyser.extract_terms(paragraph))
        counts.append([*(term_counts[term] for term in term_weights), term_counts.total()])
    cumulative_counts = np.cumsum(counts, axis=0)
    weights = np.array(list(term_weights.values()))

    best_score = 0.0
    best_passage = None
    for window_size in range(1, min(MAX_PASSAGE_PARAGRAPHS, len(paragraphs)) + 1):
        window_counts = cumulative_counts[window_size:] - cumulative_counts[:-window_size]
        term_frequencies = window_counts[:, :-1]  # (window_count, term_count)
        lengths = window_counts[:, -1:]  # (window_count, 1)
        length_norms = BM25_K1 * (1 - BM25_B + BM25_B * lengths / average_length)
        saturated_frequencies = term_frequencies * (BM25_K1 + 1) / (term_frequencies + length_norms)
        scores = (saturated_frequencies @ weights).round(_SCORE_DECIMALS)
        if scores.max() > best_score:
            best_score = scores.max()
            start = int(scores.argmax())
            best_passage = PARAGRAPH_BREAK.join(paragraphs[start : start + window_size])
    return best_passage
