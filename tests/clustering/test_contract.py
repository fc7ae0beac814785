"""Invariants that every algorithm must satisfy on any input."""

import json
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from clustering import (
    ALGORITHMS,
    REPRESENTATIONS,
    Algorithm,
    Cluster,
    Incremental,
    Results,
    Summary,
    cluster_and_describe,
)
from clustering.factory import parse_algorithm_spec
from clustering.serialisation import SerialisedCluster, SerialisedClustering, SerialisedSummary
from clusterstudy.common.errors import InputError
from search.documents import Document
from search.text import Analyser, TextSettings
from tests.clustering.lists import make_results, make_results_from_titles
from tests.support.corpus import WORDS_BY_SUBJECT, generate_corpus

ALGORITHM_SPECS = [
    *(name for name in ALGORITHMS if name != "given"),
    "c3m:weighted=true,overlap=false,seed_check=NC,picker=TN,terms=5,min_frequency=1",
    "stc:overlap=false,trim=false,min_documents=1",
    "frequent-sets:overlap=false",
    "kmeans:overlap=true,phrases=true,clusters=2",
    "fractionation:clusters=1,phrases=true",
    "random:clusters=1,largest_percent=50",
]
WORDS = [
    "ant",
    "ants",
    "bee",
    "cat",
    "dog",
    "elk",
    "the",
    "of",
    "7",
    ".",
    "(",
    ")",
    '"',
    "-",
    "'",
    "<b>",
    "東京",
    "大学",
    "поиск",
    "книга",
    "بحث",
    "😀",
    "§",
    "¶",
    "\x00",
]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text(max_size=20)


def mark_semantic(specs):
    return [pytest.param(spec, marks=[pytest.mark.semantic] if spec == "semantic" else []) for spec in specs]


@pytest.mark.parametrize("spec", mark_semantic(ALGORITHM_SPECS))
@settings(max_examples=40)
@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=14), TEXTS)
@example([], "")
@example([("One", "result")], "one")
@example([("The same", "text again")] * 12, "same")
@example([("", "")] * 6, "")
@example([("東京大学", "поиск книга")] * 3 + [("بحث", "محرك البحث")] * 3 + [("", "")] * 4, "東京")
@pytest.mark.slow
def test_output_is_complete_and_deterministic(spec, fields, query):
    documents = [Document(f"d{index}", title, abstract) for index, (title, abstract) in enumerate(fields)]
    clustering = cluster_and_describe(Results.from_documents(query, documents), parse_algorithm_spec(spec))
    repeated = cluster_and_describe(Results.from_documents(query, documents), parse_algorithm_spec(spec))

    assert json.dumps(clustering, allow_nan=False) == json.dumps(repeated)
    clustered_ids = {
        document_id for cluster in clustering["clusters"] for document_id in cluster["documents"]
    }
    assert sorted([*clustered_ids, *clustering["unclustered"]]) == sorted(
        document.id for document in documents
    )
    for cluster in clustering["clusters"]:
        assert cluster["label"].strip()
        assert cluster["seed"] in cluster["documents"]
        assert len(set(cluster["documents"])) == len(cluster["documents"])
        assert len(cluster["coverage"]) == len(cluster["documents"])
        assert all(summary["titles"] for summary in cluster["representations"].values())


def test_serialised_keys_match_typed_dicts():
    results = Results.from_documents("library", generate_corpus()[:60])
    clustering = cluster_and_describe(results, ALGORITHMS["stc"](), REPRESENTATIONS)
    assert clustering.keys() == SerialisedClustering.__required_keys__
    assert clustering["clusters"][0].keys() == SerialisedCluster.__required_keys__
    assert SerialisedSummary.__annotations__.keys() == Summary.__annotations__.keys()


@pytest.mark.parametrize(
    "name", mark_semantic(name for name in ALGORITHMS if name not in ("given", "random"))
)
def test_separates_and_labels_distinct_subjects(name):
    documents = generate_corpus()[:60]
    clustering = ALGORITHMS[name]().cluster(Results.from_documents("library", documents))
    assert len(clustering.clusters) >= 4
    for cluster in clustering.clusters:
        subjects = {list(WORDS_BY_SUBJECT)[member % 4] for member in cluster.members}
        assert len(subjects) == 1
        [subject] = subjects
        assert set(cluster.label.replace(",", "").split()) & {subject, *WORDS_BY_SUBJECT[subject].split()}


@pytest.mark.parametrize("name", ["stc", "topics", "kmeans"])
def test_german_stems_and_stop_words(name):
    titles = [
        "Die Bücher der Bibliothek",
        "Das Buch der Bibliotheken",
        "Die Häuser der Stadt",
        "Das Haus der Städte",
    ]
    results = make_results_from_titles(titles, analyser=Analyser(TextSettings(language="german")))
    clusters = ALGORITHMS[name]().cluster(results).clusters
    assert sorted(sorted(cluster.members) for cluster in clusters) == [[0, 1], [2, 3]]
    assert not any(cluster.label.startswith(("Die", "Das", "der")) for cluster in clusters)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_rejects_oversized_input_before_analysis(name):
    max_results = ALGORITHMS[name].max_results
    for texts, message in (
        (["x"] * (max_results + 1), f"{max_results:,} results, got {max_results + 1:,}"),
        (["x" * 1_000_000] * 21, "20,000,000 characters, got 21,000,000"),
    ):
        results = make_results(texts)
        with pytest.raises(InputError, match=message):
            ALGORITHMS[name]().cluster(results)
        assert "tokens" not in vars(results)
        assert "texts" not in vars(results)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_parameters_have_descriptions_and_bounds(name):
    for parameter_schema in ALGORITHMS[name].model_json_schema()["properties"].values():
        assert parameter_schema["description"]
        for type_schema in parameter_schema.get("anyOf", [parameter_schema]):
            if type_schema["type"] in ("integer", "number"):
                assert "maximum" in type_schema
                assert {"minimum", "exclusiveMinimum"} & type_schema.keys()


@pytest.mark.parametrize("name", ["kmeans", "buckshot", "random"])
def test_seed_changes_clustering(name):
    results = Results.from_documents("", generate_corpus()[:60])
    with_default_seed = parse_algorithm_spec(name, 1).cluster(results)
    with_explicit_seed = parse_algorithm_spec(f"{name}:seed=2", 1).cluster(results)
    assert with_default_seed != with_explicit_seed


@pytest.mark.parametrize("members", [[0, 0], [2], [-1]])
def test_rejects_invalid_members(members):
    class Faulty(Algorithm):
        def find_clusters(self, results):
            return [Cluster(members)]

    with pytest.raises(InputError, match=rf"Faulty.*members.*0\.\.1, got {re.escape(str(members))}"):
        Faulty().cluster(make_results(["a", "b"]))


@settings(max_examples=30)
@given(st.lists(st.lists(TEXTS, max_size=4), max_size=5))
def test_incremental_stc_matches_batch(batches):
    incremental = Incremental(ALGORITHMS["stc"](), "ant")
    texts = []
    for batch in batches:
        previous_count = len(texts)
        texts += batch
        results = make_results(texts, "ant")
        incremental.add(results.documents[previous_count:])
        assert incremental.clustering() == ALGORITHMS["stc"]().cluster(results)
