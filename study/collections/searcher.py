"""Retrieval: from a query to a ranked list that is ready for clustering."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from statistics import fmean
from uuid import UUID

from clustering import Results
from clusterstudy.common.errors import InputError
from search.documents import Document
from search.engines.base import Engine, EngineResponse, Hit
from search.passages import LONG_DOCUMENT_CHARACTERS, compute_bm25_idf, find_best_passage
from search.query import Query, parse_query
from search.snippets import SnippetSegment, build_snippet
from search.text import GAP, AnalysedText, Analyser, TextSettings
from study.collections import document_store
from study.collections.embeddings import load_embeddings
from study.collections.engine_configs import load_engine_config
from study.models import Collection, CollectionVersion


@dataclass
class SearchResults:
    query: Query
    results: Results
    """The documents are complete, but the analysed text of a long document is that of its passage."""
    scores: list[float]
    passages: list[str | None]
    document_pks: list[int]
    """Primary keys of the stored documents. Empty for a remote engine's results."""
    engine_warnings: list[str]

    def build_snippets(self) -> list[list[SnippetSegment]]:
        terms = set(self.query.all_terms)
        texts = (
            passage or document.abstract
            for document, passage in zip(self.results.documents, self.passages, strict=True)
        )
        return [build_snippet(text, terms, self.results.analyser) for text in texts]

    def replace_texts_with_snippets(self, snippets: Sequence[Sequence[SnippetSegment]]) -> SearchResults:
        """Return the same results, to be clustered on `snippets` instead of their texts."""
        texts = ["".join(segment.text for segment in snippet) for snippet in snippets]
        return replace(self, results=replace(self.results, passages=texts, stored_texts=None))


class Searcher:
    def __init__(self, version: CollectionVersion) -> None:
        self.version = version
        self.analyser = Analyser(TextSettings.model_validate(version.text_settings))
        self.engine_config = load_engine_config(version)

    @cached_property
    def engine(self) -> Engine:
        return self.engine_config.open(self.version)

    def search(self, text: str, top: int, *, best_passages: bool = True) -> SearchResults:
        """Raise InputError for a query that cannot be run, and EngineError if the engine is down."""
        query = parse_query(text, self.analyser)
        return self.build_search_results(query, self.engine.search(query, top), best_passages=best_passages)

    def build_search_results(
        self, query: Query, response: EngineResponse, *, best_passages: bool = True
    ) -> SearchResults:
        document_pks, documents, texts = self._load_documents(response.hits)
        passages = [hit.passage if best_passages else None for hit in response.hits]
        needs_passages = best_passages and any(
            not passage and len(document.abstract) > LONG_DOCUMENT_CHARACTERS
            for document, passage in zip(documents, passages, strict=True)
        )
        if needs_passages:
            selected_passages = self._select_best_passages(query, documents, texts)
            passages = [
                engine_passage or selected_passage
                for engine_passage, selected_passage in zip(passages, selected_passages, strict=True)
            ]
        for index, passage in enumerate(passages):
            if passage:
                texts[index] = self.analyser.analyse(documents[index].replace_abstract(passage))
        results = Results(
            query.text,
            documents,
            self.analyser,
            self.engine.get_collection_statistics(texts),
            passages,
            texts,
            partial(load_embeddings, self.version, document_pks),
            response.clusters,
        )
        scores = [hit.score for hit in response.hits]
        return SearchResults(query, results, scores, passages, document_pks, response.warnings)

    def store_documents(self, search_results: SearchResults) -> list[int]:
        """Return the results' primary keys, copying a remote engine's text so that it cannot change."""
        return search_results.document_pks or document_store.insert_remote_documents(
            self.version.pk, zip(search_results.results.documents, search_results.results.texts, strict=True)
        )

    def _load_documents(self, hits: Sequence[Hit]) -> tuple[list[int], list[Document], list[AnalysedText]]:
        """Return the primary keys, documents and analysed texts. Remote documents have no primary keys."""
        remote_documents = [hit.document for hit in hits if isinstance(hit.document, Document)]
        if remote_documents:
            return [], remote_documents, [self.analyser.analyse(document) for document in remote_documents]
        numbers = [hit.document for hit in hits if isinstance(hit.document, int)]
        records_by_number = document_store.fetch_documents(self.version.pk, numbers)
        records = [records_by_number[number] for number in numbers]
        return (
            [record.pk for record in records],
            [record.document for record in records],
            [record.text for record in records],
        )

    def _select_best_passages(
        self, query: Query, documents: list[Document], texts: list[AnalysedText]
    ) -> list[str | None]:
        term_weights: dict[str, float] = dict(Counter(query.all_terms))
        statistics = self.engine.get_collection_statistics(texts)
        if statistics is not None:
            terms = list(term_weights)
            for term, document_frequency in zip(terms, statistics.document_frequencies(terms), strict=True):
                term_weights[term] *= compute_bm25_idf(document_frequency, statistics.size)
        # A remote engine does not report its average document length, so it is estimated from the results.
        average_length = self.version.average_length or fmean(
            len(text.terms) - text.terms.count(GAP) for text in texts
        )
        return [
            find_best_passage(document.abstract, term_weights, max(average_length, 1), self.analyser)
            if len(document.abstract) > LONG_DOCUMENT_CHARACTERS
            else None
            for document in documents
        ]


def get_searcher(version: CollectionVersion) -> Searcher:
    return _get_cached_searcher(version.key)


@lru_cache(maxsize=8)
def _get_cached_searcher(key: UUID) -> Searcher:
    return Searcher(CollectionVersion.objects.get(key=key))


def get_current_version(name: str) -> CollectionVersion:
    imported_collections = Collection.objects.exclude(current=None)
    collection = imported_collections.filter(name=name).first()
    if collection is None or collection.current is None:
        names = ", ".join(imported_collections.order_by("name").values_list("name", flat=True))
        hint = f"Choose one of {names}, or import it" if names else "Import it"
        raise InputError(f'There is no collection "{name}". {hint} with import_collection.')
    return collection.current
