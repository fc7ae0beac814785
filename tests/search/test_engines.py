"""One suite for every engine, over the same corpus."""

import uuid
from itertools import pairwise

import pytest

from clusterstudy.common.errors import InputError
from search.documents import Document, get_id_sort_key
from search.engines import opensearch
from search.engines.base import EngineError, IndexDocument
from search.engines.embedded import EmbeddedIndex
from search.engines.fixed import FixedListEngine, FixedResultList
from search.engines.opensearch import ExternalOpenSearchIndex, ManagedOpenSearchIndex
from search.engines.web import WebSearchEngine
from search.query import parse_query
from search.text import Analyser
from tests.support.corpus import PHRASE_QUERY_DOCUMENTS, generate_corpus
from tests.support.processes import find_free_port

DOCUMENTS = generate_corpus() + PHRASE_QUERY_DOCUMENTS
ANALYSER = Analyser()
TEXTS = [ANALYSER.analyse(document) for document in DOCUMENTS]
# Reversed, so that index order does not break ties by accident.
INDEX_DOCUMENTS = [
    IndexDocument(document_index, document.id, " ".join(text.terms), text.title_length)
    for document_index, (document, text) in enumerate(zip(DOCUMENTS, TEXTS, strict=True))
][::-1]


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    return EmbeddedIndex.build(tmp_path_factory.mktemp("engines") / "index", INDEX_DOCUMENTS)


@pytest.fixture(scope="module")
def sharded(opensearch_url):
    index = ManagedOpenSearchIndex(opensearch_url, f"clusterstudy-{uuid.uuid4().hex}")
    index.build(INDEX_DOCUMENTS, shard_count=3)
    return index


@pytest.fixture(scope="module")
def external(opensearch_url, external_index):
    return ExternalOpenSearchIndex(opensearch_url, *external_index)


@pytest.fixture(scope="module")
def web(searx):
    return WebSearchEngine({"local": searx}, hits_per_source=200)


@pytest.fixture(scope="module")
def fixed():
    specifications = [("library", 0, 120), ("Walrus", 120, 12), ("unheard", 0, 0)]
    return FixedListEngine(
        [
            FixedResultList(query, query, first_index, list(range(hit_count, 0, -1)), [None] * hit_count)
            for query, first_index, hit_count in specifications
        ]
    )


@pytest.fixture
def engine(request):
    return request.getfixturevalue(request.param)


