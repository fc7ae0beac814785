"""OpenSearch engines: a managed index of an imported collection, and an existing external index."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from more_itertools import chunked
from opensearchpy import ConnectionError as OpenSearchConnectionError
from opensearchpy import NotFoundError, OpenSearch, OpenSearchException, TransportError, helpers

from clusterstudy.common.errors import InputError
from search.documents import Document, get_id_sort_key
from search.engines.base import BlockingIOContext, Engine, EngineError, EngineResponse, Hit, IndexDocument
from search.formats.field_mapping import FieldMap
from search.passages import BM25_K1
from search.query import Query
from search.text import GAP, PHRASE_JOINER, AnalysedText, CollectionStatistics

_MAX_RESULTS = 10_000  # The default of index.max_result_window.
_SEARCH_TIMEOUT_SECONDS = 10
_INDEXING_TIMEOUT_SECONDS = 300
_FILTERS_PER_REQUEST = 500
_DOCUMENTS_PER_BULK_REQUEST = 2_000
_MAX_BULK_RETRIES = 5
_MAX_ERROR_CHARACTERS = 200

_FIELD_MAP = FieldMap()

_ANALYSIS_SETTINGS = {
    "filter": {"gaps": {"type": "stop", "stopwords": [GAP]}},
    "analyzer": {"terms": {"tokenizer": "whitespace", "filter": ["gaps"]}},
}
_MAPPINGS = {
    "_source": {"enabled": False},
    "properties": {
        "terms": {"type": "text", "analyzer": "terms"},
        "order": {"type": "keyword", "index": False},
    },
}


class _OpenSearchIndex(Engine):
    def __init__(self, url: str, name: str, blocking_io_context: BlockingIOContext) -> None:
        self.name = name
        self._blocking_io_context = blocking_io_context
        self._client = OpenSearch(url, timeout=_SEARCH_TIMEOUT_SECONDS, max_retries=1)

    @contextmanager
    def _translate_errors(self) -> Iterator[OpenSearch]:
        try:
            yield self._client
        except NotFoundError:
            raise EngineError(f'OpenSearch has no index "{self.name}".') from None
        except OpenSearchConnectionError as error:
            raise EngineError(f"OpenSearch did not answer ({type(error.info).__name__}).") from None
        except TransportError as error:
            detail = str(error.error)[:_MAX_ERROR_CHARACTERS]
            raise EngineError(f"OpenSearch refused the request ({error.status_code}, {detail}).") from None
        except OpenSearchException as error:
            raise EngineError(f"OpenSearch failed ({str(error)[:_MAX_ERROR_CHARACTERS]}).") from None

    def _send_search_request(self, body: Mapping[str, Any], **options: str) -> Any:
        with self._blocking_io_context(), self._translate_errors() as client:
            # By default an unavailable shard is silently omitted, which would change ranks and counts.
            response = client.search(
                index=self.name, body=body, allow_partial_search_results="false", **options
            )
        if response["timed_out"] or response["_shards"]["failed"]:
            raise EngineError("OpenSearch returned partial results: a shard failed or timed out.")
        return response

    def _fetch_top_hits(
        self, clauses: list[dict[str, Any]], top: int, tie_break_field: str, source_filter: object
    ) -> list[dict[str, Any]]:
        body = {
            "query": {"bool": {"should": clauses}} if clauses else {"match_none": {}},
            "size": min(top, _MAX_RESULTS),
            "sort": ["_score", tie_break_field],
            "track_total_hits": False,
            "_source": source_filter,
        }
        # DFS scores with global document frequencies instead of each shard's own.
        return list(self._send_search_request(body, search_type="dfs_query_then_fetch")["hits"]["hits"])

    def ping(self) -> None:
        self._send_search_request({"size": 0, "track_total_hits": False})

    def count_documents(self) -> int:
        return self._count_matches([{"match_all": {}}])[0]

    def _count_matches(self, queries: Iterable[dict[str, Any]]) -> list[int]:
        """Count each query's matches. Term vectors are faster, but their statistics cover one shard only."""
        counts = []
        for filters in chunked(queries, _FILTERS_PER_REQUEST):
            response = self._send_search_request(
                {"size": 0, "track_total_hits": False, "aggs": {"matches": {"filters": {"filters": filters}}}}
            )
            counts += [bucket["doc_count"] for bucket in response["aggregations"]["matches"]["buckets"]]
        return counts


