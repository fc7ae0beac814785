"""Sides a and b of each search, and the null distribution of a - b, for each measure and cluster ordering."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from analysis import random_streams
from analysis.comparisons.batches import SearchBatch
from analysis.comparisons.cluster_orders import RankedClusters, Ratio
from analysis.comparisons.measures import MEASURES, format_label_with_level
from analysis.comparisons.permutations import PARTICIPANT_ORDER, PRECISION_ORDER, SEED_ORDER, ClusterOrdering
from analysis.measure_names import (
    FULL_RANKING_MEASURES,
    PARTICIPANT_RANKING_MEASURES,
    TOP_VS_LIST,
    TOP_VS_TOP,
)
from analysis.stats.significance import create_rng
from clusterstudy.common.arrays import FLOAT_TOLERANCE, FloatArray, IntArray


class ComparisonKey(NamedTuple):
    name: str
    """A key of `MEASURES`."""
    ordering: ClusterOrdering
    k: int | None

    @classmethod
    def from_representation(cls, name: str, representation: str, k: int | None) -> ComparisonKey:
        return cls(name, ClusterOrdering(PARTICIPANT_ORDER, (representation,)), k)

    @property
    def label(self) -> str:
        return format_label_with_level(self.ordering.label, self.k)


@dataclass(frozen=True)
class PairedValues:
    """Arrays of shape (pair_count,), with one element per search for which both a and b are defined."""

    search_indices: IntArray
    a: FloatArray
    b: FloatArray
    differences: FloatArray
    chance_differences: FloatArray
    """The expected value of a - b under the null hypothesis."""
    chance_win_probabilities: FloatArray
    """The probability that a > b under the null hypothesis."""
    chance_loss_probabilities: FloatArray

    @property
    def chance_adjusted_differences(self) -> FloatArray:
        return self.differences - self.chance_differences


class _BatchMeasurement(NamedTuple):
    columns: FloatArray
    """The fields of `PairedValues` in order, of shape (field_count, pair_count)."""
    null_distributions: list[FloatArray]


def list_comparison_keys(representations: Sequence[str], levels: Sequence[int]) -> list[ComparisonKey]:
    """List every comparison in report order: by measure, then by cluster ordering, then by level."""
    if not representations:
        return []
    measure_names: dict[ClusterOrdering, Sequence[str]] = {}
    for representation in representations:
        measure_names[ClusterOrdering(PARTICIPANT_ORDER, (representation,))] = PARTICIPANT_RANKING_MEASURES
    for pair in combinations(representations, 2):
        measure_names[ClusterOrdering(PARTICIPANT_ORDER, pair)] = [TOP_VS_TOP]
    measure_names[ClusterOrdering(SEED_ORDER)] = [TOP_VS_LIST, *FULL_RANKING_MEASURES]
    measure_names[ClusterOrdering(PRECISION_ORDER)] = [TOP_VS_LIST, "top_vs_random", *FULL_RANKING_MEASURES]
    for representation in representations:
        measure_names[ClusterOrdering(PRECISION_ORDER, (representation,))] = ["top_vs_excluded"]
    return [
        ComparisonKey(name, ordering, k)
        for name, measure in MEASURES.items()
        for ordering in measure_names
        if name in measure_names[ordering]
        for k in measure.select_levels(levels)
    ]


def compute_paired_values(
    batches: Sequence[SearchBatch], keys: Sequence[ComparisonKey], seed: int
) -> Iterator[tuple[ComparisonKey, PairedValues, list[FloatArray]]]:
    """Yield each key with its paired values and, for each pair, the null distribution of a - b.

    Keys with the same ordering and level share their permutations, and so are yielded together.
    """
    for (ordering, k), group in groupby(sorted(keys, key=_get_group_key), _get_group_key):
        rng = create_rng(seed, random_streams.PERMUTATIONS, *ordering, k)
        measurements_by_key: dict[ComparisonKey, list[_BatchMeasurement]] = {key: [] for key in group}
        for batch in batches:
            for clusters in ordering.iter_ranked_clusters(batch, k or None, rng):
                for key, measurements in measurements_by_key.items():
                    measurements.append(_measure_batch(clusters, key.name))
        for key, measurements in measurements_by_key.items():
            yield key, *_merge_measurements(measurements)


def _get_group_key(key: ComparisonKey) -> tuple[ClusterOrdering, int]:
    return key.ordering, key.k or 0


def _merge_measurements(measurements: Sequence[_BatchMeasurement]) -> tuple[PairedValues, list[FloatArray]]:
    """Concatenate `measurements`, sorted by search index."""
    no_pairs = np.empty((len(fields(PairedValues)), 0))
    blocks = [no_pairs, *(measurement.columns for measurement in measurements)]
    search_indices, *columns = np.concatenate(blocks, axis=1)
    null_distributions = [row for measurement in measurements for row in measurement.null_distributions]
    order = search_indices.argsort()
    pairs = PairedValues(search_indices[order].astype(np.int64), *(column[order] for column in columns))
    return pairs, [null_distributions[index] for index in order]


def _measure_batch(clusters: RankedClusters, measure_name: str) -> _BatchMeasurement:
    a, b = MEASURES[measure_name].compute_sides(clusters)
    # Shape (search_count, alternative_count). A single division of integers keeps ties exact.
    differences = Ratio(
        a.numerator * b.denominator - b.numerator * a.denominator, a.denominator * b.denominator
    ).value
    differences[np.abs(differences) < FLOAT_TOLERANCE] = 0
    has_both_sides = ~np.isnan(differences[:, 0])
    differences = differences[has_both_sides]

    # A permutation whose last cluster contains every result leaves an empty list, and is ignored.
    is_defined = ~np.isnan(differences)
    defined_counts = is_defined.sum(axis=1)
    columns = [
        clusters.batch.search_indices[has_both_sides],
        a.value[has_both_sides, 0],
        b.value[has_both_sides, 0],
        differences[:, 0],
        np.nan_to_num(differences).sum(axis=1) / defined_counts,
        (differences > 0).sum(axis=1) / defined_counts,
        (differences < 0).sum(axis=1) / defined_counts,
    ]
    null_distributions = list(differences)
    if not is_defined.all():
        null_distributions = [row[~np.isnan(row)] for row in differences]
    return _BatchMeasurement(np.array(columns), null_distributions)
