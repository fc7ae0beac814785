"""Simulated participants, and the analysis plans and reports that they exercise."""

import io
import re
import zipfile
from collections import Counter

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis import Behaviour
from clusterstudy.common.errors import InputError
from search.topics import Topic
from study.collections.topics import store_topics
from study.demo import set_up_demo
from study.models import Participant, StoredReport, Study
from study.services.exports import analyse_study
from study.simulation.runner import simulate_participants
from tests.support.corpus import generate_corpus
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import (
    create_console_client,
    fetch_report_page,
    get_main_text,
    parse_html,
    run_queued_jobs,
)
from tests.support.studies import (
    INSTRUCTIONS_STEP,
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    create_study,
    export_tables,
    make_questionnaire_step,
)

NO_DROPOUT = Behaviour(dropout=0)
TASK_STEPS = (QUERY_STEP | {"suggestions": ["library"]}, RANK_STEP, JUDGE_STEP)
TWO_CONDITIONS = [{"id": "a"}, {"id": "b"}]
EASE_ANALYSIS_PLAN = {"primary": [{"question": "ask.score.ease", "conditions": ["a", "b"]}]}
STUDY_URL = "/console/studies/test/"


@pytest.fixture
def relevant_ids_by_topic(collection):
    """Store two topics. The documents of one subject are relevant to each."""
    ids_by_topic = {
        subject: [document.id for document in generate_corpus() if subject in document.title]
        for subject in ("genome", "archive")
    }
    topics = [
        Topic(topic_id, "library", grades=dict.fromkeys(ids, 1)) for topic_id, ids in ids_by_topic.items()
    ]
    store_topics(collection, topics)
    return ids_by_topic


def test_simulated_data_is_separate_from_real_data(collection, run_command):
    study = create_study(*TASK_STEPS, quota=1, conditions=TWO_CONDITIONS).study

    [summary] = run_command("simulate", "test", "--participants", 4, "--dropout", 0, "--json")
    assert summary["sessions"] == {"completed": 4}
    assert not any(export_tables().values())
    assert analyse_study(study).searches == 0

    ParticipantClient().advance_to("done")  # The only quota slot is still free.
    [real_session] = export_tables()["sessions"]
    assert real_session["session"] == "1"
    assert real_session["participant"] == "1"
    assert real_session["kind"] == "real"
    assert analyse_study(study).analysed == 1

    simulated_sessions = export_tables(simulated=True)["sessions"]
    assert Counter(row["condition"] for row in simulated_sessions) == {"a": 2, "b": 2}
    assert {row["kind"] for row in simulated_sessions} == {"simulated"}
    assert {row["flags"] for row in simulated_sessions} == {""}
    assert analyse_study(study, simulated=True).analysed == 4


def test_simulation_answers_every_question_type(collection):
    options = {"options": list("abcdef"), "required": True}
    items = [{"id": name, "text": name, "scales": ["ease"], "reverse": name == "c"} for name in "abcd"]
    questionnaire = make_questionnaire_step(
        {"id": "short", "type": "short_text", "required": True},
        {"id": "age", "type": "number", "whole": True, "check": "screening", "accept_from": 18},
        {"id": "narrow", "type": "number", "least": 0.2, "most": 0.3, "required": True},
        {"id": "below", "type": "number", "most": -50, "required": True},
        {"id": "slide", "type": "slider", "required": True},
        {"id": "sure", "type": "yes_no", "check": "comprehension", "accept": ["no"]},
        {"id": "one", "type": "single_choice", "options": ["a", "b"], "other": True, "required": True},
        {
            "id": "why",
            "type": "long_text",
            "required": True,
            "show_if": {"question": "one", "answers": ["a"]},
        },
        {"id": "some", "type": "multiple_choice", "least": 2, "most": 3, "other": True, **options},
        {"id": "these", "type": "multiple_choice", "check": "attention", "accept": ["b", "e"], **options},
        {"id": "order", "type": "ranking", **options},
        {"id": "awake", "type": "likert", "check": "attention", "accept": ["2"]},
        {"id": "grid", "type": "likert_matrix", "items": items, "required": True},
        {"id": "pair", "type": "semantic_differential", "items": [{"id": "x", "left": "l", "right": "r"}]},
    )
    study = create_study(
        questionnaire, attention_failures=1, conditions=TWO_CONDITIONS, analysis=EASE_ANALYSIS_PLAN
    ).study

    status_counts = simulate_participants(study, 40, NO_DROPOUT)

    assert status_counts == {"completed": 40}
    report = analyse_study(study, simulated=True)
    # Items correlate at 0.5 once c is reverse-scored, so alpha = 4 * 0.5 / (1 + 3 * 0.5) = 0.8.
    assert report.table("reliability")[0]["alpha"] == pytest.approx(0.8, abs=0.15)
    assert report.findings[0].startswith("Primary. The score on the scale “ease”")
    assert "Questionnaires" in report.to_html()


