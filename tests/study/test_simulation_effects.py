"""Effects that `simulate` plants between arms."""

from collections import Counter, defaultdict
from statistics import fmean

import numpy as np
import pytest

from analysis import Behaviour
from clusterstudy.common.errors import InputError
from study.models import Participant, StoredReport
from study.simulation.effects import compute_effects_by_step, parse_effects
from study.simulation.runner import simulate_participants
from study.versions.snapshots import load_study_document
from surveys.questions.numbers import Number, Slider
from surveys.questions.ratings import Likert
from surveys.simulating import simulate_answer
from tests.support.researchers import create_console_client, run_queued_jobs
from tests.support.studies import (
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    create_study,
    export_tables,
    make_questionnaire_step,
)

pytestmark = pytest.mark.single_database

NO_DROPOUT = Behaviour(dropout=0)
RATING = {"id": "ease", "type": "likert"}
CONDITIONS = [{"id": "a"}, {"id": "b"}]
SIMULATE_URL = "/console/studies/test/simulate/"


def make_task_block(name, **browse_settings):
    steps = [
        QUERY_STEP | {"id": f"{name}_query", "need": "assigned", "topic": "t"},
        {"type": "browse", "id": f"{name}_browse", "interface": name, "goal": "find_many", **browse_settings},
        make_questionnaire_step(RATING, id=f"{name}_ask"),
    ]
    return {"type": "block", "id": f"{name}_task", "steps": steps}


def create_task_study(**browse_settings):
    tasks = [make_task_block("old", **browse_settings), make_task_block("new", **browse_settings)]
    return create_study(
        {"type": "block", "order": "latin", "steps": [*tasks, make_questionnaire_step(RATING, id="between")]},
        make_questionnaire_step(RATING, id="post"),
        topics=[{"id": "t", "description": "Libraries", "query": "library"}],
    ).study


def compute_means(pairs):
    values_by_key = defaultdict(list)
    for key, value in pairs:
        values_by_key[key].append(float(value))
    return {key: fmean(values) for key, values in values_by_key.items()}


def compute_mean_answer_by_condition():
    tables = export_tables(simulated=True)
    conditions = {row["session"]: row["condition"] for row in tables["sessions"]}
    return compute_means(
        (conditions[row["session"]], row["value"]) for row in tables["answers"] if row["question"] == "ease"
    )


@pytest.mark.parametrize(
    ("effects", "expected"),
    [
        ({"new": 1}, {"new_browse": 1, "new_ask": 1}),
        ({"old_task": -1}, {"old_query": -1, "old_browse": -1, "old_ask": -1}),
        ({"new": 1, "new_task": 0.5}, {"new_query": 0.5, "new_browse": 1.5, "new_ask": 1.5}),
        ({"grouper": 2}, {"old_browse": 2, "old_ask": 2, "new_browse": 2, "new_ask": 2}),
    ],
    ids=["interface", "block", "sum", "representation"],
)
def test_effect_applies_to_steps_of_arm(collection, effects, expected):
    study_document = load_study_document(create_task_study(views=["clusters"]).current).conditions["default"]

    effects_by_step = compute_effects_by_step(effects, "default", study_document)

    assert {step_id: size for step_id, size in effects_by_step.items() if size} == expected


@pytest.mark.slow
def test_interface_effect_is_exported(collection):
    study = create_task_study(time_limit_seconds=90)

    simulate_participants(study, 6, NO_DROPOUT, effects={"new": 2, "old": -2})

    tables = export_tables(simulated=True)
    interfaces = {row["task"]: row["interface"] for row in tables["tasks"]}
    marks = [row for row in tables["interactions"] if row["action"] == "mark"]
    mark_counts = Counter(interfaces[row["task"]] for row in marks)
    first_action_seconds = compute_means(
        (interfaces[row["task"]], row["seconds"]) for row in tables["interactions"] if row["number"] == "2"
    )
    ratings = compute_means(
        (row["step"], row["value"]) for row in tables["answers"] if row["question"] == "ease"
    )
    assert mark_counts["new"] > 2 * mark_counts["old"]
    # The expected ratio is exp(0.3 * 4) = 3.3.
    assert first_action_seconds["old"] > 2 * first_action_seconds["new"]
    assert ratings["new_ask"] > ratings["post"] > ratings["old_ask"]


