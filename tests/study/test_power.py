import json
import subprocess
import sys

import pytest

from analysis import Behaviour
from analysis.simulation.layout import PlannedObservation
from analysis.simulation.power_options import PowerOptions
from clusterstudy.common.errors import InputError
from search.topics import Topic
from study.definition.presets import render_preset
from study.definition.yaml_loader import YamlSource
from study.models import Study
from study.services.power import plan_power_analysis
from study.simulation.runner import simulate_participants
from tests.support.researchers import create_console_client, get_main_text, get_table_cells
from tests.support.studies import JUDGE_STEP, QUERY_STEP, RANK_STEP, create_study

pytestmark = pytest.mark.single_database

URL = "/console/studies/test/power/"
TOPICS = [Topic(str(index), "library", "About libraries.") for index in range(12)]


def render_study(preset_name):
    return render_preset(preset_name, "test", "corpus", ["library"], topics=TOPICS)


def plan_tests(preset_name):
    tests, _ = plan_power_analysis(YamlSource(render_study(preset_name), "study.yaml"), PowerOptions())
    return tests


@pytest.mark.parametrize(
    ("preset_name", "expected_kinds"),
    [
        ("exclusion", ["within"] * 2),
        ("grouper-log", ["between"] * 3),
        ("kural-1999", ["one"] * 3),
        ("kural-1999-abc", ["one"] * 3),
        ("minimal", ["one"]),
        ("zamir-1999", ["within"] * 2),
    ],
)
def test_preset_designs(preset_name, expected_kinds):
    assert [test.layout.kind for test in plan_tests(preset_name)] == expected_kinds


def test_layout_follows_latin_square_and_omits_practice():
    [group] = plan_tests("exclusion")[0].layout.groups
    assert group.rotated_topics == ("t2", "t3")
    assert group.schedules == (
        (PlannedObservation(1, 1, 0), PlannedObservation(0, 2, 1)),
        (PlannedObservation(0, 1, 0), PlannedObservation(1, 2, 1)),
    )


def test_session_answer_has_no_topic():
    steps = [
        {"type": "consent", "id": "consent", "title": "Consent"},
        {
            "type": "questionnaire",
            "id": "post",
            "title": "Questions",
            "questions": [{"id": "age", "type": "number", "text": "Age"}],
        },
        {"type": "done", "id": "done", "title": "Done"},
    ]
    document = {
        "slug": "test",
        "title": "Test",
        "collection": "corpus",
        "conditions": [{"id": "a"}, {"id": "b"}],
        "analysis": {"primary": [{"question": "post.age", "conditions": ["a", "b"]}]},
        "steps": steps,
    }
    [test], _ = plan_power_analysis(YamlSource(json.dumps(document), "study.yaml"), PowerOptions())
    assert test.layout.kind == "between"
    assert test.layout.replace_topics(12).topic_count == 0


def test_paired_command(run_command):
    [result] = run_command("power", "--effect-size", 0.5, "--design", "within", "--dropout", 0, "--json")
    assert result["needed"] == 34


@pytest.mark.slow
def test_command_prints_table_and_figure(run_command, tmp_path):
    options = ["--measure", "finds", "--difference", 2, "--sd", 4, "--topics", 12]
    output = run_command("power", *options, "--figure", tmp_path / "power.svg")
    assert "24 topics" in output
    assert (tmp_path / "power.svg").read_bytes().startswith(b"<?xml")


def test_selected_primary_keeps_family_alpha(run_command, write_file):
    path = write_file(render_study("grouper-log"))
    [result] = run_command("power", "--study", path, "--primary", 2, "--json")
    assert result["name"] == "seconds_per_document: grouper against list"
    assert result["alpha"] == 0.05 / 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--primary", 4], r"primary must be in 1\.\.3, got 4"),
        (["--measure", "finds"], "--measure cannot be combined with --study"),
        (["--difference", 1, "--sd", 2], "Select one primary test"),
    ],
)
def test_invalid_study_options(run_command, write_file, arguments, message):
    with pytest.raises(InputError, match=message):
        run_command("power", "--study", write_file(render_study("grouper-log")), *arguments)


def test_slug_gives_power_at_quota(collection, run_command):
    create_study(QUERY_STEP, RANK_STEP, JUDGE_STEP, quota=34, analysis={"primary": [{"k": 1}]})
    [result] = run_command("power", "--study", "test", "--dropout", 0.5, "--json")
    # A one-sample t test of 34 at d = 0.5. Dropout does not reduce the completed participants.
    assert result["quota_power"] == pytest.approx(0.808, abs=0.001)


def test_unknown_slug_is_rejected(study, run_command):
    with pytest.raises(InputError, match='no study "other"'):
        run_command("power", "--study", "other")


def test_page_analyses_draft(study):
    Study.objects.update(draft=render_study("minimal"))
    response = create_console_client().get(URL, {"dropout": 0})
    assert "Recruit 34 participants" in get_main_text(response)
    assert get_table_cells(response)[-1] == ["Needed", "34"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"effect_size": 1, "difference": 1}, "cannot be combined"),
        ({"topic": 0.99}, "must sum to less than 1"),
        ({"pilot": "real"}, "The pilot has no values"),
    ],
)
def test_page_shows_input_errors(study, parameters, message):
    assert message in get_main_text(create_console_client().get(URL, parameters))


def test_page_with_invalid_draft(study):
    Study.objects.update(draft="slug: test")
    assert "The draft cannot run yet" in get_main_text(create_console_client().get(URL))


def test_page_without_primary_tests(collection):
    create_study(QUERY_STEP, RANK_STEP, JUDGE_STEP)
    assert "no primary tests" in get_main_text(create_console_client().get(URL))


@pytest.mark.slow
def test_simulated_export_serves_as_pilot(collection, run_command, tmp_path):
    version = create_study(QUERY_STEP | {"suggestions": ["library"]}, RANK_STEP, JUDGE_STEP)
    simulate_participants(version.study, 8, Behaviour(dropout=0))
    run_command("export", "test", tmp_path / "pilot", "--simulated")
    [result] = run_command("power", "--pilot", tmp_path / "pilot", "--topics", 0, "--difference", 5, "--json")
    assert result["effect_size"] == pytest.approx(0.05 / result["standard_deviation"])


@pytest.mark.slow
def test_page_module_loads_no_scipy_stats():
    code = "import django, sys; django.setup(); import study.views.console.power; print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "scipy.stats" not in output.split()