@pytest.mark.parametrize("need", ["own", "assigned"])
def test_noiseless_participant_is_optimal(relevant_ids_by_topic, need):
    judge_step = JUDGE_STEP | {
        "layout": "one_at_a_time",
        "grades": ["No", "Hardly", "Yes"],
        "relevant_from": 2,
    }
    topics = [
        {"id": "genome"},
        {"id": "old", "description": "Old papers", "query": "library", "judged_as": "archive"},
    ]
    study = create_study(
        QUERY_STEP | {"need": need}, RANK_STEP | {"shuffle": True}, judge_step, topics=topics
    ).study

    simulate_participants(study, 4, Behaviour(skill=1, spread=0, noise=0, dropout=0))

    tables = export_tables(simulated=True)
    topic_by_search = {row["search"]: row["topic"].replace("old", "archive") for row in tables["searches"]}
    for row in tables["judgements"]:
        is_relevant = row["document"] in relevant_ids_by_topic[topic_by_search[row["search"]]]
        assert (row["grade"] == "2") is is_relevant, row

    report = analyse_study(study, simulated=True)
    assert [row["value"] for row in report.table("agreement")] == [1, 1]
    optimal = next(comparison for comparison in report.further_comparisons if comparison.order == "precision")
    assert report.comparisons[0].mean_a == optimal.mean_a
    assert optimal.mean_a > 0


def test_study_topic_does_not_inherit_qrels_by_id(relevant_ids_by_topic):
    topics = [{"id": "genome", "description": "Something else", "query": "library"}]
    create_study(QUERY_STEP | {"need": "assigned"}, JUDGE_STEP, topics=topics)

    ParticipantClient().advance_to("done")

    assert {row["known_grade"] for row in export_tables()["results"]} == {""}


def test_dropout_run_replaces_repeated_sessions(relevant_ids_by_topic):
    study = create_study(*TASK_STEPS, sessions=3).study
    # The study's limit of 3 sessions overrides the 5 of the behaviour.
    assert simulate_participants(study, 2, Behaviour(dropout=0, sessions=5)) == {"completed": 6}

    status_counts = simulate_participants(study, 30, Behaviour(dropout=0.5), replace=True)

    assert status_counts.total() == 30
    assert Participant.objects.count() == 30
    assert 8 < status_counts["active"] < 22
    assert len({row["last_step"] for row in export_tables(simulated=True)["sessions"]}) == 5


def simulate_responses(study, **options):
    """Simulate three participants. Return the step orders, ranks and judgements of all simulated sessions."""
    simulate_participants(study, 3, NO_DROPOUT, **options)
    tables = export_tables(simulated=True)
    return {
        "step_orders": [row["steps"] for row in tables["sessions"]],
        "ranks": [row["rank"] for row in tables["rankings"]],
        "judgements": [row["relevant"] for row in tables["judgements"]],
    }


def test_seed_reproduces_responses(collection):
    study = create_study(*TASK_STEPS).study
    expected = simulate_responses(study, seed=1)

    assert simulate_responses(study, seed=1, replace=True) == expected
    assert simulate_responses(study, seed=2, replace=True) != expected


def test_seed_reproduces_random_block_order(collection):
    steps = [INSTRUCTIONS_STEP | {"id": step_id} for step_id in "wxyz"]
    study = create_study({"type": "block", "order": "random", "steps": steps}, *TASK_STEPS).study
    expected = simulate_responses(study, seed=1)

    actual = simulate_responses(study, seed=1, replace=True)

    assert len(set(expected["step_orders"])) > 1
    assert actual == expected


def test_second_run_adds_distinct_participants(collection):
    study = create_study(*TASK_STEPS).study
    simulate_participants(study, 3, NO_DROPOUT)

    judgements = simulate_responses(study)["judgements"]

    assert len(judgements) == 2 * 72  # Each run has 3 participants, who judge 24 results each.
    assert judgements[:72] != judgements[72:]


def test_unsatisfiable_query_step_is_reported(collection):
    study = create_study(QUERY_STEP | {"results": 500, "min_results": 400}).study
    with pytest.raises(InputError, match=r'step "query".*too_few_results'):
        simulate_participants(study, 1, NO_DROPOUT)


@pytest.mark.parametrize(
    ("primary", "pattern"),
    [
        ({"representation": "E"}, r"line \d+: analysis.primary\[0\] .*Rep-E"),
        ({"comparison": "top_vs_top"}, "two representations"),
        ({"comparison": "best"}, "one of top_vs_list"),
        ({"conditions": ["default", "b"]}, 'condition "b". The study has no conditions'),
        ({"question": "ask.age"}, "needs arms or conditions"),
    ],
)
def test_infeasible_primary_comparison_is_rejected(collection, primary, pattern):
    with pytest.raises(InputError, match=pattern):
        create_study(*TASK_STEPS, analysis={"primary": [primary]})


def test_methods_text_describes_study_document(study):
    simulate_participants(study.study, 1, NO_DROPOUT)

    procedure = analyse_study(study.study, simulated=True).methods[0]

    assert "1 participant, all of them simulated" in procedure
    assert "135 documents" in procedure
    assert "top 24 results" in procedure
    assert "Rep-D and Rep-E" in procedure
    assert "alternated" in procedure


