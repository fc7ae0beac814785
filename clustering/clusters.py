"""The output types of clustering algorithms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clusterstudy.common.arrays import BoolArray


class Term(NamedTuple):
    """A word or phrase that describes a cluster.

    Parameters
    ----------
    text : str
        The surface form to display.
    cluster_df : int, optional
        The document frequency among the cluster's members.
    result_df : int, optional
        The document frequency in the whole result list.
    stem : str, optional
        The index term, if the term is a single one.
    """

    text: str
    cluster_df: int | None = None
    result_df: int | None = None
    stem: str = ""


class ClusterFeatures(NamedTuple):
    """Intermediate data of an algorithm that representations need."""

    stems: Sequence[str] = ()
    """The terms that C3M clustered on."""
    phrase_term_ids: Sequence[Sequence[int]] = ()
    """The term ids of every phrase that STC merged into the cluster, displayed or not."""
    is_stopped: BoolArray | None = None
    """The algorithm's `TermWeights.is_stopped`."""
    original_order: Sequence[int] = ()
    """The members in the algorithm's order, if `assign_missing_seeds` has reordered them."""


@dataclass(frozen=True)
class Cluster:
    """A group of results. `Algorithm.cluster` generates `terms` and `label` if they are omitted.

    Parameters
    ----------
    members : sequence of int
        Zero-based indices into the result list.
    terms : sequence of Term, optional
        In descending order of importance.
    label : str, optional
    score : float, optional
        The algorithm's score for the cluster.
    coverage : sequence of float, optional
        The extent to which the seed covers each member. If it is set, `members` must start with the seed and
        continue in descending order of coverage.
    seed_power : float, optional
        The C3M seed power of the seed.
    features : ClusterFeatures, optional
    """

    members: Sequence[int]
    terms: Sequence[Term] | None = None
    label: str = ""
    score: float | None = None
    coverage: Sequence[float] | None = None
    seed_power: float | None = None
    features: ClusterFeatures = field(default=ClusterFeatures(), compare=False, repr=False)


@dataclass(frozen=True)
class Clustering:
    """The clusters of one result list.

    Parameters
    ----------
    clusters : tuple of Cluster
        In display order. Clusters may overlap.
    unclustered : tuple of int
        The indices of the results that are in no cluster.
    """

    clusters: tuple[Cluster, ...]
    unclustered: tuple[int, ...]
