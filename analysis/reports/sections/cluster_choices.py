"""Observed and expected frequencies of participants' cluster choices, and of the winners of comparisons."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum
from itertools import combinations

import numpy as np

from analysis import random_streams
from analysis.comparisons.batches import SearchBatch
from analysis.comparisons.cluster_orders import PrecisionRankedClusters, RankedClusters, Ratio
from analysis.comparisons.paired_values import ComparisonKey
from analysis.comparisons.permutations import PARTICIPANT_ORDER, ClusterOrdering, sample_rank_permutations
from analysis.measure_names import TOP_VS_LIST
from analysis.reports.rendering import columns
from analysis.reports.rendering.blocks import (
    ReportColumn,
    ReportRow,
    ReportSection,
    ReportTable,
    format_number_cell,
    format_proportion,
)
from analysis.results import AnalysisResults
from analysis.stats.significance import create_rng
from clusterstudy.common.arrays import IntArray

_NOT_COUNTED = -1
"""The outcome code of a search to which a classification does not apply."""
_PERMUTATION_COUNT = 100
"""Per search in the three-way comparison. They estimate expected frequencies only, not p-values."""


class _FirstClusterOutcome(IntEnum):
    """The precision rank of the cluster that the participant ranked first."""

    BEST = 0
    SWAPPED_WITH_BEST = 1
    SECOND_BEST = 2
    THIRD_BEST = 3
    LOWER = 4
    TIED = 5


class _LastClusterOutcome(IntEnum):
    """Whether the cluster that the participant ranked last has the lowest precision."""

    LEAST_PRECISE = 0
    OTHER = 1


class _SeedOverlap(IntEnum):
    """The overlap of the two top-ranked clusters with the two that have the highest seed power."""

    IDENTICAL = 0
    PARTIAL = 1
    DISJOINT = 2


class _Winners(IntEnum):
    """Which of three sides, a, b and the ranked list, have the highest precision."""

    A = 0
    B = 1
    LIST = 2
    A_AND_B = 3
    A_AND_LIST = 4
    B_AND_LIST = 5
    ALL = 6


_FIRST_CLUSTER_LABELS = {
    _FirstClusterOutcome.BEST: "The best",
    _FirstClusterOutcome.SWAPPED_WITH_BEST: "Second best, and the best was ranked second",
    _FirstClusterOutcome.SECOND_BEST: "Second best, otherwise",
    _FirstClusterOutcome.THIRD_BEST: "Third best",
    _FirstClusterOutcome.LOWER: "Lower",
    _FirstClusterOutcome.TIED: "Tied, in rank or in precision",
}
_LAST_CLUSTER_LABELS = {
    _LastClusterOutcome.LEAST_PRECISE: "The least precise",
    _LastClusterOutcome.OTHER: "Another",
}
_SEED_OVERLAP_LABELS = {
    _SeedOverlap.IDENTICAL: "The same two",
    _SeedOverlap.PARTIAL: "One of them, or both with others",
    _SeedOverlap.DISJOINT: "Neither",
}
_WINNER_BITS = np.array([0b001, 0b010, 0b100])
"""The bits of a, b and the ranked list in an index into `_WINNERS_BY_BITMASK`."""
_WINNERS_BY_BITMASK = np.array(
    [
        _NOT_COUNTED,
        _Winners.A,
        _Winners.B,
        _Winners.A_AND_B,
        _Winners.LIST,
        _Winners.A_AND_LIST,
        _Winners.B_AND_LIST,
        _Winners.ALL,
    ]
)


def build_cluster_choices_section(analysis: AnalysisResults) -> ReportSection:
    def build_table(name: str, title: str, rows: Iterable[ReportRow], note: str) -> ReportTable:
        return ReportTable(name, title, list(rows), note, grouped_by=columns.ORDER)

    chance_note = "By chance, the same ranks are randomly permuted over the clusters."
    return ReportSection(
        "Choices and winners",
        [
            build_table(
                "first_cluster",
                "How precise the cluster ranked first was",
                _iter_choice_rows(analysis, _classify_first_cluster, _FIRST_CLUSTER_LABELS),
                chance_note,
            ),
            build_table(
                "last_cluster",
                "How precise the cluster ranked last was",
                _iter_choice_rows(analysis, _classify_last_cluster, _LAST_CLUSTER_LABELS),
                chance_note,
            ),
            build_table(
                "strongest_seeds",
                "The top two clusters, and the two with the strongest seeds",
                _iter_choice_rows(analysis, _classify_strongest_seed_overlap, _SEED_OVERLAP_LABELS),
                chance_note,
            ),
            build_table(
                "three_way",
                "Two representations and the list: which was the most precise",
                _iter_three_way_representation_rows(analysis),
                "The list is cut at the size of the more precise set or, if they are level, of the first. "
                f"{chance_note}",
            ),
            build_table(
                "three_way_random",
                "The best real clusters, the best random clusters and the list: which was the most precise",
                _iter_three_way_random_rows(analysis),
                "One random clustering of the same sizes is drawn for each search, and the list is cut at "
                "the size of the real set. By chance, the real clusters are random too.",
            ),
            ReportTable(
                "list_wins",
                "Searches in which the list beat the top clusters, before and after excluding the last",
                list(_iter_ranked_list_win_rows(analysis)),
                f"Of the searches that have both figures. {chance_note}",
            ),
        ],
    )


def _iter_choice_rows[Outcome: IntEnum](
    analysis: AnalysisResults,
    classify: Callable[[RankedClusters], IntArray],
    outcome_labels: Mapping[Outcome, str],
) -> Iterator[ReportRow]:
    for representation in analysis.representations:
        ordering = ClusterOrdering(PARTICIPANT_ORDER, (representation,))
        rng = create_rng(analysis.seed, random_streams.CLUSTER_CHOICES, representation)
        outcome_batches = (
            classify(ranked)
            for batch in analysis.batches
            for ranked in ordering.iter_ranked_clusters(batch, 2, rng)
        )
        yield from _iter_outcome_count_rows(ordering.label, outcome_batches, outcome_labels)


def _iter_outcome_count_rows[Outcome: IntEnum](
    order_label: str, outcome_batches: Iterable[IntArray], outcome_labels: Mapping[Outcome, str]
) -> Iterator[ReportRow]:
    """Tabulate the observed and expected frequency of each outcome.

    Parameters
    ----------
    order_label : str
    outcome_batches : iterable of ndarray of shape (search_count, permutation_count)
        Outcome codes. Column 0 is the observed ranking, and the mean over all columns is the expectation.
    outcome_labels : mapping of outcome code to str
    """
    codes = np.array(list(outcome_labels))
    observed_counts = np.zeros(len(codes))
    expected_counts = np.zeros(len(codes))
    for outcomes in outcome_batches:
        is_counted = outcomes[:, 0] != _NOT_COUNTED
        one_hot = outcomes[is_counted, :, None] == codes  # (search_count, permutation_count, outcome_count)
        observed_counts += one_hot[:, 0].sum(axis=0)
        expected_counts += one_hot.mean(axis=1).sum(axis=0)
    total = observed_counts.sum()
    if not total:
        return
    for label, observed, expected in zip(
        outcome_labels.values(), observed_counts, expected_counts, strict=True
    ):
        yield {
            columns.ORDER: order_label,
            columns.OUTCOME: label,
            columns.SEARCH_COUNT: int(observed),
            columns.CHANCE_LEVEL: format_number_cell(expected, ".1f"),
            columns.PROPORTION: format_proportion(observed, total),
            ReportColumn("share_by_chance", "Share by chance"): format_proportion(expected, total),
        }


def _classify_first_cluster(ranked: RankedClusters) -> IntArray:
    """Return `_FirstClusterOutcome` codes of shape (search_count, permutation_count)."""
    precisions = ranked.batch.precisions[:, None]  # (search_count, 1, cluster_count)
    is_first = ranked.ranks == 1  # (search_count, permutation_count, cluster_count)
    is_best = precisions == precisions.max(axis=2, keepdims=True)
    first_precision = np.where(is_first, precisions, -1).max(axis=2, keepdims=True)
    better_count = (precisions > first_precision).sum(axis=2)
    is_tied = (is_first.sum(axis=2) > 1) | ((precisions == first_precision).sum(axis=2) > 1)
    is_best_ranked_second = (is_best & (ranked.ranks == 2)).any(axis=2)
    conditions = {  # The first one that holds applies.
        _FirstClusterOutcome.TIED: is_tied,
        _FirstClusterOutcome.BEST: better_count == 0,
        _FirstClusterOutcome.SWAPPED_WITH_BEST: (better_count == 1) & is_best_ranked_second,
        _FirstClusterOutcome.SECOND_BEST: better_count == 1,
        _FirstClusterOutcome.THIRD_BEST: better_count == 2,
    }
    return np.select(list(conditions.values()), list(conditions), _FirstClusterOutcome.LOWER)


def _classify_last_cluster(ranked: RankedClusters) -> IntArray:
    """Return `_LastClusterOutcome` codes of shape (search_count, permutation_count)."""
    precisions = ranked.batch.precisions[:, None]  # (search_count, 1, cluster_count)
    is_least_precise = precisions == precisions.min(axis=2, keepdims=True)
    is_last = ranked.select_last_clusters(1)  # (search_count, permutation_count, cluster_count)
    return np.select(
        [(is_last & is_least_precise).any(axis=2), is_last.any(axis=2)],
        [_LastClusterOutcome.LEAST_PRECISE, _LastClusterOutcome.OTHER],
        _NOT_COUNTED,
    )


def _classify_strongest_seed_overlap(ranked: RankedClusters) -> IntArray:
    """Return `_SeedOverlap` codes of shape (search_count, permutation_count)."""
    is_top_two = (ranked.ranks > 0) & (ranked.ranks <= 2)
    overlap_count = is_top_two[:, :, :2].sum(axis=2)  # Axis 2 is in seed order, strongest first.
    is_identical = (overlap_count == 2) & (is_top_two.sum(axis=2) == 2)
    return np.select(
        [is_identical, overlap_count > 0],
        [_SeedOverlap.IDENTICAL, _SeedOverlap.PARTIAL],
        _SeedOverlap.DISJOINT,
    )


def _classify_winners(precision_a: Ratio, precision_b: Ratio, list_precision: Ratio) -> IntArray:
    """Return `_Winners` codes of shape (search_count, permutation_count), which is each argument's shape."""
    precisions = np.stack([precision_a.value, precision_b.value, list_precision.value], axis=2)
    is_winner = precisions == precisions.max(axis=2, keepdims=True)
    codes: IntArray = _WINNERS_BY_BITMASK[is_winner @ _WINNER_BITS]
    return codes


