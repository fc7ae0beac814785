"""Clustering algorithms in a study, the playground and the API; embeddings; external clusters; plugins."""

import json
import os
import subprocess
import sys
import tomllib

import pytest

from analysis import Behaviour
from clustering import ALGORITHMS
from clustering.features.embeddings import DEFAULT_EMBEDDING_MODEL, Embedder
from clusterstudy.common.errors import InputError
from study.collections.embeddings import embed_collection
from study.models import Embedding, Role, Study
from study.services.exports import analyse_study
from study.services.permissions import set_role
from study.simulation.runner import simulate_participants
from tests.support.corpus import generate_corpus
from tests.support.manuals import parametrize_manuals, read_examples
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import (
    create_api_client,
    create_console_client,
    get_main_text,
    parse_html,
    run_queued_jobs,
)
from tests.support.studies import (
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    build_kural_source,
    create_study,
    export_tables,
)

PLAYGROUND_URL = "/console/studies/test/playground/"
VERSIONS_URL = "/console/studies/test/versions/"
CLUSTERS_URL = "/api/v1/collections/corpus/clusters/"
EMBEDDINGS_URL = "/api/v1/collections/corpus/embeddings/"
SEMANTIC_REPLACEMENT = ("algorithm: c3m", "algorithm: semantic")
RESULT_LIST = {
    "id": "7",
    "query": "library",
    "documents": [
        {"id": index, "title": document.title} for index, document in enumerate(generate_corpus()[:12])
    ],
}
EXTERNAL_CLUSTERING = {
    "id": 7,
    "clusters": [{"label": "<b>Even</b> ones", "documents": [0, 2, 10, 11]}, {"documents": ["1", "5", "9"]}],
}


@pytest.mark.parametrize(
    "algorithm",
    [
        pytest.param(name, marks=[pytest.mark.semantic] if name == "semantic" else [])
        for name in ALGORITHMS
        if name != "given"
    ],
)
def test_algorithm_supports_both_representations(collection, algorithm):
    if algorithm == "semantic":
        embed_collection(collection, DEFAULT_EMBEDDING_MODEL, lambda proportion: None)
    query_step = QUERY_STEP | {"algorithm": algorithm, "results": 40, "suggestions": ["library"]}
    rep_e_step = RANK_STEP | {"id": "rank_e", "representation": "E"}
    study = create_study(query_step, RANK_STEP, rep_e_step, JUDGE_STEP).study

    participant = ParticipantClient().advance_to("rank")
    assert len(participant.select_texts(".cluster")) >= 2

    participant.advance_to("done")
    tables = export_tables()
    for row in tables["clusters"]:
        assert row["label"]
        assert row["seed"]
    for row in tables["representations"]:
        assert row["titles"]

    simulate_participants(study, 1, Behaviour(dropout=0))
    report = analyse_study(study)
    assert report.analysed == 1
    assert algorithm in report.methods[0]


def test_methods_text_omits_practice_task(collection):
    study = create_study(
        QUERY_STEP | {"id": "practice", "practice": True},
        RANK_STEP | {"id": "rank_practice", "representation": "E"},
        QUERY_STEP | {"algorithm": "kmeans"},
        RANK_STEP,
        JUDGE_STEP,
    ).study

    procedure, _, parameters = analyse_study(study).methods

    assert "Rep-D summarised a cluster by its seed" in procedure
    assert "the seed was the result nearest to the cluster's centroid" in procedure
    assert "clusters = 10" in parameters
    assert "Rep-E" not in procedure + parameters
    assert "c3m" not in procedure + parameters


def test_playground_matches_api_clustering(study):
    parameters = {"query": "library", "algorithm": "topics"}
    expected = create_api_client().get(CLUSTERS_URL, parameters | {"top": 24}).json()

    response = create_console_client().get(
        PLAYGROUND_URL, parameters | {"settings": "query, in the condition default"}
    )

    page = parse_html(response)
    labels = [element.text for element in page.select("h3 bdi")]
    assert labels == [cluster["label"] for cluster in expected["clusters"]]
    assert f"Clustering potential {expected['potential']:.2f}" in page.text


