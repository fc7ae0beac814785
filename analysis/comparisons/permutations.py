"""Cluster orderings, and the permutations of their ranks that form the null distribution."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from more_itertools import distinct_permutations

from analysis.comparisons.batches import SearchBatch
from analysis.comparisons.cluster_orders import PrecisionRankedClusters, RankedClusters
from clusterstudy.common.arrays import IntArray

MAX_PERMUTATIONS = 5_040
"""Up to 7! distinct permutations of a ranking are enumerated. Beyond that, this many are sampled."""
MAX_FULL_RANKING_PERMUTATIONS = 120
"""The same limit, 5!, for measures of the full ranking, in which no ranks can be merged."""

PARTICIPANT_ORDER = "participant"
SEED_ORDER = "seed"
PRECISION_ORDER = "precision"


class ClusterOrdering(NamedTuple):
    """The source of the cluster ranks: the participant, the algorithm's display order, or precision."""

    order: str
    representations: tuple[str, ...] = ()
    """In participant order, one to measure or two to compare. In precision order, the one whose last
    cluster is excluded, if any."""

    @property
    def label(self) -> str:
        representations = " against ".join(f"Rep-{representation}" for representation in self.representations)
        if self.order == PARTICIPANT_ORDER:
            return representations
        order = f"{self.order.capitalize()} order"
        return f"{order}, {representations}" if representations else order

    def iter_ranked_clusters(
        self, batch: SearchBatch, k: int | None, rng: np.random.Generator
    ) -> Iterator[RankedClusters]:
        """Yield the searches of `batch` in groups, with their observed and alternative ranks."""
        if self.order == PRECISION_ORDER:
            yield PrecisionRankedClusters(batch, k, *self.representations)
        elif self.order == SEED_ORDER:
            display_ranks = np.tile(np.arange(1, batch.cluster_count + 1), (batch.search_count, 1))
            yield from _iter_rank_permutations(batch, display_ranks, k, rng)
        elif len(self.representations) == 1:
            yield from _iter_rank_permutations(batch, batch.rankings[self.representations[0]], k, rng)
        else:
            # Under the null hypothesis, the rankings in the two representations are exchangeable.
            rankings = [batch.rankings[representation] for representation in self.representations]
            yield RankedClusters(batch, np.stack(rankings, axis=1), k)


def _iter_rank_permutations(
    batch: SearchBatch, ranks: IntArray, k: int | None, rng: np.random.Generator
) -> Iterator[RankedClusters]:
    """Permute `ranks`, of shape (search_count, cluster_count), exhaustively or by sampling.

    Searches are grouped by pattern, the sorted tuple of their ranks. Unranked searches are skipped.
    """
    max_count = MAX_PERMUTATIONS if k else MAX_FULL_RANKING_PERMUTATIONS
    if k:
        # Ranks between the best k and the worst k are interchangeable. Merging them saves permutations.
        is_middle = (ranks > k) & (ranks <= ranks.max(axis=1, keepdims=True) - k)
        ranks = np.where(is_middle, k + 1, ranks)
    patterns, pattern_indices = np.unique(np.sort(ranks), axis=0, return_inverse=True)
    for pattern_index, pattern in enumerate(map(tuple, patterns.tolist())):
        if not any(pattern):
            continue
        rows = np.flatnonzero(pattern_indices == pattern_index)
        permutation_count = _count_permutations(pattern)
        start = 0
        for chunk in batch[rows].iter_chunks(min(permutation_count, max_count)):
            observed_ranks = ranks[rows[start : start + chunk.search_count]]
            start += chunk.search_count
            if permutation_count > max_count:
                permuted_ranks = sample_rank_permutations(observed_ranks, max_count, rng)
            else:
                permuted_ranks = _enumerate_rank_permutations(observed_ranks, pattern)
            yield RankedClusters(chunk, permuted_ranks, k)


def sample_rank_permutations(observed_ranks: IntArray, count: int, rng: np.random.Generator) -> IntArray:
    """Sample permutations of each search's ranks.

    Parameters
    ----------
    observed_ranks : ndarray of shape (search_count, cluster_count)
    count : int
    rng : numpy.random.Generator

    Returns
    -------
    ndarray of shape (search_count, count, cluster_count)
        Permutation 0 is `observed_ranks`.
    """
    ranks = rng.permuted(np.repeat(observed_ranks[:, None], count, axis=1), axis=2)
    ranks[:, 0] = observed_ranks
    return ranks


def _enumerate_rank_permutations(observed_ranks: IntArray, pattern: tuple[int, ...]) -> IntArray:
    """Like `sample_rank_permutations`, but return every distinct permutation. Each row sorts to `pattern`."""
    # The first permutation is `pattern` itself, so the inverse of the sort maps it to the observed ranks.
    inverse_sort_indices = observed_ranks.argsort(axis=1).argsort(axis=1)
    return _list_permutations(pattern)[:, inverse_sort_indices].swapaxes(0, 1)


def _count_permutations(pattern: tuple[int, ...]) -> int:
    """Count the distinct permutations: the multinomial coefficient."""
    return math.factorial(len(pattern)) // math.prod(map(math.factorial, Counter(pattern).values()))


@lru_cache(maxsize=256)
def _list_permutations(pattern: tuple[int, ...]) -> IntArray:
    return np.array(sorted(distinct_permutations(pattern)))