@pytest.mark.slow
@pytest.mark.parametrize(("better", "worse"), ["DE", "ED"])
def test_representation_effect_is_exported(collection, better, worse):
    steps = [QUERY_STEP | {"need": "assigned"}, RANK_STEP, RANK_STEP | {"id": "e", "representation": "E"}]
    topics = [{"id": name, "description": name, "query": "library"} for name in "xyz"]
    study = create_study(*steps, JUDGE_STEP, topics=topics).study

    simulate_participants(study, 12, Behaviour(skill=0, dropout=0), effects={better: 3, worse: -3})

    tables = export_tables(simulated=True)
    relevance = {(row["search"], row["document"]): row["relevant"] for row in tables["judgements"]}
    precisions = compute_means(
        ((row["search"], row["cluster"]), relevance[row["search"], row["document"]])
        for row in tables["members"]
    )
    top_precisions = compute_means(
        (row["representation"], precisions[row["search"], row["cluster"]])
        for row in tables["rankings"]
        if row["rank"] == "1"
    )
    assert top_precisions[better] > top_precisions[worse] + 0.1


@pytest.mark.parametrize(("size", "higher", "lower"), [(3, "b", "a"), (-3, "a", "b")])
def test_condition_effect_from_command(collection, run_command, size, higher, lower):
    create_study(make_questionnaire_step(RATING), conditions=CONDITIONS)

    [summary] = run_command("simulate", "test", "--participants", 16, "--effect", f"b={size}", "--json")

    means = compute_mean_answer_by_condition()
    assert means[higher] > means[lower] + 0.5
    assert summary["effects"] == {"b": size}


@pytest.mark.parametrize(
    ("question", "expected_mean"),
    [
        # The mean quantile of N(1, 1) in N(0, 1) is Phi(1 / sqrt(2)) = 0.760.
        (Slider(type="slider", id="q", text="?"), 76.3),
        (Number(type="number", id="q", text="?", check="screening", accept_from=0, accept_to=100), 50),
        # The mean of 3 + 5/6 * N(1, 1), rounded and clipped to 1..5, is 3.81.
        (Likert(type="likert", id="q", text="?"), 3.81),
        (Likert(type="likert", id="q", text="?", reverse=True), 6 - 3.81),
    ],
    ids=["slider", "check", "rating", "reversed"],
)
def test_answer_shift(question, expected_mean):
    rng = np.random.default_rng(0)

    answers = [simulate_answer(question, lambda key, **values: key, 0, rng, 1)["q"] for _ in range(2000)]

    assert fmean(map(float, answers)) == pytest.approx(expected_mean, rel=0.04)


def test_unknown_arm_deletes_nothing(collection):
    study = create_study(make_questionnaire_step(RATING), conditions=CONDITIONS).study
    simulate_participants(study, 1, NO_DROPOUT)

    with pytest.raises(InputError, match=r'unknown arm "c"\. The arms are "a", "b"\.'):
        simulate_participants(study, 1, NO_DROPOUT, replace=True, effects={"c": 1})

    assert Participant.objects.count() == 1


@pytest.mark.parametrize(
    ("effects", "message"),
    [
        (["a"], "must be ARM=SIZE"),
        (["=1"], "must be ARM=SIZE"),
        (["a=big"], "must be ARM=SIZE"),
        (["a=nan"], "from -3 to 3, got nan"),
        (["a=-3.5"], "from -3 to 3, got -3.5"),
        (["a=1", "a=2"], "more than one effect"),
    ],
)
def test_invalid_effect(collection, run_command, effects, message):
    create_study(conditions=CONDITIONS)

    with pytest.raises(InputError, match=message):
        run_command("simulate", "test", "--participants", 1, *(f"--effect={effect}" for effect in effects))


def test_arm_may_contain_equals_sign():
    assert parse_effects(["k=3 + zoom = -0.5"]) == {"k=3 + zoom": -0.5}


@pytest.mark.slow
def test_console_plants_effect(collection):
    create_study(make_questionnaire_step(RATING), conditions=CONDITIONS)
    form_data = {"participants": 8, **NO_DROPOUT.model_dump(), "effects": "a=-3\r\n\r\nb=3"}

    create_console_client().post(SIMULATE_URL, form_data)
    run_queued_jobs()

    means = compute_mean_answer_by_condition()
    assert means["b"] > means["a"] + 2


def test_console_rejects_unknown_arm(collection):
    create_study(conditions=CONDITIONS)
    form_data = {"participants": 8, **NO_DROPOUT.model_dump(), "effects": "<b>=1"}

    response = create_console_client().post(SIMULATE_URL, form_data)

    assert "unknown arm &quot;&lt;b&gt;&quot;" in response.text
    assert not StoredReport.objects.exists()


def test_effect_skips_answers_before_task(collection):
    before = make_questionnaire_step(RATING, id="before")
    after = make_questionnaire_step(RATING, id="after")
    version = create_study(before, QUERY_STEP, after, conditions=CONDITIONS)

    effects_by_step = compute_effects_by_step({"a": 1}, "a", load_study_document(version).conditions["a"])

    assert effects_by_step["before"] == 0
    assert effects_by_step["after"] == 1
