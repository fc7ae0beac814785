"""Stop words, document frequency limits and tf-idf weights (Zamir, 1999, section 3.4.2)."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from clustering.features.token_matrix import TokenisedResults
from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray
from search.text import CollectionStatistics


class TermWeights(NamedTuple):
    min_df: int
    """The minimum document frequency of a term or phrase."""
    in_stoplist: BoolArray
    """Shape (vocabulary_size,)."""
    is_stopped: BoolArray
    """Shape (vocabulary_size,): in the stoplist, or outside the document frequency limits."""
    tfidf: FloatArray
    """One weight for each element of `TokenisedResults.term_counts`. It is 0 for a stopped term."""


class TermWeightingParameters(BaseModel):
    min_documents: int | None = Field(
        None,
        ge=1,
        le=1_000,
        description="Minimum document frequency. Default: 4, but 3 under 50 results and 2 under 25.",
    )
    max_percent: int = Field(
        40, ge=1, le=100, description="Maximum document frequency of a term, as a percentage of the results."
    )
    background_percent: int = Field(
        5,
        ge=1,
        le=100,
        description=(
            "Maximum document frequency of a term, as a percentage of the collection. "
            "Ignored if that is fewer documents than there are results."
        ),
    )
    stoplist: bool = Field(True, description="Apply the default list of stop words.")
    stop_words: str = Field("", max_length=10_000, description="Additional stop words, separated by spaces.")

    def compute_term_weights(
        self, tokens: TokenisedResults, background: CollectionStatistics | None = None
    ) -> TermWeights:
        """Weight terms by (1 + ln tf) * idf. The idf comes from `background`, or else from the results."""
        stop_terms = tokens.lexicon.stoplist if self.stoplist else set()
        if self.stop_words:
            stop_terms = stop_terms | tokens.extract_terms(self.stop_words)
        in_stoplist = tokens.build_vocabulary_mask(stop_terms)

        result_df = tokens.document_frequencies
        min_df = self.min_documents or _get_default_min_df(tokens.document_count)
        max_df = max(self.max_percent * tokens.document_count // 100, min_df)
        is_stopped = in_stoplist | (result_df < min_df) | (result_df > max_df)

        if background:
            term_ids = np.flatnonzero(~is_stopped)
            background_df = result_df.copy()
            background_df[term_ids] = _get_background_document_frequencies(tokens, term_ids, background)
            max_background_df = self.background_percent * background.size / 100
            # In a small collection, the results alone could put a term over the limit.
            if max_background_df >= tokens.document_count:
                is_stopped |= background_df > max_background_df
            idf = compute_idf(background_df, background.size)
        else:
            idf = compute_idf(result_df, tokens.document_count)
        idf[is_stopped] = 0

        term_counts = tokens.term_counts
        tfidf = (1 + np.log(term_counts.term_frequencies)) * idf[term_counts.term_ids]
        return TermWeights(min_df, in_stoplist, is_stopped, tfidf)


def _get_default_min_df(result_count: int) -> int:
    if result_count < 25:
        return 2
    if result_count < 50:
        return 3
    return 4


def compute_idf(document_frequencies: FloatArray | IntArray, document_count: int) -> FloatArray:
    """Compute the inverse document frequency, ln(1 + N / df).

    Parameters
    ----------
    document_frequencies : ndarray of shape (term_count,)
        A frequency of 0 is treated as 1.
    document_count : int

    Returns
    -------
    ndarray of shape (term_count,)
    """
    idf: FloatArray = np.log1p(document_count / np.maximum(document_frequencies, 1))
    return idf


def _get_background_document_frequencies(
    tokens: TokenisedResults, term_ids: IntArray, background: CollectionStatistics
) -> list[int]:
    """Look up `term_ids` in `background`. A word with no index term is taken to be in every document."""
    surface_forms = tokens.get_surface_forms(term_ids)
    index_terms = list(map(tokens.lexicon.index_terms_by_token.__getitem__, surface_forms))
    frequencies = iter(background.document_frequencies(list(filter(None, index_terms))))
    return [next(frequencies) if term else background.size for term in index_terms]
