import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from analysis import Behaviour
from analysis.plan import Primary
from analysis.simulation.design_power import build_design, compute_power, list_term_levels
from analysis.simulation.layout import Layout, ParticipantGroup, PlannedObservation, PlannedTest
from analysis.simulation.pilot import fit_variances
from analysis.simulation.power_options import DEFAULT_PROPORTIONS, Variances, parse_power_options
from analysis.simulation.sample_size import analyse_sample_sizes
from analysis.simulation.sample_size_report import build_table, format_summary
from clusterstudy.common.errors import InputError
from tests.analysis.tables import make_search, write_rows, write_sessions, write_tables
from tests.support.manuals import REPOSITORY_ROOT

FINDS = Primary(measure="finds")
VARIANCES = Variances(topic=0.2, topic_arm=0.3, participant=0.2, participant_arm=0.1, residual=0.2)


def analyse(primary=FINDS, pilot=None, dropout=0, sessions=1, **options):
    options = parse_power_options({"behaviour": Behaviour(dropout=dropout, sessions=sessions), **options})
    [analysis] = analyse_sample_sizes([PlannedTest(primary)], options, pilot)
    return analysis


def compute_t_power(difference, variance, degrees_of_freedom):
    distribution = stats.nct(degrees_of_freedom, difference / variance**0.5)
    critical_value = stats.t.isf(0.025, degrees_of_freedom)
    return distribution.sf(critical_value) + distribution.cdf(-critical_value)


@pytest.mark.parametrize(("design", "expected"), [("one", 34), ("within", 34), ("between", 128)])
def test_medium_effect_matches_cohen(design, expected):
    assert analyse(design=design, effect_size=0.5).needed == expected


def test_dropout_increases_recruitment():
    # A paired test needs 33.4 analysed participants.
    assert analyse(design="within", dropout=0.5).needed == 67


def test_difference_is_standardised_by_sd():
    assert analyse(difference=2, sd=4).needed == 128


def test_proportion_is_in_points():
    assert analyse(Primary(measure="success"), difference=20, sd=40).difference == 0.2


def test_sessions_add_tasks():
    # 1 + 0.5 + 0.25 sessions are completed on average.
    assert analyse(tasks=3, sessions=3, dropout=0.5).layout.task_count == 6


def test_own_topics_average_out_over_tasks():
    # Each group's mean has the variance (0.3 + 0.7 / 4) / 10.
    power = compute_power(Layout.from_design("between", 4), VARIANCES, 0.8, 20, 0.05)
    assert power == pytest.approx(compute_t_power(0.8, 2 * 0.475 / 10, 18))


def test_single_topic_adds_no_variance():
    power = compute_power(Layout.from_design("one", 1, 1), VARIANCES, 0.4, 20, 0.05)
    assert power == pytest.approx(compute_t_power(0.4, 0.5 / 20, 19))


@pytest.mark.parametrize(("kind", "variance"), [("one", 0.5), ("between", 0.6), ("within", 0.6)])
def test_topics_limit_power(kind, variance):
    # One mean varies with topic and topic_arm, and a contrast with topic_arm in each arm.
    # A large topic variance is never estimated as 0, so a contrast has the classical t test.
    variances = VARIANCES if kind == "one" else VARIANCES._replace(topic=50)
    power = compute_power(Layout.from_design(kind, 2, 8), variances, 0.7, 100_000, 0.05)
    assert power == pytest.approx(compute_t_power(0.7, variance / 8, 7), abs=0.005)


def test_balanced_design_matches_anova():
    # 48 participants with one task: each of 6 topic means has the variance 0.5 + 0.5 / 8.
    power = compute_power(Layout.from_design("one", 1, 6), VARIANCES, 0.8, 48, 0.05)
    assert power == pytest.approx(compute_t_power(0.8, 0.5625 / 6, 5), abs=0.01)


