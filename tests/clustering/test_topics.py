"""The `topics` and `semantic` algorithms, and cluster labelling by discriminative phrases."""

import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from analysis import ambient, evaluate
from clustering import Results
from clustering.algorithms.topics import Semantic, Topics
from clustering.features.embeddings import (
    DEFAULT_EMBEDDING_MODEL,
    Embedder,
    _resolve_model_file,
    load_embedder,
)
from clustering.phrases.labels import find_discriminative_phrases
from clustering.results import get_english_analyser
from clusterstudy.common.errors import InputError
from search.documents import Document
from search.reading import read_documents
from tests.clustering.lists import make_results
from tests.support.corpus import generate_corpus


def find_labels(cluster_texts, other_texts=("Something else",) * 3, query=""):
    results = make_results([*cluster_texts, *other_texts], query)
    groups = [range(len(cluster_texts)), range(len(cluster_texts), len(results))]
    terms, _ = find_discriminative_phrases(results, groups)
    return [term.text for term in terms]


def test_label_prefers_phrase_to_subphrases():
    texts = ["Large language models hallucinate.", "We probe large language models."]
    assert find_labels(texts) == ["Large language models"]


def test_label_does_not_split_hyphenated_word():
    assert find_labels(["cross-lingual parsing", "multi-lingual parsing"]) == ["parsing"]


def test_label_excludes_boilerplate_and_shared_terms():
    text = "A jaguar. Experimental results. State-of-the-art. We propose it. "
    assert find_labels([text + "Cars."] * 3, ["A jaguar."] * 3, "jaguar") == ["Cars"]


@pytest.mark.parametrize(
    ("texts", "label"),
    [
        (["COVID-19 spreads", "Fighting COVID-19", "COVID"], "COVID-19"),
        (["Apollo 13", "The Apollo 13."], "Apollo 13"),
        (["Apollo 13", "Apollo 11"], "Apollo"),
        (["GPT-3.5", "GPT-3.5"], "GPT"),
        (["机器翻译", "机器翻译"], "机器翻译"),
    ],
)
def test_label_surface_form(texts, label):
    assert find_labels(texts) == [label]


@pytest.mark.semantic
def test_stored_and_computed_embeddings_match():
    documents = [
        Document(str(index), "", text) for index, text in enumerate(["Dogs bark", "Stocks fell", "Cats purr"])
    ]
    computed = Results("", documents, get_english_analyser(), passages=["Rain", "Rain", "Snow"])
    stored = replace(computed, stored_embeddings=lambda model: load_embedder(model).embed(documents))
    assert (Semantic().compute_similarity(computed) == Semantic().compute_similarity(stored)).all()


@pytest.mark.semantic
def test_semantic_clusters_without_shared_words():
    results = make_results(
        [
            "A puppy barks",
            "Dogs howl",
            "The hound growled",
            "Stocks fell",
            "Shares plunge",
            "Equity markets dropped",
        ]
    )
    assert not Topics().cluster(results).clusters
    clusters = Semantic().cluster(results).clusters
    assert sorted(sorted(cluster.members) for cluster in clusters) == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.semantic
def test_local_model_embedding_is_batch_independent(tmp_path):
    for filename in ("tokenizer.json", "onnx/model.onnx"):
        shutil.copy(_resolve_model_file(DEFAULT_EMBEDDING_MODEL, filename), tmp_path)
    embedder = Embedder(str(tmp_path))
    short_document = Document("1", "Cats")
    long_document = Document("2", "Dogs", "bark " * 900)
    [expected] = embedder.embed([short_document])
    assert embedder.embed([long_document, short_document])[1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.semantic
def test_rejects_corrupt_model(tmp_path):
    shutil.copy(_resolve_model_file(DEFAULT_EMBEDDING_MODEL, "tokenizer.json"), tmp_path)
    (tmp_path / "model.onnx").write_text("not a model")
    with pytest.raises(InputError, match="cannot be loaded"):
        Embedder(str(tmp_path))


def test_missing_extra_error_has_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r'pip install "\.\[semantic\]"'):
        Embedder(DEFAULT_EMBEDDING_MODEL)


def test_missing_extra_error_has_python_version(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(sys, "version_info", (3, 15, 1))
    with pytest.raises(InputError, match=r"needs Python 3\.14.*no build for 3\.15"):
        Embedder(DEFAULT_EMBEDDING_MODEL)


@pytest.mark.parametrize("result_count", [50, 400])
def test_splits_homogeneous_abstracts(test_data, result_count):
    corpus = read_documents([test_data / "acl-abstracts.jsonl"])
    documents = [document for document in corpus if "translation" in document.abstract]
    clustering = Topics().cluster(Results.from_documents("translation", documents[:result_count]))
    assert 4 <= len(clustering.clusters) <= 10
    assert len(clustering.clusters[0].members) < result_count / 2
    assert len(clustering.unclustered) < result_count / 2


def test_b_cubed_f1_on_ambient(test_data):
    with ambient(test_data / "ambient") as corpus:
        stc_row, topics_row, *_ = evaluate(corpus, ["stc", "topics"], random_runs=0).table("subtopics")
    # The documented scores are 0.647 and 0.791.
    assert stc_row["b_cubed_f1"] >= 0.645
    assert topics_row["b_cubed_f1"] >= 0.789


def test_similarity_is_independent_of_summation_order():
    """Reversing the results changes the order of summation, as another BLAS thread count would."""
    documents = generate_corpus()[:60]
    expected = Topics().compute_similarity(Results.from_documents("library", documents))

    actual = Topics().compute_similarity(Results.from_documents("library", documents[::-1]))

    np.testing.assert_array_equal(actual[::-1, ::-1], expected)
