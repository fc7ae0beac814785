"""Corrupt input either parses or raises `InputError`. FUZZ_EXAMPLES sets the example count per parser."""

import json
import os
import re
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analysis.dataset.loader import load_study_data
from clustering import ALGORITHMS, Display, Results, cluster_and_describe
from clusterstudy.common.errors import InputError
from search.external_clusters import read_external_clusterings
from search.files.input_file import InputFile
from search.query import parse_query
from search.reading import ImportReport, ReaderOptions, read_documents
from search.result_lists import read_result_lists
from search.text import Analyser
from search.topics import Topic, load_qrels, read_topics
from study.definition.yaml_loader import YamlSource
from study.export.package import export_study
from study.export.scope import ExportScope
from study.models import Study
from study.versions.validation import validate_study_document
from tests.support.corpus import generate_corpus
from tests.support.participant_client import ParticipantClient
from tests.support.sample_files import FILES
from tests.support.studies import build_kural_source

FUZZ_SETTINGS = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 40)), suppress_health_check=list(HealthCheck)
)
EDGE_CASE_TOKENS = [
    *(bytes([byte]) for byte in b"\0\r\n\t \"'\\,;:{}[]<>@&*#%=-.0"),
    *(b"\xff", b"\xef\xbb\xbf", b"\\ud800", b"\\u0000", b"&#xD800;", b"&#0;", "²".encode(), "İ".encode()),
    *(b"null", b"true", b"NaN", b"1e999", b"-1", b"9" * 30, b"9" * 5_000, b"[]", b"{}", b"[" * 2_000),
]


@st.composite
def generate_mutations(draw, original):
    """Replace up to three spans of `original` with nothing, an edge-case token or another span."""
    content = original.encode() if isinstance(original, str) else original
    rng = draw(st.randoms(use_true_random=True))
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(content))
        copy_start = rng.randint(0, len(content))
        copied_span = content[copy_start : copy_start + 30]
        replacement = rng.choice([b"", copied_span, *rng.sample(EDGE_CASE_TOKENS, 4)])
        if rng.random() < 0.5 and (words := list(re.finditer(rb'"[^"\n]*"|\w+', content))):
            start, end = rng.choice(words).span()
        else:
            end = start + rng.choice([0, 1, 5, 40, 10_000])
        content = content[:start] + replacement + content[end:]
    return content


def read_collection(file):
    for document in read_documents([file.path], ImportReport(), ReaderOptions()):
        text = " ".join([document.id, document.title, document.abstract, *document.authors])
        # PostgreSQL rejects NUL and lone surrogates. encode() raises on the latter.
        assert b"\0" not in text.encode()
        if document.year is not None:
            assert 0 <= document.year < 2**15


def read_qrels(file):
    load_qrels(file, [Topic("1", "cats"), Topic("2", "dogs")])


def read_study_document(file):
    validate_study_document(YamlSource.from_file(file))


RESULT_LIST = {
    "id": "1",
    "query": "cats",
    "documents": [{"id": "a", "title": "Cats", "score": 2}, {"id": 7, "title": "Dogs"}],
}
CLUSTERING = {"id": "1", "clusters": [{"label": "Cats", "documents": ["a"]}], "unclustered": ["7"]}
# Each value is a parser and a valid input for it.
PARSER_CASES = {
    **{f"collection-{name}": (read_collection, content) for name, content in FILES.items()},
    "topics-trec": (read_topics, "<top>\n<num> Number: 1\n<title> Cats\n<desc> Description:\nAll.\n</top>\n"),
    "topics-smart": (read_topics, ".I 1\n.W\nCats\n.I 2\n.W\nDogs\n"),
    "topics-table": (read_topics, "id,query,description\n1,cats,All\n2,dogs,Some\n"),
    "topics-json": (read_topics, '{"id": "1", "query": "cats"}\n{"id": 2, "query": "dogs"}\n'),
    "qrels-trec": (read_qrels, "1 0 a 1\n1 0 b 0\n2 0 a 2\n"),
    "qrels-table": (read_qrels, "topic,document,grade,aspect\n1,a,1,x\n2,b,0,y\n"),
    "result-lists": (lambda file: list(read_result_lists(file)), json.dumps(RESULT_LIST)),
    "clusterings": (lambda file: read_external_clusterings([file]), json.dumps(CLUSTERING)),
    "study": (read_study_document, build_kural_source().text),
}


@pytest.mark.parametrize("name", PARSER_CASES)
@FUZZ_SETTINGS
@given(data=st.data())
def test_corrupt_file_does_not_crash_parser(write_file, name, data):
    parse_file, original = PARSER_CASES[name]
    parse_file(InputFile(write_file(original)))
    corrupt_path = write_file(data.draw(generate_mutations(original)))

    with suppress(InputError):
        parse_file(InputFile(corrupt_path))


def test_corrupt_export_does_not_crash_loader(study, tmp_path):
    ParticipantClient().advance_to("done")
    export_study(ExportScope(Study.objects.get()), tmp_path)
    table_names = ("sessions", "searches", "results", "members", "rankings", "judgements", "answers")
    filenames = ["datapackage.json", *(f"{name}.csv" for name in table_names)]

    @settings(FUZZ_SETTINGS, max_examples=4 * FUZZ_SETTINGS.max_examples)
    @given(st.sampled_from(filenames), st.data())
    def load_corrupt_export(filename, data):
        path = tmp_path / filename
        original = path.read_bytes()
        path.write_bytes(data.draw(generate_mutations(original)))
        try:
            with suppress(InputError):
                load_study_data(tmp_path)
        finally:
            path.write_bytes(original)

    assert load_study_data(tmp_path).searches
    load_corrupt_export()


MUTATED_QUERIES = generate_mutations('"library shelf" index-card “vault” -deed').map(
    lambda content: content.decode(errors="replace")
)


@FUZZ_SETTINGS
@given(st.text() | MUTATED_QUERIES)
def test_arbitrary_query_does_not_crash_clustering(query):
    with suppress(InputError):
        for term in parse_query(query, Analyser()).all_terms:
            assert term
            assert " " not in term
        documents = [
            document.replace_abstract(f"{document.abstract} {query}") for document in generate_corpus()[:8]
        ]
        results = Results.from_documents(query, documents)
        clustering = cluster_and_describe(results, ALGORITHMS["stc"](), ["D"], Display())
        json.dumps(clustering, allow_nan=False)