@pytest.mark.slow
def test_console_simulates_in_background_job(collection):
    create_study(*TASK_STEPS)
    console = create_console_client()

    response = console.post(STUDY_URL + "simulate/", {"participants": 7, **NO_DROPOUT.model_dump()})
    report_url = response["Location"]
    assert "Making the report" in get_main_text(console.get(report_url))

    run_queued_jobs()
    assert "These participants are simulated" in get_main_text(console.get(report_url))
    archive = zipfile.ZipFile(io.BytesIO(console.get(report_url + "report.zip").getvalue()))
    assert archive.read("report.html") == console.get(report_url + "report.html").getvalue()
    assert "differences.pdf" in archive.namelist()
    assert "no searches to analyse yet" in fetch_report_page(console).text


def test_stored_report_lifecycle(collection):
    """A stored report is reused, marked as stale by new data, and deleted by an erasure."""
    create_study(make_questionnaire_step({"id": "need", "type": "long_text"}))
    console = create_console_client()
    ParticipantClient().advance_to("done")

    codes_file = SimpleUploadedFile("codes.csv", b"session;question;code\n1;need;vague\n")
    assert "vague" in fetch_report_page(console, {"codes": codes_file}).text
    assert "To find things" in fetch_report_page(console).text
    report_url = console.get(STUDY_URL + "analysis/")["Location"]
    assert StoredReport.objects.count() == 2

    ParticipantClient().submit_step()
    assert "The data have changed" in get_main_text(console.get(report_url))

    console.post(STUDY_URL + "sessions/1/erase/")
    assert not StoredReport.objects.exists()
    assert "To find things" not in parse_html(console.get(report_url, follow=True)).text

    stale_codes_file = SimpleUploadedFile("codes.csv", b"session,question,code\n1,need,vague\n")
    page = fetch_report_page(console, {"codes": stale_codes_file})
    assert 'row 2: session "1"' in page.select_one("[role=alert]").text


@pytest.mark.slow
def test_demo_report_is_labelled_as_simulated(db, monkeypatch):
    monkeypatch.setattr("study.demo._SIMULATED_PARTICIPANT_COUNT", 8)
    set_up_demo(None)
    set_up_demo(None)  # Must be idempotent.

    page = fetch_report_page(create_console_client(), slug="demo")

    assert "simulated" in page.select_one(".warning").text
    assert "With Rep-D, precision" in page.select_one(".findings").text
    assert Study.objects.get().participants_started == 0
    assert Participant.objects.count() == 8


@pytest.mark.slow
def test_analyse_command_writes_report(study, run_command, tmp_path):
    export_directory = tmp_path / "tables"
    report_path = tmp_path / "report.html"
    run_command("simulate", "test", "--participants", 2)
    run_command("export", "test", export_directory, "--simulated")

    run_command("analyse", export_directory, "--report", report_path, "--k", 3)

    assert "Rep-D against Rep-E, k = 3" in report_path.read_text()
    with pytest.raises(InputError, match=r"--report .*results\.csv exists"):
        run_command("analyse", export_directory, "--report", export_directory / "results.csv")


@pytest.mark.slow
def test_power_command_writes_curve(db, run_command, tmp_path):
    figure_path = tmp_path / "power.svg"

    [result] = run_command("power", "--difference", 10, "--figure", figure_path, "--json")

    assert result["difference"] == 0.1
    for point in result["curve"]:
        assert (point["power"] >= 0.8) is (point["participants"] >= result["needed"]), point
    assert figure_path.read_bytes().startswith(b"<?xml")


@pytest.mark.slow
def test_power_command_accepts_effect_size(db, run_command):
    [result] = run_command("power", "--effect-size", 0.5, "--dropout", 0, "--json")
    assert result["needed"] == 128


@pytest.mark.slow
def test_power_between_conditions_has_no_negative_value(db, run_command):
    output = run_command("power", "--difference", 8, "--against", "condition", "--tests", 2)
    assert re.findall(r"[-−]\d", output) == []


def test_power_command_rejects_invalid_skill(db, run_command):
    with pytest.raises(InputError, match=r'--skill.*"2"'):
        run_command("power", "--skill", 2)


def create_likert_study(condition_b_points):
    question = {"id": "easy", "type": "likert", "points": list("abc"), "scales": ["ease"]}
    overrides = {"ask.questions.easy.points": list(condition_b_points)}
    return create_study(
        make_questionnaire_step(question),
        conditions=[{"id": "a"}, {"id": "b", "set": overrides}],
        analysis=EASE_ANALYSIS_PLAN,
    ).study


def test_contrast_of_unequal_scales_is_rejected(collection):
    with pytest.raises(InputError, match="points or items differ"):
        create_likert_study("abcde")


def test_contrast_allows_relabelled_points(collection):
    study = create_likert_study("xyz")
    simulate_participants(study, 4, NO_DROPOUT)

    contrasts = analyse_study(study, simulated=True).contrasts

    assert [contrast.name for contrast in contrasts] == ["ask.easy", "ask.score.ease"]
    assert [contrast.participants_a for contrast in contrasts] == [2, 2]
    assert [contrast.participants_b for contrast in contrasts] == [2, 2]
