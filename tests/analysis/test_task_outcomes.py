"""Task outcomes: censoring, the marked set, attrition, and the caveats of pooled data."""

from dataclasses import replace
from math import log2

import pytest

from tests.analysis.task_tables import (
    Session,
    Task,
    analyse_sessions,
    get_contrast,
    get_observations,
    list_labels,
    load_results,
    make_steps,
    make_task,
    write_task_tables,
    write_versions,
)


def make_risky_sessions(goal, **fields):
    """With "risky", 3 of 7 succeed, after 10 s on average. With "safe", all do, after 30 s."""
    tasks = [Task("risky", [1], first_mark_seconds=seconds) for seconds in (9, 10, 11)]
    tasks += [Task("risky", [20], seconds=seconds) for seconds in (20, 40, 60, 150)]
    tasks += [Task("safe", [1], first_mark_seconds=seconds) for seconds in range(27, 34)]
    return [Session([task._replace(goal=goal, **fields)]) for task in tasks]


def make_leaver_sessions(**fields):
    """Six complete each interface, with 4.5 finds. Six more find nothing with "list", and have `fields`."""
    sessions = [
        Session([make_task(interface, 4 + index % 2)])
        for interface in ("index", "list")
        for index in range(6)
    ]
    return sessions + [Session([make_task("list", 0)], **fields)] * 6


def run_sensitivity_analysis(results, **options):
    return results.run_sensitivity_analysis(replace(results.sample, **options))


@pytest.mark.parametrize(
    ("goal", "measure"), [("find_one", "seconds_to_find"), ("find_many", "seconds_to_first")]
)
@pytest.mark.parametrize(("limit_seconds", "censoring_seconds"), [(180, 180), ("", 150)])
def test_failed_tasks_are_censored(tmp_path, goal, measure, limit_seconds, censoring_seconds):
    results = analyse_sessions(tmp_path, make_risky_sessions(goal, limit_seconds=limit_seconds))

    contrast = get_contrast(results, measure)
    assert contrast.mean_a == pytest.approx((30 + 4 * censoring_seconds) / 7)
    assert contrast.mean_b == 30
    assert contrast.participants_a == 7
    assert contrast.by_participant.censored == 4


def test_only_times_are_censored(tmp_path):
    results = analyse_sessions(tmp_path, make_risky_sessions("find_many"))
    assert get_contrast(results, "finds").by_participant.censored == 0


@pytest.mark.parametrize(
    ("measure", "blind", "careful"),
    [("finds", 10, 4.5), ("false_marks", 10, 0), ("precision", 0.5, 1), ("recall", 1, 0.45)],
)
def test_blind_marking_is_penalised(tmp_path, measure, blind, careful):
    sessions = [Session([make_task("blind", 20), make_task("careful", 4 + index % 2)]) for index in range(6)]

    contrast = get_contrast(analyse_sessions(tmp_path, sessions), measure)

    assert contrast.mean_a == pytest.approx(blind)
    assert contrast.mean_b == pytest.approx(careful)


def test_ndcg_uses_grades_in_marking_order(tmp_path):
    results = analyse_sessions(tmp_path, [Session([Task("list", [2, 1, 4], grades=[1, 0, 1, 3])])])
    expected = (0 + 1 / log2(3) + 3 / 2) / (3 + 1 / log2(3) + 1 / 2)
    assert get_observations(results, "ndcg").values.tolist() == pytest.approx([expected])


def test_recall_pools_relevant_documents_of_topic(tmp_path):
    tasks = [
        Task("list", [1], grades=[1]),
        Task("list", [], grades=[1, 1, 1, 1]),
        Task("list", [1], topic="u"),
    ]
    results = analyse_sessions(tmp_path, [Session([task]) for task in tasks])
    assert get_observations(results, "recall").values.tolist() == [1 / 4, 0, 1 / 10]


def test_precision_needs_a_mark(tmp_path):
    results = analyse_sessions(tmp_path, [Session([Task("list", [1, 20]), Task("list", [])])])
    assert get_observations(results, "precision").values.tolist() == [0.5]


def test_leavers_finished_tasks_count(tmp_path):
    contrast = get_contrast(analyse_sessions(tmp_path, make_leaver_sessions(status="active")), "finds")
    assert contrast.participants_b == 12
    assert contrast.by_participant.difference == 4.5 - 2.25


def test_completers_only_omits_leavers(tmp_path):
    results = analyse_sessions(tmp_path, make_leaver_sessions(status="active"))
    completers = run_sensitivity_analysis(results, completers_only=True)
    assert get_contrast(completers, "finds").by_participant.difference == 0


