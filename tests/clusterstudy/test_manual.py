"""The manual's examples, links and generated reference pages."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from analysis import analyse
from analysis.plan import Plan
from docs import generate
from search.text import GoSeeList
from study.definition.yaml_loader import YamlSource
from study.versions.validation import validate_study_document
from tests.support.corpus import generate_corpus
from tests.support.installations import Installation, ServerProcess
from tests.support.manuals import REPOSITORY_ROOT, parametrize_manuals, read_examples
from tests.support.processes import read_tables

DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
# Skip synopses, which have upper-case placeholders, and commands that need a service (tested elsewhere).
_SKIPPED_COMMAND_PATTERN = re.compile(
    r" [A-Z]{4,}\b|\[--|clusterstudy serve|opensearch|reindex|--web|^export"
)
SUBMIT_EXTENDED_STUDY = """
from django.conf import settings
from tests.support.participant_client import ParticipantClient

settings.ALLOWED_HOSTS += ["testserver"]
client = ParticipantClient("mine").submit_step().submit({"query": "machine"})
print(client.text)
client.submit({"guess": "7"}).submit({"q-nps": "10"})
"""


def run_process(working_directory, environment, *command):
    """Run `command` with this interpreter's scripts on PATH, and return its stdout."""
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | environment | {"PATH": search_path}
    result = subprocess.run(command, cwd=working_directory, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, f"{command} failed: {result.stderr}"
    return result.stdout


def read_runnable_commands(page):
    lines = "".join(read_examples(page, "sh")).replace("SLUG", "pilot").splitlines()
    return [
        line
        for line in lines
        if line.startswith("clusterstudy") and not _SKIPPED_COMMAND_PATTERN.search(line)
    ]


@pytest.fixture
def installation(tmp_path):
    """An empty installation. The input files that the examples name are in `tmp_path`."""
    documents = generate_corpus()
    records = (
        {
            "id": document.id,
            "title": document.title,
            "abstract": document.abstract.replace("library", "machine translation"),
        }
        for document in documents
    )
    (tmp_path / "abstracts.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "topics.tsv").write_text("7\tmachine translation\n")
    (tmp_path / "qrels").write_text("".join(f"7 0 {document.id} 1\n" for document in documents[:120:4]))
    return Installation(tmp_path / "home")


@pytest.mark.slow
@parametrize_manuals
def test_examples_run(manual, installation, tmp_path):
    def run_shell(command, **variables):
        run_process(tmp_path, installation.environment | variables, "bash", "-o", "pipefail", "-c", command)

    tutorial_commands = read_runnable_commands(manual / "first-study.md")
    setup_commands = [
        "clusterstudy import_topics papers topics.tsv qrels",
        "clusterstudy search papers --topics --json | clusterstudy cluster - --json > mine.jsonl",
    ]
    other_commands = []
    for page in ("engines.md", "extending.md", "simulation.md"):
        other_commands += read_runnable_commands(manual / page)
    assert len(tutorial_commands + other_commands) >= 17

    for command in tutorial_commands + setup_commands + other_commands:
        run_shell(command)
    for program in read_examples(manual / "api.md", "python"):
        assert run_process(tmp_path, installation.environment, sys.executable, "-c", program)
    [curl_commands] = read_examples(manual / "api.md", "sh")
    with ServerProcess(installation, 1) as server:
        token = installation.create_api_token()
        for command in curl_commands.replace("http://127.0.0.1:8000", server.url).splitlines():
            run_shell(f"{command} --fail --noproxy '*'", TOKEN=token)


def create_extended_checkout(page, directory):
    """Copy the source to `directory`, and add the question type, step type and study of `page`."""
    for package in ("study", "surveys", "templates", "clusterstudy"):
        shutil.copytree(REPOSITORY_ROOT / package, directory / package)
    _, question_source, step_source, simulation_source = read_examples(page, "python")
    [template] = read_examples(page, "html")
    [study_yaml] = read_examples(page, "yaml")
    (directory / "surveys/questions/recommend.py").write_text(question_source)
    (directory / "study/steps/estimate.py").write_text(step_source)
    (directory / "templates/participant/estimate.html").write_text(template)
    (directory / "mine.yaml").write_text(study_yaml)
    for package, class_name in (("surveys.questions", "Recommend"), ("study.steps", "Estimate")):
        init_path = directory / package.replace(".", "/") / "__init__.py"
        source = init_path.read_text().replace("Annotated[", f"Annotated[{class_name} | ")
        init_path.write_text(f"from {package}.{class_name.lower()} import {class_name}\n{source}")
    with (directory / "study/simulation/filling.py").open("a") as file:
        file.write(f"from study.steps.estimate import Estimate\n{simulation_source}")


@pytest.mark.slow
@parametrize_manuals
def test_extension_examples_work_end_to_end(manual, installation, tmp_path):
    def run_checkout(*arguments):
        return run_process(
            tmp_path, installation.environment, sys.executable, "-m", "clusterstudy", *arguments
        )

    create_extended_checkout(manual / "extending.md", tmp_path)

    run_checkout("import_collection", "papers", "abstracts.jsonl")
    run_checkout("load_study", "mine.yaml", "--open")
    run_checkout("simulate", "mine", "--participants", "2")
    estimate_page_text = run_checkout("shell", "--command", SUBMIT_EXTENDED_STUDY)
    run_checkout("export", "mine", "tables")
    report = analyse(tmp_path / "tables")

    assert "You searched for machine" in estimate_page_text
    answers = {row["question"]: row["value"] for row in read_tables(tmp_path / "tables")["answers"]}
    assert answers["guess"] == "7"
    assert answers["nps"] == "10"
    # The "choices" table is not checked: it numbers a scale's points from 1, and this scale starts at 0.
    rows_by_question = {row["question"]: row for row in report.table("numbers")}
    assert rows_by_question["post.nps"]["sessions"] == 1
    assert rows_by_question["post.nps"]["mean"] == 10
    assert rows_by_question["estimate.guess"]["mean"] == 7


@pytest.mark.parametrize("page", ["study-document.md", "live-pages.md"])
@parametrize_manuals
def test_example_study_is_valid(manual, page):
    study_yaml = read_examples(manual / page, "yaml")[0]
    design = validate_study_document(YamlSource(study_yaml, page))
    assert design.base.collection == "papers"


@parametrize_manuals
def test_condition_and_recruitment_examples_are_valid(manual):
    document, conditions, _ = map(yaml.safe_load, read_examples(manual / "study-document.md", "yaml"))
    [recruitment_yaml] = read_examples(manual / "recruitment.md", "yaml")
    study_yaml = yaml.safe_dump(document | conditions) + recruitment_yaml
    design = validate_study_document(YamlSource(study_yaml, "example"))
    assert design.conditions["short"].recruitment.through == "prolific"


@parametrize_manuals
def test_go_see_list_example_is_valid(manual):
    [list_yaml] = read_examples(manual / "collections.md", "yaml")
    assert YamlSource(list_yaml, "example").validate_as(GoSeeList).phrases


@parametrize_manuals
def test_analysis_plan_example_is_valid(manual):
    [plan_yaml] = read_examples(manual / "analysis.md", "yaml")
    plan = Plan.model_validate(yaml.safe_load(plan_yaml)["analysis"])
    assert len(plan.primary) == 4


@parametrize_manuals
def test_public_names_exist(manual):
    rows = re.findall(r"^\| `([\w.]+)` \| (`.*`) \|$", (manual / "api.md").read_text(), re.MULTILINE)
    assert len(rows) == 6
    for module_name, names in rows:
        for name in re.findall(r"\w+", names):
            assert hasattr(import_module(module_name), name)


def test_reference_pages_are_up_to_date():
    committed_pages = {path.name: path.read_text() for path in generate.OUTPUT_DIRECTORY.iterdir()}
    assert committed_pages == generate.render_pages()


def read_heading_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", [REPOSITORY_ROOT / "README.md", *sorted(DOCS_DIRECTORY.rglob("*.md"))], ids=lambda path: path.name
)
def test_relative_links_resolve(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in read_heading_anchors(target)