class ManagedOpenSearchIndex(_OpenSearchIndex):
    """An immutable index of `Analyser` terms. It does not store the documents."""

    def __init__(
        self,
        url: str,
        name: str,
        expected_document_count: int | None = None,
        blocking_io_context: BlockingIOContext = nullcontext,
    ) -> None:
        super().__init__(url, name, blocking_io_context)
        self._expected_document_count = expected_document_count
        self._document_frequency_cache: dict[str, int] = {}

    def build(self, documents: Iterable[IndexDocument], shard_count: int = 1) -> None:
        """Build a staging index, and then move the alias `self.name` to it atomically."""
        staging_index = f"{self.name}-{secrets.token_hex(4)}"
        settings = {
            "number_of_shards": shard_count,
            "auto_expand_replicas": "0-1",
            "refresh_interval": -1,
            "analysis": _ANALYSIS_SETTINGS,
        }
        actions = (
            {
                "_id": document.document_index,
                "terms": document.indexed_terms,
                "order": _encode_id_sort_key(document.id),
            }
            for document in documents
        )
        with self._translate_errors() as client:
            client.indices.create(index=staging_index, body={"settings": settings, "mappings": _MAPPINGS})
            try:
                helpers.bulk(
                    client,
                    actions,
                    index=staging_index,
                    chunk_size=_DOCUMENTS_PER_BULK_REQUEST,
                    max_retries=_MAX_BULK_RETRIES,
                    request_timeout=_INDEXING_TIMEOUT_SECONDS,
                )
                client.indices.refresh(index=staging_index, request_timeout=_INDEXING_TIMEOUT_SECONDS)
                old_indices = client.indices.get(index=self.name, ignore_unavailable="true")
                alias_actions = [
                    {"add": {"index": staging_index, "alias": self.name}},
                    *({"remove_index": {"index": old_index}} for old_index in old_indices),
                ]
                client.indices.update_aliases(body={"actions": alias_actions})
            except BaseException:
                with suppress(OpenSearchException):
                    client.indices.delete(index=staging_index)
                raise

    def delete(self) -> None:
        """Delete the index, and any staging index that an interrupted build has left."""
        with self._translate_errors() as client:
            for index in client.indices.get(index=f"{self.name}-*"):
                client.indices.delete(index=index)

    @cached_property
    def size(self) -> int:
        document_count = self.count_documents()
        if self._expected_document_count not in (None, document_count):
            raise EngineError(
                f'The index "{self.name}" has {document_count:,} of '
                f"{self._expected_document_count:,} documents."
            )
        return document_count

    def search(self, query: Query, top: int) -> EngineResponse:
        clauses: list[dict[str, Any]] = [
            {"term": {"terms": {"value": term, "boost": weight}}}
            for term, weight in query.term_weights.items()
        ]
        clauses += [{"match_phrase": {"terms": " ".join(phrase)}} for phrase in query.phrases]
        hits = self._fetch_top_hits(
            clauses, min(top, self.size), tie_break_field="order", source_filter=False
        )
        # Lucene omits BM25's constant factor, k1 + 1.
        return EngineResponse([Hit(int(hit["_id"]), hit["sort"][0] * (BM25_K1 + 1)) for hit in hits])

    def get_collection_statistics(self, results: Sequence[AnalysedText]) -> CollectionStatistics:
        return self

    def document_frequencies(self, terms: Sequence[str]) -> list[int]:
        uncached_terms = [term for term in terms if term not in self._document_frequency_cache]
        frequencies = self._count_matches({"term": {"terms": term}} for term in uncached_terms)
        self._document_frequency_cache.update(zip(uncached_terms, frequencies, strict=True))
        return [self._document_frequency_cache[term] for term in terms]


def _encode_id_sort_key(identifier: str) -> str:
    """Encode `get_id_sort_key` as a string that sorts in the same order."""
    is_text, digit_count, digits, _ = get_id_sort_key(identifier)
    return f"{is_text:d}{digit_count:04}{digits}{identifier}"


