"""Grouper's representation: phrases with their coverage, frequent words, titles (Zamir, 1999, chapter 5)."""

from itertools import chain

import numpy as np

from clustering.clusters import Cluster
from clustering.features.term_weighting import TermWeightingParameters
from clustering.representations.base import Display, Summary
from clustering.results import Results

_MAX_FREQUENT_WORDS = 4
_MIN_WORD_COVERAGE_PERCENT = 30


def build_grouper_summary(results: Results, cluster: Cluster, display: Display) -> Summary:
    cluster_size = len(cluster.members)
    phrases = [
        text if term.cluster_df is None else _format_with_coverage(text, term.cluster_df, cluster_size)
        for text, term in zip(display.terms_of(cluster), cluster.terms or (), strict=True)
    ]
    titles = display.titles_of(results, cluster.features.original_order or cluster.members)
    return Summary(titles, phrases, _find_frequent_words(results, cluster), terms_first=True)


def _format_with_coverage(text: str, cluster_df: int, cluster_size: int) -> str:
    percent = (200 * cluster_df + cluster_size) // (2 * cluster_size)  # Rounded half up
    return f"{text} ({percent}%)"


def _find_frequent_words(results: Results, cluster: Cluster) -> list[str]:
    """Format the cluster's most frequent words that are not stopped, in the query or in its phrases."""
    tokens = results.tokens
    cluster_size = len(cluster.members)
    is_member = np.zeros(tokens.document_count, bool)
    is_member[list(cluster.members)] = True
    member_term_ids = tokens.term_counts.term_ids[is_member[tokens.term_counts.document_indices]]
    cluster_df = np.bincount(member_term_ids, minlength=len(tokens.vocabulary))

    is_stopped = cluster.features.is_stopped
    if is_stopped is None:
        is_stopped = TermWeightingParameters().compute_term_weights(tokens).is_stopped
    cluster_df[is_stopped] = 0
    displayed_text = ". ".join([results.query, *(term.text for term in cluster.terms or ())])
    excluded_ids = tokens.extract_term_ids(displayed_text)
    excluded_ids.update(chain.from_iterable(cluster.features.phrase_term_ids))
    cluster_df[list(excluded_ids)] = 0

    frequent_ids = np.flatnonzero(100 * cluster_df >= _MIN_WORD_COVERAGE_PERCENT * cluster_size).tolist()
    frequent_ids.sort(key=lambda term_id: (-cluster_df[term_id], tokens.vocabulary[term_id]))
    return [
        _format_with_coverage(tokens.format_term(term_id), int(cluster_df[term_id]), cluster_size)
        for term_id in frequent_ids[:_MAX_FREQUENT_WORDS]
    ]