@pytest.mark.parametrize(
    "fields", [{"status": "screened_out"}, {"status": "failed_check"}, {"excluded": "bot"}]
)
def test_screened_out_and_excluded_do_not_count(tmp_path, fields):
    assert (
        get_contrast(analyse_sessions(tmp_path, make_leaver_sessions(**fields)), "finds").participants_b == 6
    )


def test_unfinished_task_does_not_count(tmp_path):
    session = Session([make_task("list", 3), make_task("list", 1, ending="")], status="active")
    assert get_observations(analyse_sessions(tmp_path, [session]), "finds").values.tolist() == [3]


@pytest.mark.parametrize(
    ("fields", "options"),
    [({"status": "active"}, {"completers_only": True}), ({"flags": "speeding"}, {"exclude_flagged": True})],
)
def test_sensitivity_analysis_keeps_relevance(tmp_path, fields, options):
    # Without qrels, d2 is relevant by two votes. One is that of the omitted session.
    def make_session(find_count, **session_fields):
        tasks = [make_task("index", find_count, grades=["", ""]), make_task("list", 1, grades=["", ""])]
        return Session(tasks, **session_fields)

    sessions = [make_session(2, **fields), make_session(2), *[make_session(1)] * 5]
    results = run_sensitivity_analysis(analyse_sessions(tmp_path, sessions), **options)

    assert get_contrast(results, "finds").by_participant.difference == pytest.approx(1 / 6)


def test_positions_follow_order_of_tasks(tmp_path):
    tasks = [make_task("index", 1), make_task("list", 2)]
    observations = get_observations(
        analyse_sessions(tmp_path, [Session(tasks), Session(tasks[::-1])]), "finds"
    )
    assert list_labels(observations, "interface") == ["index", "list", "list", "index"]
    assert observations.positions.tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("change", "expected_versions"),
    [({"steps": make_steps("query")}, ("1", "2")), ({"title": "Renamed", "quota": 9}, ())],
)
def test_versions_are_reported_if_settings_differ(tmp_path, change, expected_versions):
    tasks = [make_task("index", 1), make_task("list", 2)]
    write_task_tables(tmp_path, [Session(tasks, version=1), Session(tasks, version=2)])
    results = load_results(write_versions(tmp_path, {}, change))
    assert get_contrast(results, "finds").by_participant.pooled_versions == expected_versions


def test_partial_lists_are_counted_in_their_arms(tmp_path):
    tasks = [make_task("a", 1, problems="1 of 2 shards failed"), make_task("b", 1), make_task("c", 1)]
    results = analyse_sessions(tmp_path, [Session(tasks)] * 2)

    counts = {
        contrast.label: contrast.by_participant.partial_searches
        for contrast in results.contrasts
        if contrast.name == "finds"
    }
    assert counts == {"a against b": 2, "a against c": 2, "b against c": 0}


def make_limited_tasks(interface, limit_seconds):
    """One finds a document after 10 s, one after 90% of the limit, and four find none."""
    tasks = [Task(interface, [1], first_mark_seconds=seconds) for seconds in (10, 0.9 * limit_seconds)]
    return [task._replace(limit_seconds=limit_seconds) for task in [*tasks, *[Task(interface)] * 4]]


def test_unequal_limits_are_truncated(tmp_path):
    tasks = make_limited_tasks("long", 600) + make_limited_tasks("short", 100)

    results = analyse_sessions(tmp_path, [Session([task]) for task in tasks])

    observations = get_observations(results, "seconds_to_first")
    assert observations.values.tolist() == [10, *[100] * 5, 10, 90, *[100] * 4]
    assert observations.is_censored.tolist() == [False, *[True] * 5, False, False, *[True] * 4]


def test_unequal_limits_of_versions_are_truncated(tmp_path):
    sessions = [
        Session([task], version=version)
        for version, limit_seconds in ((1, 600), (2, 100))
        for task in make_limited_tasks("a", limit_seconds) + make_limited_tasks("b", limit_seconds)
    ]
    assert get_observations(analyse_sessions(tmp_path, sessions), "seconds_to_first").values.max() == 100


def test_limits_common_to_arms_are_kept(tmp_path):
    tasks = [task for arm in "ab" for limit in (100, 600) for task in make_limited_tasks(arm, limit)]
    results = analyse_sessions(tmp_path, [Session([task]) for task in tasks])
    assert get_observations(results, "seconds_to_first").values.max() == 600


def test_sensitivity_analysis_keeps_horizon(tmp_path):
    sessions = [Session([task]) for arm in "ab" for task in make_limited_tasks(arm, 600)]
    sessions.append(Session([Task("a", limit_seconds=100)], status="active"))
    completers = run_sensitivity_analysis(analyse_sessions(tmp_path, sessions), completers_only=True)
    assert get_observations(completers, "seconds_to_first").values.max() == 100
