"""Searches with equal cluster and result counts, stacked into arrays for vectorised measurement."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from analysis import random_streams
from analysis.dataset.records import SearchData
from analysis.measure_names import RANDOM_CLUSTERING_COUNT
from analysis.stats.significance import create_rng
from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray

_MAX_ARRAY_ELEMENTS = 2_000_000
"""Limits the memory of the arrays derived from one batch. The chunk size also affects the random draws."""


@dataclass(frozen=True)
class SearchBatch:
    """Searches of one shape. Results are in ranked-list order, and clusters in display order.

    Attributes
    ----------
    search_indices : ndarray of shape (search_count,)
        The index of each search among all analysed searches.
    relevant, grades : ndarray of shape (search_count, result_count)
    membership : ndarray of shape (search_count, cluster_count, result_count)
    rankings : dict of ndarray of shape (search_count, cluster_count)
        By representation, the dense rank of each cluster, or 0 if it is unranked.
    seed : int
        Seeds the random clusterings.
    """

    search_indices: IntArray
    relevant: BoolArray
    grades: FloatArray
    membership: BoolArray
    rankings: dict[str, IntArray]
    seed: int = 0

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> SearchBatch:
        return SearchBatch(
            search_indices=self.search_indices[rows],
            relevant=self.relevant[rows],
            grades=self.grades[rows],
            membership=self.membership[rows],
            rankings={representation: ranks[rows] for representation, ranks in self.rankings.items()},
            seed=self.seed,
        )

    def iter_chunks(self, elements_per_result: int) -> Iterator[SearchBatch]:
        """Split the batch, so that an array with `elements_per_result` stays within the memory limit."""
        chunk_size = max(1, _MAX_ARRAY_ELEMENTS // (elements_per_result * self.result_count))
        for start in range(0, self.search_count, chunk_size):
            yield self[start : start + chunk_size]

    @property
    def search_count(self) -> int:
        return len(self.search_indices)

    @property
    def cluster_count(self) -> int:
        return int(self.membership.shape[1])

    @property
    def result_count(self) -> int:
        return int(self.relevant.shape[1])

    @cached_property
    def precisions(self) -> FloatArray:
        """The precision of each cluster, of shape (search_count, cluster_count)."""
        return _compute_cluster_precisions(self.membership, self.relevant)

    def build_real_and_random_clusterings(self) -> BoolArray:
        """Return the membership of the real clustering, at index 0, followed by the random ones.

        Returns
        -------
        ndarray of shape (search_count, 1 + RANDOM_CLUSTERING_COUNT, cluster_count, result_count)
        """
        random_membership = np.unpackbits(self._packed_random_clusterings, axis=-1, count=self.result_count)
        return np.concatenate([self.membership[:, None], random_membership.view(bool)], axis=1)

    @cached_property
    def ranks_by_precision(self) -> IntArray:
        """Ranks by descending precision, in the real and the random clusterings. Ties get the minimum rank.

        The shape is (search_count, 1 + RANDOM_CLUSTERING_COUNT, cluster_count).
        """
        membership = self.build_real_and_random_clusterings()
        precisions = _compute_cluster_precisions(membership, self.relevant[:, None])
        return stats.rankdata(-precisions, "min", axis=2).astype(np.int64)

    @cached_property
    def _packed_random_clusterings(self) -> NDArray[np.uint8]:
        """Random clusterings with the real cluster sizes, bit-packed along the result axis.

        Results are sampled without replacement. If clusters overlap, a result is sampled again only after
        all the others have been.
        """
        rng = create_rng(self.seed, random_streams.RANDOM_CLUSTERINGS, int(self.search_indices[0]))
        # The integer part of a key counts how often the result was sampled. The fraction is a random order.
        sort_keys = rng.random((self.search_count, RANDOM_CLUSTERING_COUNT, self.result_count))
        packed_clusters = []
        for sizes in self.membership.sum(axis=2).T:
            max_member_keys = np.take_along_axis(np.sort(sort_keys), sizes[:, None, None] - 1, axis=2)
            is_member = sort_keys <= max_member_keys
            sort_keys[is_member] = np.floor(sort_keys[is_member]) + 1 + rng.random(int(is_member.sum()))
            packed_clusters.append(np.packbits(is_member, axis=-1))
        return np.stack(packed_clusters, axis=2)


def _compute_cluster_precisions(membership: BoolArray, relevant: BoolArray) -> FloatArray:
    """Compute each cluster's precision. Equal fractions give equal floats, so ties are exact.

    Parameters
    ----------
    membership : ndarray of shape (..., cluster_count, result_count)
    relevant : ndarray of shape (..., result_count)

    Returns
    -------
    ndarray of shape (..., cluster_count)
    """
    precisions: FloatArray = (membership & relevant[..., None, :]).sum(axis=-1) / membership.sum(axis=-1)
    return precisions


def build_batches(
    searches: Sequence[SearchData], representations: Sequence[str], seed: int
) -> list[SearchBatch]:
    indices_by_shape = defaultdict(list)
    for index, search in enumerate(searches):
        indices_by_shape[len(search.clusters), len(search.results)].append(index)
    batches: list[SearchBatch] = []
    for _, indices in sorted(indices_by_shape.items()):
        group = [searches[index] for index in indices]
        results = [search.results.values() for search in group]
        batch = SearchBatch(
            search_indices=np.array(indices),
            relevant=np.array([[result.relevant for result in row] for row in results]),
            grades=np.array([[result.grade for result in row] for row in results], dtype=float),
            membership=np.array([_build_membership_matrix(search) for search in group]),
            rankings={
                representation: np.array([_get_dense_ranks(search, representation) for search in group])
                for representation in representations
            },
            seed=seed,
        )
        batches += batch.iter_chunks(RANDOM_CLUSTERING_COUNT * batch.cluster_count)
    return batches


def _build_membership_matrix(search: SearchData) -> BoolArray:
    """Return an array of shape (cluster_count, result_count)."""
    return np.array(
        [
            [document_id in cluster.members for document_id in search.results]
            for cluster in search.clusters.values()
        ]
    )


def _get_dense_ranks(search: SearchData, representation: str) -> list[int]:
    ranks = search.rankings[representation].ranks if representation in search.rankings else {}
    return to_dense_ranks(map(ranks.get, search.clusters))


def to_dense_ranks(ranks: Iterable[int | None]) -> list[int]:
    """Renumber `ranks` as 1, 2, 3 with no gaps. None becomes 0."""
    ranks = list(ranks)
    distinct_ranks = sorted({rank for rank in ranks if rank is not None})
    return [0 if rank is None else distinct_ranks.index(rank) + 1 for rank in ranks]