class ExternalOpenSearchIndex(_OpenSearchIndex):
    """An existing index, searched with its own text analysis.

    `field_mapping` maps fields of `Document` to fields of the index, which may be dotted paths.
    """

    def __init__(
        self,
        url: str,
        name: str,
        field_mapping: Mapping[str, str],
        blocking_io_context: BlockingIOContext = nullcontext,
    ) -> None:
        super().__init__(url, name, blocking_io_context)
        self._field_mapping = field_mapping
        self._search_fields = [field_mapping[name] for name in ("title", "abstract") if name in field_mapping]

    def validate_field_mapping(self) -> int:
        """Return the number of documents, or raise InputError if a field is missing or cannot be searched."""
        with self._translate_errors() as client:
            types_by_field = client.field_caps(index=self.name, params={"fields": "*"})["fields"]
        field_list = ", ".join(sorted(field for field in types_by_field if not field.startswith("_")))
        for field in self._field_mapping.values():
            # A multi-field such as title.keyword is searchable, but is absent from _source.
            parent_types = types_by_field.get(field.rpartition(".")[0], ())
            if field not in types_by_field or not {"object", "nested"}.issuperset(parent_types):
                raise InputError(f'The index "{self.name}" has no field "{field}" (found: {field_list}).')
        for parent, types in types_by_field.items():
            if "nested" in types and any(field.startswith(f"{parent}.") for field in self._search_fields):
                raise InputError(
                    f'"{parent}" is nested, so a search would never match its fields. Map other fields.'
                )
        search_field_types = [name for field in self._search_fields for name in types_by_field[field]]
        if not any("text" in type_name for type_name in search_field_types):
            raise InputError(
                f"Map title or abstract to a text field, as in --map title=FIELD (found: {field_list})."
            )
        return self.count_documents()

    def search(self, query: Query, top: int) -> EngineResponse:
        clauses = [
            self._build_match_query(query.non_phrase_text, "most_fields"),
            *(self._build_match_query(phrase_text, "phrase") for phrase_text in query.phrase_texts),
        ]
        source_fields = list(self._field_mapping.values())
        hits_by_id: dict[str, Hit] = {}
        for hit in self._fetch_top_hits(clauses, top, tie_break_field="_doc", source_filter=source_fields):
            document = self._parse_hit(hit)
            hits_by_id.setdefault(document.id, Hit(document, hit["sort"][0]))
        return EngineResponse(list(hits_by_id.values()))

    def get_collection_statistics(self, results: Sequence[AnalysedText]) -> CollectionStatistics:
        return _SurfaceFormStatistics(self, results)

    def count_documents_matching_any(self, word_groups: Iterable[Iterable[str]]) -> list[int]:
        """For each group, count the documents that contain at least one of its words."""
        return self._count_matches(
            {"bool": {"should": [self._build_match_query(word, "phrase") for word in words]}}
            for words in word_groups
        )

    def _build_match_query(self, text: str, match_type: str) -> dict[str, Any]:
        # Unlike query_string, multi_match has no operators, so no query is a syntax error.
        return {"multi_match": {"query": text, "fields": self._search_fields, "type": match_type}}

    def _parse_hit(self, hit: Mapping[str, Any]) -> Document:
        fields = {"id": hit["_id"]}
        for document_field, index_field in self._field_mapping.items():
            value = _get_value_at_path(hit.get("_source", {}), index_field)
            if value is not None:
                fields[document_field] = value
        try:
            return _FIELD_MAP.build_document(fields)
        except ValueError as error:
            raise EngineError(f'Document "{hit["_id"]}" of "{self.name}" is invalid: {error}') from None


def _get_value_at_path(source: Any, path: str) -> Any:
    if isinstance(source, list):
        return [_get_value_at_path(item, path) for item in source]
    if not isinstance(source, dict):
        return None
    if path in source:
        return source[path]
    key, _, subpath = path.partition(".")
    return _get_value_at_path(source.get(key), subpath)


@dataclass
class _SurfaceFormStatistics:
    """Document frequencies by the results' surface forms, since an external index has different stems."""

    index: ExternalOpenSearchIndex
    results: Sequence[AnalysedText]

    @cached_property
    def size(self) -> int:
        return self.index.count_documents()

    def document_frequencies(self, terms: Sequence[str]) -> list[int]:
        forms_by_term: dict[str, set[str]] = defaultdict(set)
        for text in self.results:
            for term, surface_form in zip(text.terms, text.surface_forms, strict=True):
                forms_by_term[term].add((surface_form or term).replace(PHRASE_JOINER, " "))
        return self.index.count_documents_matching_any(
            sorted(forms_by_term[term] or {term}) for term in terms
        )
