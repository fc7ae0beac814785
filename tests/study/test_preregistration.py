"""The preregistration document, from the command line and from the console."""

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from analysis import Behaviour
from analysis.measure_names import TASK_MEASURES
from clusterstudy.common.errors import InputError
from study.models import StudyVersion
from study.preregistration.measure_sections import TASK_MEASURE_DEFINITIONS
from study.simulation.runner import simulate_participants
from tests.support.participant_client import ParticipantClient
from tests.support.planned_studies import create_planned_study
from tests.support.researchers import create_console_client, parse_html
from tests.support.studies import (
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    build_kural_source,
    create_kural_study,
    create_preset_study,
    create_study,
)

RANKING_STEPS = (QUERY_STEP, RANK_STEP, JUDGE_STEP)
ASSIGNED_STEPS = (QUERY_STEP | {"need": "assigned"}, RANK_STEP, JUDGE_STEP)
TOPICS = [{"id": f"t{number}", "description": "Libraries", "query": "library"} for number in range(4)]
CONDITIONS = [{"id": "a"}, {"id": "b", "set": {"query.results": 30}}]


def make_plan(*tests, **settings):
    return {"primary": list(tests), **settings}


@pytest.fixture
def preregister(collection, run_command):
    return lambda *arguments: run_command("preregister", *arguments or ["test"])


@pytest.mark.parametrize(
    ("steps", "settings", "expected"),
    [
        (RANKING_STEPS, {}, "A sign-flip permutation test"),
        (RANKING_STEPS, {}, "A permutation test of the rankings"),
        (RANKING_STEPS, {"quota": 5}, "the quota is too small"),
        (ASSIGNED_STEPS, {"topics": TOPICS}, "**Formula:** `value ~ 1 + (1|topic)`"),
        (ASSIGNED_STEPS, {"topics": TOPICS[:2]}, "holds only for the study's 2 topics"),
        (
            ASSIGNED_STEPS,
            {"topics": TOPICS, "sessions": 2},
            "if participants return:** `value ~ 1 + position + (1|topic) + (1|participant)`",
        ),
        (
            RANKING_STEPS,
            {"conditions": CONDITIONS, "analysis": make_plan({"conditions": ["b", "a"]})},
            "“b” minus that in “a”\n- **Null hypothesis:** It is 0\n- **Model:** Welch's",
        ),
    ],
)
def test_design_selects_model(preregister, steps, settings, expected):
    create_study(*steps, **{"analysis": make_plan({})} | settings)

    assert expected in preregister()


def test_timed_tasks(preregister, collection):
    create_preset_study("exclusion", collection)

    text = preregister()

    assert "The primary family has 2 tests." in text
    assert "For seconds_to_first, a task without a find has its time limit" in text
    assert "The design has 4 cells, from 2 step orders and 2 topic rotations." in text


def test_family_counts_each_test_once(preregister, collection):
    # Both representations, of which one is named twice, and one pair of interfaces in both orders.
    plan = make_plan(
        {}, {"representation": "D"}, {"measure": "finds"}, {"measure": "finds", "arms": ["plain", "grouped"]}
    )
    create_planned_study(collection, analysis=plan)

    text = preregister()

    assert "The primary family has 3 tests." in text
    assert "finds, plain against grouped" in text


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (make_plan({}, equivalence_points=7), "±7 percentage points"),
        (make_plan({"margin": 3}), "±3 percentage points"),
        (make_plan({"margin": 3}, {"k": 2}), "±5 percentage points"),
        (make_plan({"comparison": "reading_vs_list", "margin": 2}), "±2 documents"),
        (make_plan({"comparison": "reading_vs_list", "margin": 1}), "±1 document\n"),
        (make_plan({"comparison": "reading_vs_list"}), "**Equivalence test:** None"),
        (make_plan(max_relevant_percent=70), "if over 70% of its results are relevant"),
        (make_plan(), "names no primary test"),
    ],
)
def test_plan_settings(preregister, plan, expected):
    create_study(*RANKING_STEPS, analysis=plan)

    assert expected in preregister()