def _build_winner_labels(name_a: str, name_b: str) -> dict[_Winners, str]:
    labels = {
        _Winners.A: name_a,
        _Winners.B: name_b,
        _Winners.LIST: "the list",
        _Winners.A_AND_B: f"{name_a} and {name_b}",
        _Winners.A_AND_LIST: f"{name_a} and the list",
        _Winners.B_AND_LIST: f"{name_b} and the list",
        _Winners.ALL: "all three",
    }
    return {winners: label[0].upper() + label[1:] for winners, label in labels.items()}


def _classify_representation_winners(
    batch: SearchBatch, representations: tuple[str, str], k: int, rng: np.random.Generator
) -> IntArray:
    ranked_a, ranked_b = (
        RankedClusters(
            batch, sample_rank_permutations(batch.rankings[representation], _PERMUTATION_COUNT, rng), k
        )
        for representation in representations
    )
    is_b_better = ranked_b.top_precision.value > ranked_a.top_precision.value
    list_precision = ranked_a.compute_list_top_precision(
        np.where(is_b_better, ranked_b.cutoff, ranked_a.cutoff)
    )
    return _classify_winners(ranked_a.top_precision, ranked_b.top_precision, list_precision)


def _iter_three_way_representation_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    for pair in combinations(analysis.representations, 2):
        for k in analysis.levels:
            rng = create_rng(analysis.seed, random_streams.THREE_WAY_COMPARISON, pair, k)
            yield from _iter_outcome_count_rows(
                f"{ClusterOrdering(PARTICIPANT_ORDER, pair).label}, k = {k}",
                (_classify_representation_winners(batch, pair, k, rng) for batch in analysis.batches),
                _build_winner_labels(f"Rep-{pair[0]}", f"Rep-{pair[1]}"),
            )


