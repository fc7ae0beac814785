"""Predictors of whether the top clusters beat the ranked list, and a listing of all clusters."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from analysis.dataset.records import SearchData
from analysis.measure_names import TOP_VS_LIST
from analysis.reports.rendering import columns
from analysis.reports.rendering.blocks import (
    CellContent,
    ReportCell,
    ReportColumn,
    ReportRow,
    ReportSection,
    ReportTable,
    derive_column_key,
    format_measure,
    format_number_cell,
    format_percent,
    format_proportion,
)
from analysis.reports.rendering.columns import compute_optional_mean
from analysis.results import AnalysisResults
from clusterstudy.common.arrays import IntArray

_DISTINCT_SCORE_THRESHOLD = 3
"""A list with at most this many distinct retrieval scores is coarsely ranked: it consists mostly of ties."""
_SCORE_DECIMALS = 6

_CLUSTER_SIZE = ReportColumn("size", "Size")
_CLUSTERS_WON = ReportColumn("clusters_won", "Clusters won")
_PRECISION = ReportColumn("precision", "Precision")
_TERMS = ReportColumn("terms", "Terms")


def build_predictors_section(analysis: AnalysisResults) -> ReportSection:
    return ReportSection(
        "The clusters",
        [
            ReportTable(
                "predictors",
                "Coverage and seed power, by which side won",
                list(_iter_coverage_and_seed_power_rows(analysis)),
                "Means over the searches in which the top clusters or the list had the higher precision. A "
                "search's coverage is the mean over all members that are not seeds, and its power the mean "
                "over its seeds.",
            ),
            ReportTable(
                "distinct_scores",
                "How often the top clusters won, by how finely the engine scored the list",
                list(_iter_distinct_score_rows(analysis)),
                "Scores are rounded to six decimals, and a tie is not a win.",
            ),
            ReportTable(
                "best_gain",
                "The best clusters' lead over the best of random clusterings",
                list(_iter_best_cluster_gain_rows(analysis)),
                "The ratio of the two mean precisions, less 1. By chance it is 0.",
            ),
            ReportTable(
                "repeated_titles",
                "Searches in which a cluster showed one title twice",
                list(_iter_duplicate_title_rows(analysis)),
            ),
            ReportTable(
                "clusters",
                "Each cluster, with its ranks and terms",
                partial(_iter_cluster_rows, analysis),
                "“7/12” means that 7 of the 12 results that hold a term are in the cluster.",
                grouped_by=columns.SEARCH,
            ),
        ],
    )


def _compute_mean_coverage(search: SearchData) -> float | None:
    """Average the coverage of all non-seed members, over the clusters that have a seed."""
    return compute_optional_mean(
        coverage
        for cluster in search.clusters.values()
        if cluster.seed
        for document_id, coverage in cluster.members.items()
        if document_id != cluster.seed
    )


def _format_subset_mean(values_by_search: list[float | None], search_indices: IntArray) -> ReportCell:
    return format_number_cell(
        compute_optional_mean(values_by_search[index] for index in search_indices), ".3f"
    )


def _iter_coverage_and_seed_power_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    coverages = list(map(_compute_mean_coverage, analysis.searches))
    seed_powers = [
        compute_optional_mean(cluster.seed_power for cluster in search.clusters.values())
        for search in analysis.searches
    ]
    if not any(coverages) and not any(seed_powers):
        return
    for key, pairs in analysis.paired_values.items():
        if key.name != TOP_VS_LIST:
            continue
        win_indices = pairs.search_indices[pairs.differences > 0]
        loss_indices = pairs.search_indices[pairs.differences < 0]
        yield {
            columns.ORDER: key.ordering.label,
            columns.LEVEL: key.k,
            _CLUSTERS_WON: len(win_indices),
            ReportColumn("list_won", "List won"): len(loss_indices),
            ReportColumn("coverage_clusters_won", "Coverage, clusters won"): _format_subset_mean(
                coverages, win_indices
            ),
            ReportColumn("coverage_list_won", "Coverage, list won"): _format_subset_mean(
                coverages, loss_indices
            ),
            ReportColumn("seed_power_clusters_won", "Seed power, clusters won"): _format_subset_mean(
                seed_powers, win_indices
            ),
            ReportColumn("seed_power_list_won", "Seed power, list won"): _format_subset_mean(
                seed_powers, loss_indices
            ),
        }


def _count_distinct_scores(search: SearchData) -> int:
    scores = (result.score for result in search.results.values())
    return len({round(score, _SCORE_DECIMALS) for score in scores if score is not None})


def _iter_distinct_score_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    score_counts = np.array(list(map(_count_distinct_scores, analysis.searches)))
    search_masks = {
        f"1 to {_DISTINCT_SCORE_THRESHOLD}": (score_counts > 0) & (score_counts <= _DISTINCT_SCORE_THRESHOLD),
        f"{_DISTINCT_SCORE_THRESHOLD + 1} or more": score_counts > _DISTINCT_SCORE_THRESHOLD,
    }
    for key, pairs in analysis.paired_values.items():
        if key.name != TOP_VS_LIST:
            continue
        for label, search_mask in search_masks.items():
            pair_mask = search_mask[pairs.search_indices]
            search_count = int(pair_mask.sum())
            if not search_count:
                continue
            win_count = int((pairs.differences[pair_mask] > 0).sum())
            expected_win_count = pairs.chance_win_probabilities[pair_mask].sum()
            yield {
                columns.ORDER: key.ordering.label,
                columns.LEVEL: key.k,
                ReportColumn("distinct_scores", "Distinct scores"): label,
                columns.SEARCH_COUNT: search_count,
                _CLUSTERS_WON: format_proportion(win_count, search_count),
                columns.CHANCE_LEVEL: format_proportion(expected_win_count, search_count),
            }


def _iter_best_cluster_gain_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    for key, comparison in analysis.comparisons.items():
        if key.name == "top_vs_random" and comparison.mean_a and comparison.mean_b:
            relative_gain = comparison.mean_a / comparison.mean_b - 1
            yield {
                columns.LEVEL: key.k,
                ReportColumn("real", "Real"): format_percent(comparison.mean_a),
                ReportColumn("random", "Random"): format_percent(comparison.mean_b),
                ReportColumn("lead", "Lead"): format_number_cell(relative_gain, "+z.1%"),
            }


def _iter_duplicate_title_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    for representation in analysis.representations:
        duplicate_flags_by_search = [
            [
                cluster.has_duplicate_title[representation]
                for cluster in search.clusters.values()
                if representation in cluster.has_duplicate_title
            ]
            for search in analysis.searches
        ]
        if search_count := sum(map(bool, duplicate_flags_by_search)):
            yield {
                columns.REPRESENTATION: f"Rep-{representation}",
                columns.SEARCH_COUNT: search_count,
                ReportColumn("with_a_repeat", "With a repeat"): sum(map(any, duplicate_flags_by_search)),
            }


def _iter_cluster_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    rank_columns = {
        representation: ReportColumn(
            derive_column_key(f"rank in {representation}"), f"Rank in {representation}"
        )
        for representation in analysis.representations
    }
    for search in analysis.searches:
        for cluster_id, cluster in search.clusters.items():
            relevant_count = sum(
                search.results[document_id].relevant is True for document_id in cluster.members
            )
            row: dict[str, CellContent] = {
                columns.SEARCH: f"{search.id}: {search.query}" if search.query else search.id,
                columns.CLUSTER: cluster_id,
                _CLUSTER_SIZE: len(cluster.members),
                _PRECISION: format_measure(relevant_count / len(cluster.members), "precision"),
            }
            for representation, column in rank_columns.items():
                ranking = search.rankings.get(representation)
                row[column] = None if ranking is None else ranking.ranks.get(cluster_id)
            row[_TERMS] = cluster.term_counts
            yield row
