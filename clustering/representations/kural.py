"""The representations by titles and terms, Rep-A to Rep-E (Kural, 1999)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clustering.clusters import Cluster, Term
from clustering.features.term_selection import (
    build_incidence_matrix,
    compute_relevance_weight,
    find_surface_forms,
)
from clustering.representations.base import Display, Summary, collect_query_and_cluster_stems
from clustering.results import Results
from clusterstudy.common.arrays import argsort_descending
from search.text import GAP

_REP_A_MAX_TERMS = 10
_TITLE_PERCENT = 15
"""Rep-A to Rep-C display the seed's title and, in addition, this percentage of the cluster size."""


def build_rep_a(results: Results, cluster: Cluster, display: Display) -> Summary:
    """Rep-A: as Rep-B, but with terms ranked by relevance weight, which clusters may share."""
    terms = display.terms_of(replace(cluster, terms=_select_terms_by_relevance_weight(results, cluster)))
    return replace(build_rep_b(results, cluster, display), terms=terms)


def build_rep_b(results: Results, cluster: Cluster, display: Display) -> Summary:
    """Rep-B: the cluster terms, the seed's title, and further titles in descending order of coverage."""
    titles = display.titles_of(results, cluster.members, _compute_title_count(cluster))
    return Summary(titles, display.terms_of(cluster), terms_first=True, names_seed=True)


def build_rep_c(results: Results, cluster: Cluster, display: Display) -> Summary:
    """Rep-C: the seed's title, and further titles in descending order of title score. It has no terms."""
    seed, *non_seeds = cluster.members
    members = [seed, *_sort_by_title_score(results, cluster, non_seeds)]
    return Summary(display.titles_of(results, members, _compute_title_count(cluster)), [], names_seed=True)


def build_rep_d(results: Results, cluster: Cluster, display: Display) -> Summary:
    """Rep-D: the titles of the seed and of the members that it covers most, and the cluster terms."""
    return Summary(display.titles_of(results, cluster.members), display.terms_of(cluster))


def build_rep_e(results: Results, cluster: Cluster, display: Display) -> Summary:
    """Rep-E: the titles with the highest title score, and the cluster terms."""
    members = _sort_by_title_score(results, cluster, cluster.members)
    return Summary(display.titles_of(results, members), display.terms_of(cluster))


def _compute_title_count(cluster: Cluster) -> int:
    return 1 + (_TITLE_PERCENT * len(cluster.members) + 50) // 100  # Rounded half up


def _sort_by_title_score(results: Results, cluster: Cluster, members: Sequence[int]) -> list[int]:
    """Sort by descending title score: the number of distinct query and cluster terms in the title."""
    stems = collect_query_and_cluster_stems(results, cluster)
    return sorted(members, key=lambda member: -len(stems.intersection(results.texts[member].title_terms)))


def _select_terms_by_relevance_weight(results: Results, cluster: Cluster) -> list[Term]:
    df_by_stem = Counter(
        stem for member in cluster.members for stem in results.term_sets[member] if stem != GAP
    )
    stems = [stem for stem in cluster.features.stems if stem in df_by_stem]
    if not stems:  # Only C3M supplies candidates.
        stems = sorted(
            stem for stem, df in df_by_stem.items() if df > 1 and results.analyser.is_topical(stem)
        )
    cluster_size = len(cluster.members)
    cluster_df = np.array([df_by_stem[stem] for stem in stems], float)
    other_df = build_incidence_matrix(results, stems).sum(axis=0) - cluster_df
    weights = compute_relevance_weight(cluster_df, cluster_size, other_df, len(results) - cluster_size)
    top_stems = [stems[index] for index in argsort_descending(weights)[:_REP_A_MAX_TERMS]]
    surface_forms = find_surface_forms(results, set(top_stems))
    return [Term(surface_forms[stem], stem=stem) for stem in top_stems]
