"""Clustering of a user-supplied result list, optionally with a collection's term statistics."""

import time
from collections.abc import Iterable

from clustering import Algorithm, Display, Results, clustering_potential
from clustering.results import get_english_analyser
from clustering.serialisation import SerialisedClustering, serialise_clustering
from search.result_lists import ResultList
from study.collections.searcher import Searcher


class ClusteredResultList(SerialisedClustering):
    """The output of the `cluster` command and the API for one result list."""

    id: str
    potential: float | None
    seconds: float


def build_results(result_list: ResultList, searcher: Searcher | None) -> Results:
    analyser = searcher.analyser if searcher else get_english_analyser()
    return Results(
        result_list.query,
        result_list.documents,
        analyser,
        passages=result_list.passages,
        given_clusters=result_list.clusters,
    )


def cluster_result_list(
    result_list: ResultList,
    algorithm: Algorithm,
    display: Display,
    searcher: Searcher | None,
    representations: Iterable[str],
) -> ClusteredResultList:
    start_time = time.perf_counter()
    results = build_results(result_list, searcher)
    if searcher:
        algorithm.validate_input_size(results)
        results.background = searcher.engine.get_collection_statistics(results.texts)
    clustering = algorithm.cluster(results)
    seconds = time.perf_counter() - start_time
    potential = clustering_potential(results, clustering.clusters)
    return {
        "id": result_list.id,
        **serialise_clustering(results, clustering, representations, display),
        "potential": potential,
        "seconds": seconds,
    }