def use_engines(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


MANAGED_ENGINES = ("embedded", "sharded")
INDEX_ENGINES = (*MANAGED_ENGINES, "external")
FREE_TEXT_ENGINES = (*INDEX_ENGINES, "web")
ALL_ENGINES = (*FREE_TEXT_ENGINES, "fixed")


def search(engine, text, top=200):
    response = engine.search(parse_query(text, ANALYSER), top)
    assert response.warnings == []
    return response.hits


def get_ids(hits):
    documents = [
        hit.document if isinstance(hit.document, Document) else DOCUMENTS[hit.document] for hit in hits
    ]
    return [document.id.removeprefix("https://example.org/") for document in documents]


@use_engines(*ALL_ENGINES)
def test_term_query_returns_matching_documents(engine):
    assert sorted(get_ids(search(engine, "walrus"))) == sorted(f"same-{number}" for number in range(12))
    assert search(engine, "unheard") == []


@use_engines(*ALL_ENGINES)
def test_hits_are_distinct_sorted_and_truncated(engine):
    hits = search(engine, "library")
    scores = [hit.score for hit in hits]
    assert len(hits) == 120
    assert len(set(get_ids(hits))) == 120
    assert scores == sorted(scores, reverse=True)
    assert search(engine, "library", top=25) == hits[:25]


@use_engines(*FREE_TEXT_ENGINES)
@pytest.mark.parametrize("query", ['"red fox"', "“Red fox”", "red ADJ fox"])
def test_phrase_requires_adjacency_in_one_field(engine, query):
    assert get_ids(search(engine, query)) == ["adjacent"]


@use_engines(*FREE_TEXT_ENGINES)
def test_stop_word_keeps_position_in_phrase(engine):
    assert get_ids(search(engine, '"red and fox"')) == ["apart"]


@use_engines(*FREE_TEXT_ENGINES)
@pytest.mark.parametrize(
    "query", ['"walrus', "-walrus", "!walrus", ":walrus", "(walrus*", "walrus^ \\", "walrus."]
)
def test_punctuation_is_not_query_syntax(engine, query):
    assert get_ids(search(engine, query)) == get_ids(search(engine, "walrus"))


@use_engines(*FREE_TEXT_ENGINES)
@pytest.mark.parametrize("query", ["???", '""', "*:*"])
def test_punctuation_only_query_has_no_hits(engine, query):
    assert search(engine, query) == []


@use_engines(*INDEX_ENGINES)
def test_query_is_disjunctive(engine):
    assert set(get_ids(search(engine, 'zeppelin "red fox" NOT'))) == {
        "rare-0",
        "rare-1",
        "rare-2",
        "adjacent",
    }


@use_engines(*INDEX_ENGINES)
def test_maximum_length_query(engine):
    assert len(search(engine, " ".join(f"w{number}" for number in range(499)) + " walrus")) == 12


@use_engines(*INDEX_ENGINES)
def test_document_frequencies_cover_whole_collection(engine):
    terms = sorted({term for text in TEXTS[:50] for term in text.terms if ANALYSER.is_topical(term)})
    statistics = engine.get_collection_statistics(TEXTS[:50])
    assert len(terms) > 40
    assert statistics.document_frequencies(terms) == [
        sum(term in text.terms for text in TEXTS) for term in terms
    ]
    assert statistics.size == len(DOCUMENTS)


@use_engines(*MANAGED_ENGINES)
def test_ties_across_cutoff_are_broken_by_id(engine):
    assert get_ids(search(engine, "walrus", 3)) == ["same-0", "same-1", "same-10"]


@pytest.mark.parametrize(
    "query", ["library library shelf", 'genome "library with" compilers', '"red fox" wildlife']
)
def test_embedded_and_sharded_indexes_agree(embedded, sharded, query):
    embedded_hits = search(embedded, query, 50)
    sharded_hits = search(sharded, query, 50)
    assert get_ids(embedded_hits) == get_ids(sharded_hits)
    assert [hit.score for hit in embedded_hits] == pytest.approx(
        [hit.score for hit in sharded_hits], rel=1e-4
    )


def test_external_index_returns_mapped_fields(external):
    actual = search(external, "library", 1)[0].document
    [expected] = [document for document in DOCUMENTS if document.id == actual.id]
    assert actual.title == expected.title
    assert actual.abstract == expected.abstract
    assert actual.authors == expected.authors


@pytest.mark.parametrize(
    "create_engine",
    [
        lambda url: ManagedOpenSearchIndex(url, "x"),
        lambda url: ExternalOpenSearchIndex(url, "x", {"title": "t"}),
        lambda url: WebSearchEngine({"a": url}),
    ],
)
def test_connection_error_omits_url(create_engine):
    with pytest.raises(EngineError) as error:
        search(create_engine(f"http://user:secret@127.0.0.1:{find_free_port()}"), "library")
    assert "secret" not in str(error.value)
    assert "127.0.0.1" not in str(error.value)


def test_nested_field_is_rejected(opensearch, opensearch_url):
    mappings = {"properties": {"parts": {"type": "nested", "properties": {"text": {"type": "text"}}}}}
    name = f"clusterstudy-nested-{uuid.uuid4().hex}"
    opensearch.indices.create(index=name, body={"mappings": mappings})
    with pytest.raises(InputError, match='"parts" is nested'):
        ExternalOpenSearchIndex(opensearch_url, name, {"abstract": "parts.text"}).validate_field_mapping()


@pytest.mark.parametrize("get_key", [get_id_sort_key, opensearch._encode_id_sort_key])
def test_integer_ids_sort_numerically(get_key):
    sorted_ids = ["0", "007", "7", "10", "0011", "9" * 5_000, "a"]
    for document_id, next_id in pairwise(sorted_ids):
        assert get_key(document_id) < get_key(next_id)
