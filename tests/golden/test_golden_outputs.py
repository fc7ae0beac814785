"""Published outputs, including p-values that depend on the seed, equal their golden files.

After an intended change, run pytest with --update-golden and review the diff. The exports in inputs/ are of
simulated participants on the generated corpus.
"""

import json
import shutil
from pathlib import Path

import pytest

from analysis import analyse
from clustering import ALGORITHMS, REPRESENTATIONS
from tests.support.corpus import generate_corpus
from tests.support.studies import QUERY_STEP, create_study

pytestmark = pytest.mark.single_database

GOLDEN_DIRECTORY = Path(__file__).parent
EXPORT_ARCHIVES = sorted(
    [*GOLDEN_DIRECTORY.glob("inputs/*.zip"), *GOLDEN_DIRECTORY.parent.glob("releases/1.0.0/sqlite/*.zip")]
)
VARIABLE_KEYS = {"seconds", "software"}
RELATIVE_TOLERANCE = 1e-6  # Some arrays are float32, whose sums depend on the processor.


def flatten_json(value, path=""):
    if isinstance(value, dict):
        children = {key: child for key, child in value.items() if key not in VARIABLE_KEYS}
    elif isinstance(value, list):
        children = dict(enumerate(value))
    else:
        children = {}
    if not children:
        return {path: json.dumps(value) if isinstance(value, dict | list) else value}
    return {
        leaf_path: leaf
        for key, child in children.items()
        for leaf_path, leaf in flatten_json(child, f"{path}/{key}").items()
    }


@pytest.fixture
def check_golden(pytestconfig):
    def check_value(name, value):
        path = GOLDEN_DIRECTORY / "outputs" / f"{name}.json"
        if pytestconfig.getoption("--update-golden"):
            path.write_text(json.dumps(value, indent=0, ensure_ascii=False) + "\n")
        expected = flatten_json(json.loads(path.read_text()))
        actual = flatten_json(value)
        assert actual.keys() == expected.keys()
        for leaf_path, leaf in expected.items():
            if isinstance(leaf, float):
                assert actual[leaf_path] == pytest.approx(leaf, rel=RELATIVE_TOLERANCE), leaf_path
            else:
                assert actual[leaf_path] == leaf, leaf_path

    return check_value


def strip_prose(schema):
    """Drop descriptions and titles, but not properties that have those names."""
    if isinstance(schema, list):
        return [strip_prose(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: strip_prose(value)
        for key, value in schema.items()
        if not (key in ("description", "summary", "title") and isinstance(value, str))
    }


def resolve_references(node, definitions, ancestors=()):
    """Replace each reference by its definition, so that class names do not matter."""
    if isinstance(node, list):
        return [resolve_references(item, definitions, ancestors) for item in node]
    if isinstance(node, str) and node.startswith("#/$defs/"):
        return "reference"
    if not isinstance(node, dict):
        return node
    inlined = {key: resolve_references(value, definitions, ancestors) for key, value in node.items()}
    if "$ref" in node and node["$ref"] not in ancestors:
        definition = definitions[node["$ref"].rpartition("/")[2]]
        inlined["$ref"] = resolve_references(definition, definitions, (*ancestors, node["$ref"]))
    return inlined


@pytest.fixture
def ambient_directory(tmp_path):
    """Three topics of 60 results. Every seventh result has no subtopic, and every fifth has two."""
    topics = ["ID\tdescription"]
    results = ["ID\turl\ttitle\tsnippet"]
    qrels = ["subTopicID\tresultID"]
    for topic in (1, 2, 3):
        topics.append(f"{topic}\tlibrary")
        for rank, document in enumerate(generate_corpus()[20 * topic :][:60], 1):
            results.append(f"{topic}.{rank}\thttp://example.org/\t{document.title}\t{document.abstract}")
            subtopics = {rank % 4 + 1, rank % 3 + 1} if rank % 5 == 0 else {rank % 4 + 1}
            qrels += [f"{topic}.{subtopic}\t{topic}.{rank}" for subtopic in sorted(subtopics) if rank % 7]
    directory = tmp_path / "ambient"
    directory.mkdir()
    for name, lines in (("topics.txt", topics), ("results.txt", results), ("STRel.txt", qrels)):
        (directory / name).write_text("\n".join(lines))
    return directory


@pytest.mark.slow
@pytest.mark.parametrize("archive", EXPORT_ARCHIVES, ids=lambda path: path.stem)
def test_analyse(check_golden, archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path / "tables")
    report = analyse(tmp_path / "tables")
    tables = {name: report.table(name) for name, block in report.blocks.items() if hasattr(block, "rows")}
    check_golden(f"analyse-{archive.stem}", {"json": report.to_json(), "tables": tables})


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [["evaluate", "--top", 60, "--random-runs", 5], ["facets"]], ids=["evaluate", "facets"]
)
def test_offline_experiment(db, check_golden, run_command, ambient_directory, arguments):
    name, *options = arguments
    check_golden(name, run_command(name, ambient_directory, *options, "--json"))


@pytest.mark.slow
def test_power(check_golden, run_command):
    check_golden("power", run_command("power", "--difference", 15, "--json"))


@pytest.mark.parametrize("algorithm", sorted(set(ALGORITHMS) - {"given", "semantic"}))
def test_cluster(db, check_golden, run_command, write_file, algorithm):
    documents = [
        {"id": document.id, "title": document.title, "abstract": document.abstract}
        for document in generate_corpus()[:24]
    ]
    path = write_file(json.dumps({"query": "library", "documents": documents}))
    options = [f"--representation={name}" for name in REPRESENTATIONS] if algorithm in ("c3m", "stc") else []
    check_golden(
        f"cluster-{algorithm}", run_command("cluster", path, "--algorithm", algorithm, *options, "--json")
    )


def test_csv_headers(collection, check_golden, run_command, tmp_path):
    create_study(QUERY_STEP)
    run_command("export", "test", tmp_path, "--recruiter-ids")
    headers = {path.name: path.read_text().splitlines()[0] for path in sorted(tmp_path.glob("*.csv"))}
    check_golden("csv-headers", headers)


def test_study_schema(check_golden, run_command):
    schema = strip_prose(json.loads(run_command("study_schema")))
    check_golden("study-schema", resolve_references(schema, schema.pop("$defs")))


def test_openapi_schema(db, check_golden, client):
    check_golden("openapi", strip_prose(json.loads(client.get("/api/v1/schema/?format=json").content)))
