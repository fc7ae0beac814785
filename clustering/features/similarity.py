"""Second-order cosine similarity between results, from their terms, bigrams and URLs."""

import re
from collections import defaultdict
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clustering.features.token_matrix import STEM_PREFIX_LENGTH
from clustering.features.vectors import l2_normalise
from clustering.results import Results
from clusterstudy.common.arrays import FloatArray, IntArray, find_run_starts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type SimilarityMatrix = NDArray[np.float32]

# Feature weights, relative to 1 for a unigram.
_QUERY_BIGRAM_WEIGHT = 1.2
"""The words adjacent to a query term are the best evidence of its sense."""
_BIGRAM_WEIGHT = 0.5
_URL_TOKEN_WEIGHT = 0.7

_URL_TOKEN_PATTERN = re.compile("[a-z]{3,}")
_URL_STOP_WORDS = frozenset(
    ["http", "https", "www", "com", "org", "net", "html", "htm", "index", "php", "asp", "aspx"]
)
_SELF_SIMILARITY_WEIGHT = 0.5
"""The diagonal of the profiles, through which first-order similarity also contributes."""


def compute_second_order_similarity(results: Results) -> SimilarityMatrix:
    """Compute the cosine between the results' profiles of first-order similarities to all results.

    Snippets share too few terms for first-order similarity alone.

    Parameters
    ----------
    results : Results

    Returns
    -------
    ndarray of shape (document_count, document_count)
    """
    vectors = _build_feature_vectors(results)
    first_order = (vectors @ vectors.T).toarray()
    np.fill_diagonal(first_order, 0)
    profiles = l2_normalise(first_order)
    np.fill_diagonal(profiles, _SELF_SIMILARITY_WEIGHT)
    profiles = l2_normalise(profiles)
    return compute_dot_products(profiles)


def compute_dot_products(vectors: FloatArray) -> SimilarityMatrix:
    """Compute the dot product of each pair of rows of `vectors`, which has shape (document_count, dimension).

    The last bits of a BLAS product depend on the processor and the thread count, and would break ties
    differently between machines. Computing in float64 and rounding to float32 discards those bits.
    """
    similarity: SimilarityMatrix = (vectors @ vectors.T).astype(np.float32)
    return similarity


def _build_feature_vectors(results: Results) -> csr_array:
    """Return tf-idf vectors of shape (document_count, shared_feature_count).

    They are L2-normalised over all features. Features with a document frequency of 1 are then dropped,
    because they contribute to no dot product between different documents.
    """
    from scipy.sparse import csr_array

    document_count = len(results)
    occurrence_documents, occurrence_features, occurrence_weights = _extract_features(results)

    # Pack (feature, document) into one key. From here, arrays have one element for each distinct pair.
    pair_keys, first_occurrences, frequencies = np.unique(
        occurrence_features * document_count + occurrence_documents, return_index=True, return_counts=True
    )
    feature_ids, rows = np.divmod(pair_keys, document_count)
    columns = find_run_starts(feature_ids).cumsum() - 1
    document_frequencies = np.bincount(columns)  # (feature_count,)

    # Terms that many results share are what identifies a subtopic, so idf is damped by a square root.
    damped_idf = np.sqrt(np.log((document_count + 1) / document_frequencies[columns]))
    values = occurrence_weights[first_occurrences] * (1 + np.log(frequencies)) * damped_idf
    norms = np.sqrt(np.bincount(rows, values**2))
    values /= norms[rows]

    is_shared_feature = document_frequencies > 1
    shared_column_by_column = is_shared_feature.cumsum() - 1
    is_retained = is_shared_feature[columns]
    coordinates = (rows[is_retained], shared_column_by_column[columns[is_retained]])
    return csr_array(
        (values[is_retained], coordinates), (document_count, np.count_nonzero(is_shared_feature))
    )


def _extract_features(results: Results) -> tuple[IntArray, IntArray, FloatArray]:
    """List every occurrence of a unigram, a bigram or a URL token.

    Returns
    -------
    document_indices, feature_ids, weights : ndarray of shape (occurrence_count,)
    """
    tokens = results.tokens
    id_by_feature: dict[str, int] = defaultdict(count().__next__)

    # Truncation conflates "Egypt" with "Egyptian", which no stemmer does.
    prefix_id_by_term = np.array([id_by_feature[term[:STEM_PREFIX_LENGTH]] for term in tokens.vocabulary])
    # These four have shape (position_count,).
    prefix_ids = prefix_id_by_term[tokens.term_ids]
    is_query_term = tokens.build_vocabulary_mask(tokens.extract_terms(results.query))[tokens.term_ids]
    is_unigram = ~(tokens.is_stop_word[tokens.term_ids] | is_query_term)
    is_bigram_term = is_unigram | is_query_term

    # A bigram lies within one sentence, and has at most one query term.
    bigram_starts = np.flatnonzero(
        tokens.continues_sentence[1:-1]
        & is_bigram_term[:-1]
        & is_bigram_term[1:]
        & (is_unigram[:-1] | is_unigram[1:])
    )
    has_query_term = is_query_term[bigram_starts] | is_query_term[bigram_starts + 1]

    query = results.query.lower()
    url_occurrences = [
        (index, id_by_feature[f"/{token}"])
        for index, document in enumerate(results.documents)
        for token in _URL_TOKEN_PATTERN.findall(document.url.lower())
        if token not in _URL_STOP_WORDS and token not in query
    ]
    url_documents, url_feature_ids = np.array(url_occurrences, np.int64).reshape(-1, 2).T

    # Pack the two prefix ids into one id above those of all unigrams and URL tokens.
    bigram_ids = (prefix_ids[bigram_starts] + 1) * len(id_by_feature) + prefix_ids[bigram_starts + 1]

    document_indices = np.concatenate(
        [tokens.document_indices[is_unigram], tokens.document_indices[bigram_starts], url_documents]
    )
    feature_ids = np.concatenate([prefix_ids[is_unigram], bigram_ids, url_feature_ids])
    weights = np.concatenate(
        [
            np.ones(np.count_nonzero(is_unigram)),
            np.where(has_query_term, _QUERY_BIGRAM_WEIGHT, _BIGRAM_WEIGHT),
            np.full(len(url_documents), _URL_TOKEN_WEIGHT),
        ]
    )
    return document_indices, feature_ids, weights