def test_api_applies_algorithm_parameter(collection):
    parameters = {"query": "library", "algorithm": "kmeans", "set": "clusters=2"}

    response = create_api_client().get(CLUSTERS_URL, parameters)

    assert len(response.json()["clusters"]) == 2


def test_api_rejects_invalid_algorithm_parameter(collection):
    response = create_api_client().get(
        CLUSTERS_URL, {"query": "library", "algorithm": "stc", "set": "alpha=2"}
    )

    assert response.status_code == 400
    assert "alpha" in response.text


@pytest.mark.semantic
def test_semantic_study_requires_precomputed_embeddings(study, monkeypatch):
    console = create_console_client()
    Study.objects.update(draft=study.source.replace(*SEMANTIC_REPLACEMENT))
    publish_data = {"revision": Study.objects.get().revision}
    assert console.post(VERSIONS_URL, publish_data).status_code == 409

    response = console.post(VERSIONS_URL, {"action": "embed"}, follow=True)
    assert "0 of 135" in get_main_text(response)

    run_queued_jobs()
    [embedding_run] = create_api_client().get(EMBEDDINGS_URL).json()["results"]
    assert embedding_run["done"] == 135
    assert embedding_run["is_complete"] is True
    assert Embedding.objects.count() == 135
    assert console.post(VERSIONS_URL, publish_data).status_code == 302

    monkeypatch.delattr(Embedder, "embed")  # A participant's request must not run the model.
    assert len(ParticipantClient().advance_to("rank_clusters").select_texts(".cluster")) == 4


@pytest.mark.semantic
def test_interrupted_embedding_resumes(collection, run_command, write_file):
    def raise_interrupt(proportion):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embed_collection(collection, DEFAULT_EMBEDDING_MODEL, raise_interrupt)
    first_batch_ids = list(Embedding.objects.values_list("pk", flat=True))

    run_command("load_study", write_file(build_kural_source(SEMANTIC_REPLACEMENT).text))

    assert len(first_batch_ids) == 64
    assert Embedding.objects.count() == 135
    assert Embedding.objects.filter(pk__in=first_batch_ids).count() == 64


@pytest.mark.semantic
def test_new_embedding_model_requires_administrator(study, collection, tmp_path):
    admin_console = create_console_client()
    editor_console = create_console_client("editor")
    editor_api = create_api_client("editor")
    set_role(study.study, None, "editor", Role.OWNER)
    set_role(collection.collection, None, "editor", Role.OWNER)
    draft = study.source.replace(*SEMANTIC_REPLACEMENT)
    Study.objects.update(draft=draft.replace("parameters: {}", f"parameters: {{model: {tmp_path}}}"))

    for response in (
        editor_console.get(PLAYGROUND_URL),
        editor_api.get(
            CLUSTERS_URL, {"query": "library", "algorithm": "semantic", "set": f"model={tmp_path}"}
        ),
        editor_api.post(EMBEDDINGS_URL, {"model": str(tmp_path)}, "application/json"),
    ):
        assert "Only an administrator" in response.text

    set_role(study.study, None, "researcher", Role.OWNER)
    admin_console.post(VERSIONS_URL, {"action": "embed"})
    run_queued_jobs()
    # The job passes the permission check, then fails on the empty model directory.
    assert "has no tokenizer.json" in get_main_text(admin_console.get(VERSIONS_URL))


