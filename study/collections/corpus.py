"""A collection and its topics, for the offline experiments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from more_itertools import chunked

from analysis.evaluation.corpus import Corpus, ambient
from clustering import Results
from clusterstudy.common.errors import InputError
from search.engines.base import EngineResponse, Hit
from search.query import Query, parse_query
from search.topics import Topic
from study.collections import document_store
from study.collections.searcher import get_current_version, get_searcher
from study.collections.topics import load_stored_topics
from study.db.statements import MAX_SQL_VARIABLES


class DatabaseCorpus(Corpus):
    def __init__(self, name: str) -> None:
        version = get_current_version(name)
        self._searcher = get_searcher(version)
        self.name = name
        self.topics = load_stored_topics(version)
        self.analyser = self._searcher.analyser
        if not version.size:
            raise InputError(f'"{name}" is searched remotely. Import its documents to experiment on them.')
        self._document_numbers: dict[str, int] = {}

    def rank(self, query: Query, top: int) -> list[str]:
        hits = self._searcher.engine.search(query, top).hits
        numbers = [hit.document for hit in hits if isinstance(hit.document, int)]
        records = document_store.fetch_documents(self._searcher.version.pk, numbers)
        document_ids = [records[number].document.id for number in numbers]
        self._document_numbers.update(zip(document_ids, numbers, strict=True))
        return document_ids

    def load_results(self, query: str, ids: Sequence[str], *, best_passages: bool = True) -> Results:
        documents = self._searcher.version.documents.exclude(number=None)
        uncached_ids = set(ids).difference(self._document_numbers)
        for batch in chunked(uncached_ids, MAX_SQL_VARIABLES):
            rows = documents.filter(identifier__in=batch).values_list("identifier", "number")
            self._document_numbers.update(rows)  # type: ignore[arg-type]
        hits = [
            Hit(self._document_numbers[document_id], 0)
            for document_id in ids
            if document_id in self._document_numbers
        ]
        parsed_query = parse_query(query, self.analyser) if query else Query("", "", (), (), ())
        search_results = self._searcher.build_search_results(
            parsed_query, EngineResponse(hits), best_passages=best_passages and bool(query)
        )
        return search_results.results

    def retrieve_topic_results(self, topic: Topic, top: int) -> Results:
        return self._searcher.search(topic.query, top).results


@contextmanager
def open_corpus(source: str) -> Iterator[Corpus]:
    """`source` is a directory in AMBIENT's layout, or else the name of a collection."""
    path = Path(source)
    # A bare name can be both a directory and a collection. It is the directory only if that has results.
    if path.is_dir() and (path.name != source or (path / "results.txt").exists()):
        with ambient(source) as corpus:
            yield corpus
    else:
        yield DatabaseCorpus(source)