def test_three_topics_match_simulated_power():
    # The estimator rejected in 48% of 1,300 normal studies. The noncentral t distribution predicts 62%.
    power = compute_power(Layout.from_design("within", 1, 3), DEFAULT_PROPORTIONS["task"], 1, 48, 0.05)
    assert power == pytest.approx(0.48, abs=0.05)


def test_topics_fixed_to_arms_do_not_cancel():
    schedule = tuple(PlannedObservation(index % 2, 1, f"t{index}") for index in range(8))
    power = compute_power(Layout((ParticipantGroup((schedule,)),)), VARIANCES, 1.2, 100_000, 0.05)
    assert power == pytest.approx(compute_t_power(1.2, 2 * 0.5 / 4, 6), abs=0.005)


def test_fixed_order_loses_power_to_position_covariate():
    counterbalanced = Layout.from_design("within", 2, 12)
    [group] = counterbalanced.groups
    fixed = Layout((group._replace(schedules=group.schedules[:1]),))
    variances = DEFAULT_PROPORTIONS["task"]
    powers = [compute_power(layout, variances, 0.6, 24, 0.05) for layout in (fixed, counterbalanced)]
    assert powers[0] < powers[1] - 0.2


@pytest.mark.parametrize("topic_count", [0, 3])
def test_too_few_participants_have_no_power(topic_count):
    assert compute_power(Layout.from_design("between", 2, topic_count), VARIANCES, 9, 11, 0.05) == 0


def test_min_topics_matches_t_test_over_topics():
    # The topics' differences have the SD sqrt(2 * 0.125) = 0.5, so d = 1 over topics, which needs 10.
    analysis = analyse(topics=6, effect_size=0.5, variance=[("topic", 0.6), ("topic_arm", 0.125)])
    assert analysis.needed is None
    assert analysis.min_topics == 10
    assert "With 6 topics, no sample size" in format_summary(analysis)


def test_needed_is_smallest_sufficient_size():
    analysis = analyse(design="within", topics=12, tasks=2)
    assert analysis.compute_power(analysis.needed - 1) < 0.8 <= analysis.compute_power(analysis.needed)


def test_two_topics_limit_the_finding():
    assert "only for its 2 topics" in format_summary(analyse(design="within", topics=2))


def test_unreachable_target_gives_upper_bound():
    analysis = analyse(topics=6, variance=[("topic", 0.6), ("topic_arm", 0.125)])
    summary = format_summary(analysis)
    assert "power stays below" in summary
    assert "at least 10 topics, which is the limit for a very large sample" in summary


def test_much_smaller_alternative_is_named():
    analysis = analyse(design="within", topics=6)
    assert f"recruit only {analysis.find_participant_count(12)} with 12 topics" in format_summary(analysis)


def test_dominated_alternative_is_omitted():
    analysis = analyse(design="within", topics=6, tests=4)
    assert analysis.find_participant_count(48) >= analysis.find_participant_count(24)
    assert "with 48 topics" not in format_summary(analysis)


def test_similar_alternative_is_omitted():
    assert "Alternatively" not in format_summary(analyse(design="within", topics=24))


def test_decreasing_power_is_explained():
    assert "can fall" in build_table(analyse(design="within", topics=3)).note


def test_increasing_power_has_no_explanation():
    assert "can fall" not in build_table(analyse()).note


def test_summary_gives_power_at_quota():
    summary = format_summary(analyse(design="within", quota=34, dropout=0.5))
    assert "quota of 34 completed participants, power is 81%" in summary


@pytest.mark.parametrize(("difference", "expected"), [(1, "1 document ("), (1.5, "1.5 documents (")])
def test_unit_agrees_with_difference(difference, expected):
    assert expected in format_summary(analyse(difference=difference, sd=2))


def generate_design(layout, participant_count):
    rng = np.random.default_rng(1)
    design = build_design(layout, participant_count, rng).design
    terms = zip(VARIANCES, list_term_levels(design), strict=True)
    effects = [rng.normal(0, variance**0.5, levels.max() + 1)[levels] for variance, levels in terms]
    return replace(design, values=sum(effects))


