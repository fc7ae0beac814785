"""BM25 search in a local tantivy index of `Analyser` terms."""

import math
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import tantivy

from search.documents import get_id_sort_key
from search.engines.base import Engine, EngineResponse, Hit, IndexDocument
from search.query import PhraseTerms, Query
from search.text import GAP, AnalysedText, CollectionStatistics

# tantivy sums float32 scores in no fixed order, so identical documents can differ in the last bit.
_SCORE_TOLERANCE = 1e-6
_WRITER_HEAP_BYTES = 128_000_000
# Hits are fetched beyond the cutoff to detect a tie across it, and the limit grows until the tie is complete.
_EXTRA_HIT_COUNT = 8
_LIMIT_GROWTH_FACTOR = 8

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("terms", tokenizer_name="terms", index_option="position")
    .add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
    .add_unsigned_field("number", fast=True)
    .build()
)


class EmbeddedIndex(Engine):
    """An immutable inverted index. Scores are BM25 with k1 = 1.2 and b = 0.75."""

    def __init__(self, directory: Path) -> None:
        index = tantivy.Index.open(str(directory))
        index.config_reader(reload_policy="manual")
        self._searcher = index.searcher()
        self.size = self._searcher.num_docs

    @classmethod
    def build(cls, directory: Path, documents: Iterable[IndexDocument]) -> EmbeddedIndex:
        """Build in a staging directory and rename it to `directory`, so that no partial index is opened."""
        staging_directory = directory.with_name(directory.name + ".draft")
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.mkdir(parents=True)
        index = tantivy.Index(_SCHEMA, str(staging_directory))
        # A stop word filter preserves the positions of gaps, and excludes them from the document length.
        tokenizer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
        index.register_tokenizer("terms", tokenizer.filter(tantivy.Filter.custom_stopword([GAP])).build())
        writer = index.writer(_WRITER_HEAP_BYTES, num_threads=1)
        try:
            for document in documents:
                record = tantivy.Document()
                record.add_unsigned("number", document.document_index)
                record.add_text("id", document.id)
                record.add_text("terms", document.indexed_terms)
                writer.add_document(record)
            writer.commit()
        except BaseException:
            writer.wait_merging_threads()
            shutil.rmtree(staging_directory)
            raise
        writer.wait_merging_threads()
        del writer, index  # Windows cannot rename a directory whose files are open.
        shutil.rmtree(directory, ignore_errors=True)
        staging_directory.rename(directory)
        return cls(directory)

    def document_frequencies(self, terms: Sequence[str]) -> list[int]:
        return [self._searcher.doc_freq("terms", term) for term in terms]

    def get_collection_statistics(self, results: Sequence[AnalysedText]) -> CollectionStatistics:
        return self

    def search(self, query: Query, top: int) -> EngineResponse:
        """Break ties by document id."""
        clauses = [_build_term_query(term, weight) for term, weight in query.term_weights.items()]
        clauses += map(_build_phrase_query, query.phrases)
        disjunction = tantivy.Query.boolean_query([(tantivy.Occur.Should, clause) for clause in clauses])
        return EngineResponse(self._fetch_top_hits(disjunction, top))

    def _fetch_top_hits(self, query: tantivy.Query, top: int) -> list[Hit]:
        limit = min(top, self.size) + _EXTRA_HIT_COUNT
        hits = self._searcher.search(query, limit, count=False).hits  # (score, address) pairs
        while len(hits) == limit and _are_scores_tied(hits[top - 1][0], hits[-1][0]):
            limit *= _LIMIT_GROWTH_FACTOR
            hits = self._searcher.search(query, limit, count=False).hits

        scores: list[float] = []
        addresses: list[tantivy.DocAddress] = []
        while len(addresses) < min(top, len(hits)):
            tie_start = len(addresses)
            score = hits[tie_start][0]
            tie_end = tie_start
            while tie_end < len(hits) and _are_scores_tied(score, hits[tie_end][0]):
                tie_end += 1
            tied_addresses = [address for _, address in hits[tie_start:tie_end]]
            if len(tied_addresses) > 1:
                tied_addresses.sort(key=lambda address: get_id_sort_key(self._searcher.doc(address)["id"][0]))
            for address in tied_addresses[: top - tie_start]:
                scores.append(score)
                addresses.append(address)
        document_indices = self._searcher.fast_field_values("number", addresses)
        return [Hit(int(index or 0), score) for index, score in zip(document_indices, scores, strict=True)]


def _build_term_query(term: str, weight: float) -> tantivy.Query:
    query = tantivy.Query.term_query(_SCHEMA, "terms", term, index_option="freq")
    return query if weight == 1 else tantivy.Query.boost_query(query, weight)


def _build_phrase_query(phrase: PhraseTerms) -> tantivy.Query:
    return tantivy.Query.phrase_query(
        _SCHEMA, "terms", [(position, term) for position, term in enumerate(phrase) if term != GAP]
    )


def _are_scores_tied(score: float, other_score: float) -> bool:
    return math.isclose(score, other_score, rel_tol=_SCORE_TOLERANCE)