def _classify_real_and_random_winners(ranked: PrecisionRankedClusters) -> IntArray:
    # Axis 1 holds the real clustering and then the random ones. Each is paired with the next.
    next_precision = Ratio(*(np.roll(array, -1, axis=1) for array in ranked.top_precision))
    return _classify_winners(
        ranked.top_precision, next_precision, ranked.compute_list_top_precision(ranked.cutoff)
    )


def _iter_three_way_random_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    for k in analysis.levels:
        outcome_batches = (
            _classify_real_and_random_winners(PrecisionRankedClusters(batch, k)) for batch in analysis.batches
        )
        yield from _iter_outcome_count_rows(
            f"k = {k}", outcome_batches, _build_winner_labels("real", "random")
        )


def _iter_ranked_list_win_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    for representation in analysis.representations:
        for k in analysis.levels:
            # The list is side b before the exclusion, and side a after it.
            before = analysis.paired_values[ComparisonKey.from_representation(TOP_VS_LIST, representation, k)]
            after = analysis.paired_values[
                ComparisonKey.from_representation("excluded_vs_top", representation, k)
            ]
            has_both = np.isin(before.search_indices, after.search_indices)
            if not has_both.any():
                continue
            expected_before = before.chance_loss_probabilities[has_both].sum()
            expected_after = after.chance_win_probabilities.sum()
            yield {
                columns.ORDER: f"Rep-{representation}",
                columns.LEVEL: k,
                columns.SEARCH_COUNT: len(after.search_indices),
                ReportColumn("before", "Before"): int((before.differences[has_both] < 0).sum()),
                ReportColumn("before_by_chance", "Before, by chance"): format_number_cell(
                    expected_before, ".1f"
                ),
                ReportColumn("after", "After"): int((after.differences > 0).sum()),
                ReportColumn("after_by_chance", "After, by chance"): format_number_cell(
                    expected_after, ".1f"
                ),
            }