def test_pilot_recovers_variances():
    design = generate_design(Layout.from_design("within", 4, 150), 300)
    assert fit_variances(design, DEFAULT_PROPORTIONS["task"]) == pytest.approx(VARIANCES, abs=0.08)


def test_confounded_variances_take_default_proportions():
    design = generate_design(Layout.from_design("one", 1), 30)
    defaults = DEFAULT_PROPORTIONS["task"]
    assert fit_variances(design, defaults) == pytest.approx(defaults.scale_to(design.values.var(ddof=1)))


@pytest.fixture
def pilot(tmp_path):
    """Four topics with three participants each. Everybody's top cluster has precision 1 or 0."""
    rankings = [[1, 2]] * 5 + [[2, 1]] * 7
    write_tables(tmp_path, *(make_search("101000", [[1, 3], [4, 5]], D=ranks) for ranks in rankings))
    write_sessions(tmp_path, *[{}] * 12)
    searches = [{"search": n + 1, "session": n + 1, "final": 1, "topic": f"t{n // 3}"} for n in range(12)]
    write_rows(tmp_path / "searches.csv", searches)
    return tmp_path


def test_pilot_gives_design_and_variances(pilot):
    analysis = analyse(Primary(), pilot, difference=10)
    assert analysis.layout == Layout.from_design("one", 1, 4)
    # The mean squares are 3/4 between topics and 1/12 within them.
    assert sum(analysis.variances[:2]) == pytest.approx((3 / 4 - 1 / 12) / 3, rel=1e-4)
    assert sum(analysis.variances[2:]) == pytest.approx(1 / 12, rel=1e-4)


def extract_export(name, directory):
    shutil.unpack_archive(REPOSITORY_ROOT / f"tests/golden/inputs/{name}.zip", directory)
    return directory


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_pilot_of_task_measure(tmp_path):
    analysis = analyse(Primary(measure="seconds_to_find"), extract_export("zamir-1999", tmp_path))
    # Apart from practice, each of 7 participants has 2 find-one tasks in each interface, on 4 topics.
    assert analysis.layout == Layout.from_design("within", 2, 4)
    # The 28 times, of which 2 are censored at 300 s, have the variance 5,691. Fixed effects explain little.
    assert sum(analysis.variances) == pytest.approx(5691, rel=0.05)


def test_pilot_of_answer(tmp_path):
    primary = Primary(question="ask.age", conditions=("a", "b"))
    analysis = analyse(primary, extract_export("crossed", tmp_path))
    conditions = {row["session"]: row["condition"] for row in read_rows(tmp_path / "sessions.csv")}
    answers = [row for row in read_rows(tmp_path / "answers.csv") if row["question"] == "age"]
    groups = [[float(row["value"]) for row in answers if conditions[row["session"]] == arm] for arm in "ab"]
    pooled_variance = sum(len(group) * np.var(group) for group in groups) / (len(answers) - 2)
    assert analysis.layout == Layout.from_design("between", 1)
    assert sum(analysis.variances) == pytest.approx(pooled_variance)


def test_pilot_without_outcome_is_rejected(pilot):
    with pytest.raises(InputError, match="no values of finds"):
        analyse(pilot=pilot)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"difference": 1}, "finds needs sd"),
        ({"difference": 0}, "must not be 0"),
        ({"difference": 1, "effect_size": 1}, "cannot be combined"),
        ({"variance": [("topics", 0.1)]}, "got topics=0.1"),
        ({"variance": [("topic", 0.9)]}, "less than 1, got topic=0.9"),
        ({"sd": float("nan")}, "^sd"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        analyse(**options)


@pytest.mark.parametrize("proportions", DEFAULT_PROPORTIONS.values())
def test_manual_states_default_proportions(proportions):
    row = " | ".join(f"{proportion:.2f}" for proportion in proportions)
    assert row in (REPOSITORY_ROOT / "docs/simulation.md").read_text()
