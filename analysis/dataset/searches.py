"""Reads the tables about searches: their results, clusters, rankings and judgements."""

from collections import defaultdict
from pathlib import Path

from analysis.dataset.csv_reader import ExportTableReader, is_missing
from analysis.dataset.records import ClusterData, RankingData, ResultData, SearchData, SessionData
from search.documents import get_id_sort_key, normalise_title

type SearchesById = dict[str, SearchData]


def read_searches(directory: Path) -> SearchesById:
    searches = _read_results(directory / "results.csv")
    _read_members(directory / "members.csv", searches)
    _read_rankings(directory / "rankings.csv", searches)
    _read_judgements(directory / "judgements.csv", searches)
    if (directory / "clusters.csv").exists():
        _read_clusters(directory / "clusters.csv", searches)
    if (directory / "representations.csv").exists():
        _read_representations(directory / "representations.csv", searches)
    for search in searches.values():
        search.results = dict(sorted(search.results.items(), key=lambda item: item[1].rank))
        search.clusters = dict(sorted(search.clusters.items(), key=lambda item: get_id_sort_key(item[0])))
    return searches


def create_standalone_search(search_id: str) -> SearchData:
    """Create a search with a placeholder session and participant, both of which have the id `search_id`."""
    return SearchData(search_id, SessionData(id=search_id, participant=search_id))


def require_search(reader: ExportTableReader, searches: SearchesById, search_id: str) -> SearchData:
    if search_id not in searches:
        raise reader.create_error(f'search "{search_id}" is not in results.csv.')
    return searches[search_id]


def require_result(reader: ExportTableReader, search: SearchData, document_id: str) -> ResultData:
    if document_id not in search.results:
        raise reader.create_error(
            f'document "{document_id}" is not among the results of search "{search.id}".'
        )
    return search.results[document_id]


def require_cluster(reader: ExportTableReader, search: SearchData, cluster_id: str) -> ClusterData:
    if cluster_id not in search.clusters:
        raise reader.create_error(f'search "{search.id}" has no cluster "{cluster_id}" in members.csv.')
    return search.clusters[cluster_id]


def _read_results(path: Path) -> SearchesById:
    searches: SearchesById = {}
    ranks_by_search: dict[str, set[int]] = defaultdict(set)
    optional = ("score", "position", "year", "known_grade")
    reader = ExportTableReader(path, "search", "document", "rank", optional=optional)
    for search_id, document_id, rank, score, position, year, known_grade in reader:
        if search_id not in searches:
            searches[search_id] = create_standalone_search(reader.require_nonempty("search", search_id))
        result = ResultData(
            reader.parse_integer("rank", rank),
            reader.parse_optional_float("score", score),
            reader.parse_optional_integer("position", position),
            reader.parse_optional_integer("year", year),
            reader.parse_optional_grade("known_grade", known_grade),
        )
        reader.require_nonempty("document", document_id)
        results = searches[search_id].results
        if document_id in results:
            raise reader.create_error(
                f'duplicate row: search "{search_id}" lists document "{document_id}" twice.'
            )
        if result.rank in ranks_by_search[search_id]:
            raise reader.create_error(
                f'duplicate rank: search "{search_id}" has two results at rank {result.rank}.'
            )
        results[document_id] = result
        ranks_by_search[search_id].add(result.rank)
    return searches


def _read_members(path: Path, searches: SearchesById) -> None:
    reader = ExportTableReader(path, "search", "cluster", "document", optional=["coverage"])
    for search_id, cluster_id, document_id, coverage in reader:
        search = require_search(reader, searches, search_id)
        require_result(reader, search, document_id)
        if cluster_id not in search.clusters:
            reader.require_nonempty("cluster", cluster_id)
            search.clusters[cluster_id] = ClusterData()
        members = search.clusters[cluster_id].members
        if document_id in members:
            raise reader.create_error(
                f'duplicate row: document "{document_id}" is in cluster {cluster_id} twice.'
            )
        members[document_id] = reader.parse_optional_float("coverage", coverage)


def _read_rankings(path: Path, searches: SearchesById) -> None:
    optional = ("position", "turn", "comment")
    reader = ExportTableReader(
        path, "search", "representation", "cluster", "rank", optional=optional, verbatim=["comment"]
    )
    for search_id, representation, cluster_id, rank, position, presentation_order, comment in reader:
        search = require_search(reader, searches, search_id)
        require_cluster(reader, search, cluster_id)
        reader.require_nonempty("representation", representation)
        ranking = search.rankings.setdefault(representation, RankingData())
        if cluster_id in ranking.ranks:
            raise reader.create_error(
                f'duplicate row: cluster {cluster_id} of search "{search_id}" is ranked twice.'
            )
        ranking.ranks[cluster_id] = reader.parse_optional_integer("rank", rank)
        ranking.positions[cluster_id] = reader.parse_optional_integer("position", position)
        ranking.presentation_order = reader.parse_optional_integer("turn", presentation_order)
        if ranking.ranks[cluster_id] == 0:
            raise reader.create_error("rank is 0. It must be at least 1, or empty for an unranked cluster.")
        if reader.parse_free_text("comment", comment):
            ranking.comments[cluster_id] = comment


def _read_judgements(path: Path, searches: SearchesById) -> None:
    reader = ExportTableReader(path, "search", "document", "relevant", optional=["grade"])
    for search_id, document_id, relevant, grade in reader:
        search = require_search(reader, searches, search_id)
        result = require_result(reader, search, document_id)
        if result.judged:
            raise reader.create_error(
                f'duplicate row: document "{document_id}" of search "{search_id}" is judged twice.'
            )
        result.judged = True
        if not is_missing(relevant):
            result.relevant = reader.parse_boolean("relevant", relevant)
            result.grade = int(result.relevant) if is_missing(grade) else reader.parse_integer("grade", grade)


def _read_clusters(path: Path, searches: SearchesById) -> None:
    reader = ExportTableReader(path, "search", "cluster", optional=("seed", "seed_power", "term_counts"))
    seen_keys = set()
    for search_id, cluster_id, seed, seed_power, term_counts in reader:
        search = require_search(reader, searches, search_id)
        cluster = require_cluster(reader, search, cluster_id)
        if (search_id, cluster_id) in seen_keys:
            raise reader.create_error(
                f'duplicate row: cluster {cluster_id} of search "{search_id}" is listed twice.'
            )
        seen_keys.add((search_id, cluster_id))
        cluster.seed = seed
        cluster.seed_power = reader.parse_optional_float("seed_power", seed_power)
        cluster.term_counts = term_counts


def _read_representations(path: Path, searches: SearchesById) -> None:
    reader = ExportTableReader(path, "search", "representation", "cluster", "titles")
    for search_id, representation, cluster_id, titles in reader:
        search = require_search(reader, searches, search_id)
        cluster = require_cluster(reader, search, cluster_id)
        if representation in cluster.has_duplicate_title:
            raise reader.create_error(
                f'duplicate row: cluster {cluster_id} of search "{search_id}" has representation '
                f'"{representation}" twice.'
            )
        normalised_titles = list(map(normalise_title, titles.splitlines()))
        cluster.has_duplicate_title[representation] = len(set(normalised_titles)) < len(normalised_titles)