@pytest.mark.parametrize("is_single_file", [False, True])
def test_external_clusters_keep_labels(db, run_command, write_file, is_single_file):
    if is_single_file:
        paths = [write_file(json.dumps(RESULT_LIST | EXTERNAL_CLUSTERING), "lists.jsonl")]
        cluster_options = ["--algorithm", "given"]
    else:
        clusters_path = write_file(json.dumps(EXTERNAL_CLUSTERING), "clusters.jsonl")
        paths = [clusters_path, write_file(json.dumps(RESULT_LIST), "lists.jsonl")]
        cluster_options = ["--clusters", clusters_path]
    run_command("import_collection", "corpus", *paths)
    create_study(QUERY_STEP | {"algorithm": "given", "results": 11}, RANK_STEP, JUDGE_STEP)

    participant = ParticipantClient().advance_to("rank")
    [clustering] = run_command("cluster", paths[-1], *cluster_options, "--json")

    assert participant.select_texts(".terms li")[:2] == ["<b>Even</b> ones", "archive"]
    members = export_tables()["members"]
    assert [row["cluster"] for row in members] == ["1", "1", "1", "2", "2", "2"]
    assert [row["document"] for row in members] == ["0", "2", "10", "1", "5", "9"]
    assert clustering["clusters"][0]["label"] == "<b>Even</b> ones"
    assert clustering["unclustered"] == ["3", "4", "6", "7", "8"]


@pytest.mark.parametrize(
    ("clustering", "pattern"),
    [
        ({"id": "8", "clusters": []}, r'clusters\.jsonl, line 1: .*result list.* "8"'),
        ({"id": "7", "clusters": [{"documents": [99]}]}, r'cluster 1 .*"99".*"7"'),
        ({"id": "7", "clusters": ["a"]}, '"clusters"'),
    ],
    ids=["unknown list", "unknown document", "malformed cluster"],
)
def test_invalid_external_clustering_is_rejected(db, run_command, write_file, clustering, pattern):
    lists_path = write_file(json.dumps(RESULT_LIST), "lists.jsonl")
    clusters_path = write_file(json.dumps(clustering), "clusters.jsonl")

    with pytest.raises(InputError, match=pattern):
        run_command("import_collection", "corpus", lists_path, clusters_path)


def test_study_without_external_clusters_is_rejected(collection):
    with pytest.raises(InputError, match="no clusters were given for this collection"):
        create_study(QUERY_STEP | {"algorithm": "given"}, RANK_STEP)


def write_plugin_metadata(directory, entry_points_by_group):
    """Write the dist-info directory that pip would install for the plugin."""
    metadata_directory = directory / "by_decade-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: by-decade\nVersion: 1\n")
    lines = []
    for group, entry_points in entry_points_by_group.items():
        lines.append(f"[{group}]")
        lines.extend(f"{name} = {target}" for name, target in entry_points.items())
    (metadata_directory / "entry_points.txt").write_text("\n".join(lines))


@parametrize_manuals
def test_documented_plugin_loads_despite_broken_plugin(manual, tmp_path):
    page = manual / "extending.md"
    (tmp_path / "by_decade.py").write_text(read_examples(page, "python")[0])
    entry_points_by_group = tomllib.loads(*read_examples(page, "toml"))["project"]["entry-points"]
    entry_points_by_group["clusterstudy.algorithms"]["broken"] = "by_decade:absent"
    write_plugin_metadata(tmp_path, entry_points_by_group)
    documents = [{"id": year, "title": f"Of {year}", "year": year} for year in (1991, 2005, 1999, 2001)]
    documents.append({"id": "x", "title": "Undated"})
    options = ["--algorithm", "decades", "--set", "years=10", "--representation", "Newest", "--json"]

    process = subprocess.run(
        [sys.executable, "-m", "clusterstudy", "cluster", "-", *options],
        input=json.dumps({"query": "", "documents": documents}),
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )

    assert process.returncode == 0, process.stderr
    clustering = json.loads(process.stdout)
    assert [cluster["label"] for cluster in clustering["clusters"]] == ["From 1990", "From 2000"]
    assert [cluster["representations"]["Newest"]["titles"] for cluster in clustering["clusters"]] == [
        ["Of 1999", "Of 1991"],
        ["Of 2005", "Of 2001"],
    ]
    assert clustering["unclustered"] == ["x"]
    assert 'plugin "broken"' in process.stderr
