"""The JSON form of a clustering, which the `cluster` command prints and a study stores."""

from collections.abc import Iterable, Sequence
from typing import NotRequired, TypedDict, cast

from clustering.base import Algorithm
from clustering.clusters import Cluster, Clustering
from clustering.features.centrality import assign_missing_seeds, clustering_potential
from clustering.representations import DEFAULT_REPRESENTATIONS, REPRESENTATIONS, Display, Summary
from clustering.results import Results


class SerialisedSummary(TypedDict):
    """The fields of a `Summary`. The optional keys are omitted when they are empty or false."""

    titles: list[str]
    terms: list[str]
    words: NotRequired[Sequence[str]]
    terms_first: NotRequired[bool]
    names_seed: NotRequired[bool]
    pieces: NotRequired[Sequence[Sequence[tuple[str, bool]]]]
    """The (text, matches) segments of each title. JSON turns each pair into a list."""
    sources: NotRequired[Sequence[int]]


class SerialisedCluster(TypedDict):
    label: str
    documents: list[str]
    """The document ids of the members, in the algorithm's order."""
    seed: str
    """The document id of the seed."""
    seed_power: float | None
    score: float | None
    coverage: list[float]
    """Parallel to `documents`."""
    terms: list[str]
    term_counts: list[tuple[int | None, int | None]]
    """The (cluster_df, result_df) of each term. JSON turns each pair into a list."""
    representations: dict[str, SerialisedSummary]
    """By representation name."""


class SerialisedClustering(TypedDict):
    clusters: list[SerialisedCluster]
    """In display order."""
    unclustered: list[str]
    """Document ids."""


def cluster_and_describe(
    results: Results,
    algorithm: Algorithm,
    representations: Iterable[str] = DEFAULT_REPRESENTATIONS,
    display: Display | None = None,
) -> SerialisedClustering:
    """Cluster a result list, and return the clusters and their summaries as JSON-compatible data.

    Parameters
    ----------
    results : Results
    algorithm : Algorithm
    representations : iterable of str, default ("D", "E")
        Keys of `REPRESENTATIONS`.
    display : Display, optional

    Returns
    -------
    SerialisedClustering
        A dict with the keys "clusters" and "unclustered".
    """
    return serialise_clustering(results, algorithm.cluster(results), representations, display)


def serialise_clustering(
    results: Results,
    clustering: Clustering,
    representations: Iterable[str] = DEFAULT_REPRESENTATIONS,
    display: Display | None = None,
) -> SerialisedClustering:
    display = display or Display()
    representation_names = list(representations)
    document_ids = [document.id for document in results.documents]
    seeded_clusters = assign_missing_seeds(results, clustering.clusters)
    serialised_clusters: list[SerialisedCluster] = []
    for cluster, seeded_cluster in zip(clustering.clusters, seeded_clusters, strict=True):
        coverage_by_member = dict(zip(seeded_cluster.members, seeded_cluster.coverage or (), strict=True))
        serialised_clusters.append(
            {
                "label": cluster.label,
                "documents": [document_ids[member] for member in cluster.members],
                "seed": document_ids[seeded_cluster.members[0]],
                "seed_power": cluster.seed_power,
                "score": cluster.score,
                "coverage": [coverage_by_member[member] for member in cluster.members],
                "terms": display.terms_of(cluster),
                "term_counts": [(term.cluster_df, term.result_df) for term in cluster.terms or ()],
                "representations": {
                    name: _serialise_summary(REPRESENTATIONS[name](results, seeded_cluster, display))
                    for name in representation_names
                },
            }
        )
    return {
        "clusters": serialised_clusters,
        "unclustered": [document_ids[index] for index in clustering.unclustered],
    }


def _serialise_summary(summary: Summary) -> SerialisedSummary:
    return cast(SerialisedSummary, summary.to_json())


def compute_serialised_clustering_potential(
    results: Results, clustering: SerialisedClustering
) -> float | None:
    index_by_id = {document.id: index for index, document in enumerate(results.documents)}
    clusters = [
        Cluster([index_by_id[document_id] for document_id in cluster["documents"]])
        for cluster in clustering["clusters"]
    ]
    return clustering_potential(results, clusters)