@pytest.mark.parametrize(
    ("quota", "expected"), [(40, "The sample size is 40 participants."), (None, "sets no quota")]
)
def test_stopping_rule(preregister, quota, expected):
    create_study(*RANKING_STEPS, quota=quota)

    assert expected in preregister()


def test_question_is_distinct_from_measure_of_same_name(preregister, collection):
    create_planned_study(collection, analysis=make_plan({"question": "finds", "arms": ["plain", "grouped"]}))

    text = preregister()

    assert "Test 1: answer:finds, plain against grouped" in text
    assert "value is the answer after the task" in text


def test_every_task_measure_is_defined():
    assert TASK_MEASURE_DEFINITIONS.keys() == TASK_MEASURES.keys()


def test_simulation_is_not_data_collection(preregister, study):
    simulate_participants(study.study, 1, Behaviour())

    assert "No real participant had begun" in preregister()


def test_plan_changed_after_first_participant(preregister):
    create_study(*RANKING_STEPS)
    ParticipantClient().submit_step()
    create_study(*RANKING_STEPS, analysis=make_plan({}))

    text = preregister()

    assert "already begun: 1 real participant had started" in text
    assert "plan of version 1, the earliest with a real participant. That plan differs" in text


def test_earlier_version(preregister):
    first_version = create_study(*RANKING_STEPS)
    create_study(*RANKING_STEPS, quota=10)

    assert first_version.digest in preregister("test", "--study-version", 1)


def test_file_has_hash_of_its_publication(preregister, write_file):
    text = preregister(write_file(build_kural_source().text, "study.yaml"))

    assert not StudyVersion.objects.exists()
    assert "Not published." in text
    assert create_kural_study().digest in text


@pytest.mark.parametrize("is_file", [False, True])
def test_secrets_are_redacted(preregister, write_file, is_file):
    url = "https://sona.example/credit?credit_token=SECRET3"
    version = create_study(
        *ASSIGNED_STEPS,
        title="Enter SECRET1",
        recruitment={"completed": {"code": "SECRET1", "address": url}},
        conditions=[
            {"id": "a", "set": {"recruitment.completed.code": "SECRET2"}},
            {"id": "b", "set": {"recruitment.completed": {"code": "SECRET4"}, "done.text": "SECRET4"}},
        ],
        topics=[{"id": "t", "description": f"See {url}", "query": "library SECRET2"}],
    )

    text = preregister(write_file(version.source, "study.yaml") if is_file else "test")

    assert "SECRET" not in text


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_text_stays_text(preregister, tmp_path, suffix):
    markup = "<script>x</script> *a* _b_ [c](d) `e` &amp; \\ #"
    create_study(*ASSIGNED_STEPS, title=markup, topics=[{"id": "<i>", "description": f"1. {markup}"}])
    path = tmp_path / f"preregistration.{suffix}"

    preregister("test", "--output", path)

    page = BeautifulSoup(
        MarkdownIt().render(path.read_text()) if suffix == "md" else path.read_text(), "html.parser"
    )
    assert page.h1.text == f"Preregistration: {markup}"
    assert f"1. {markup}" in page.text
    assert page.select("script, i, em, a") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["test", "--study-version", 2], "must be from 1 to 1, got 2"),
        (["test", "--output", "file.pdf"], "ends in .html or .md"),
        (["study.yaml", "--study-version", 1], "needs a study slug"),
        (["other"], 'no study "other"'),
    ],
)
def test_invalid_arguments(preregister, study, arguments, message):
    with pytest.raises(InputError, match=message):
        preregister(*arguments)


def test_existing_file_is_kept(preregister, study, write_file):
    with pytest.raises(InputError, match="must be a new file"):
        preregister("test", "--output", write_file("edited", "preregistration.md"))


@pytest.mark.parametrize(
    ("label", "suffix", "prefix"), [("HTML", "html", b"<!doctype"), ("Markdown", "md", b"# Pre")]
)
def test_console_download(study, label, suffix, prefix):
    console = create_console_client()
    link = parse_html(console.get("/console/studies/test/versions/")).find("a", string=label)

    response = console.get(link["href"])

    assert response.filename == f"test-preregistration-1.{suffix}"
    assert response.getvalue().startswith(prefix)
