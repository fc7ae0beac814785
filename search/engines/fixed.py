"""Precomputed result lists from any system, so that every participant sees the same results."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from clusterstudy.common.errors import InputError
from search.documents import ExternalClusters
from search.engines.base import Engine, EngineResponse, Hit
from search.query import Query

_MAX_QUERIES_IN_MESSAGE = 20


class FixedResultList(NamedTuple):
    id: str
    query: str
    first: int
    """The index of the list's first document in the collection. The others follow in rank order."""
    scores: list[float]
    passages: list[str | None]
    clusters: ExternalClusters | None = None


def normalise_query_text(text: str) -> str:
    return " ".join(text.casefold().split())


class FixedListEngine(Engine):
    def __init__(self, result_lists: Sequence[FixedResultList]) -> None:
        self._lists_by_query = {
            normalise_query_text(result_list.query): result_list for result_list in result_lists
        }

    def search(self, query: Query, top: int) -> EngineResponse:
        result_list = self._lists_by_query.get(normalise_query_text(query.text))
        if result_list is None:
            queries = [fixed_list.query for fixed_list in self._lists_by_query.values()]
            raise InputError(
                f"There are results only for these queries: {'; '.join(queries[:_MAX_QUERIES_IN_MESSAGE])}"
            )
        hits = list(map(Hit, count(result_list.first), result_list.scores[:top], result_list.passages))
        return EngineResponse(hits, clusters=result_list.clusters)
