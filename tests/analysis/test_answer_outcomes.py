"""Answers as observations: their tasks and arms, pooling over tasks, and gains."""

from dataclasses import replace

import pytest

from tests.analysis.task_tables import (
    Session,
    Task,
    analyse_sessions,
    get_contrast,
    get_observations,
    list_labels,
    load_results,
    make_block,
    make_steps,
    write_task_tables,
    write_versions,
)

TWO_BLOCKS = [
    *make_steps("entry"),
    make_block("first", "pre1", "query1", "post1"),
    make_block("second", "pre2", "query2", "post2"),
    *make_steps("exit"),
]
TASKS = [Task("index", topic="t", step="query1"), Task("list", topic="u", step="query2")]
FIVE_POINTS = {"kind": "scale", "options": "\n".join("abcde")}


def analyse_answers(directory, answers, tasks=TASKS, **options):
    return analyse_sessions(directory, [Session(tasks, answers)], steps=TWO_BLOCKS, **options)


def list_measures(results, family):
    return [outcome.measure for outcome in results.observations if outcome.family == family]


def test_pooled_answer_has_context_of_its_task(tmp_path):
    # The second block was presented first.
    results = analyse_answers(tmp_path, {"post1.ease": 4, "post2.ease": 2}, TASKS[::-1])

    observations = get_observations(results, "ease")
    assert observations.values.tolist() == [4, 2]
    assert list_labels(observations, "interface") == ["index", "list"]
    assert list_labels(observations, "topic") == ["t", "u"]
    assert list_labels(observations, "block") == ["first", "second"]
    assert observations.positions.tolist() == [2, 1]


def test_answer_and_task_measure_share_task_id(tmp_path):
    results = analyse_answers(tmp_path, {"post1.ease": 4, "post2.ease": 2})
    expected_ids = list_labels(get_observations(results, "finds"), "task")
    assert list_labels(get_observations(results, "ease"), "task") == expected_ids


def test_session_answer_is_not_pooled_with_tasks(tmp_path):
    results = analyse_answers(tmp_path, {"post1.ease": 4, "post2.ease": 2, "exit.ease": 9})
    assert get_observations(results, "ease").values.tolist() == [4, 2]
    assert list_labels(get_observations(results, "exit.ease"), "topic") == [""]


def test_pooled_answer_is_contrasted_once(tmp_path):
    sessions = [Session(TASKS, {"post1.ease": 3 + index % 2, "post2.ease": 2}) for index in range(8)]
    results = analyse_sessions(tmp_path, sessions, steps=TWO_BLOCKS)

    [contrast] = [contrast for contrast in results.contrasts if contrast.name == "ease"]
    assert contrast.label == "index against list"
    assert contrast.by_participant.difference == 1.5
    assert contrast.by_participant.p == 2 / 2**8


def test_gain_is_after_minus_before_in_each_task(tmp_path):
    results = analyse_answers(tmp_path, {"pre1.know": 1, "post1.know": 5, "pre2.know": 3, "post2.know": 2})

    assert get_observations(results, "gain:know").values.tolist() == [4, -1]
    assert get_contrast(results, "gain:know").by_participant.difference == 5
    overall = get_contrast(results, "gain:know", factor="")
    assert overall.mean_a == 3.5
    assert overall.mean_b == 2


def test_gain_spans_session(tmp_path):
    results = analyse_answers(tmp_path, {"entry.know": 1, "exit.know": 4})
    assert get_observations(results, "gain:know").values.tolist() == [3]


def test_session_gain_is_not_pooled_with_task_gains(tmp_path):
    results = analyse_answers(tmp_path, {"entry.know": 0, "pre1.know": 1, "post1.know": 2, "exit.know": 9})
    assert get_observations(results, "gain:know").values.tolist() == [1]


def test_earlier_answer_does_not_replace_skipped_answer(tmp_path):
    answers = {"pre1.know": 1, "post1.know": 5, "pre2.know": 3, "post2.know": ""}
    results = analyse_answers(tmp_path, answers, primary=[{"question": "know", "arms": ["index", "list"]}])
    assert get_observations(results, "know").values.tolist() == [5]


def test_gain_survives_relabelling_of_baseline(tmp_path):
    def describe_question(session, name):
        is_relabelled = session.version == 2 and name == "pre1.know"
        return FIVE_POINTS | ({"options": "\n".join("vwxyz")} if is_relabelled else {})

    sessions = [
        Session(TASKS, {"pre1.know": 1, "post1.know": 2 + version}, version=version) for version in (1, 2)
    ]
    write_task_tables(tmp_path, sessions, describe_question)
    results = load_results(write_versions(tmp_path, {"steps": TWO_BLOCKS}, {"steps": TWO_BLOCKS}))

    assert get_observations(results, "gain:know").values.tolist() == [2, 3]


@pytest.mark.parametrize(
    "change",
    [{"options": "\n".join("abcdefg")}, {"values": "\n".join("01234")}, {"reverse": 1}, {"kind": "number"}],
)
def test_incomparable_variants_are_not_combined(tmp_path, change):
    def describe_question(session, name):
        return FIVE_POINTS | (change if name == "post2.know" else {})

    answers = {"pre1.know": 1, "post1.know": 4, "pre2.know": 1, "post2.know": 2}
    primary = [{"question": "know", "arms": ["index", "list"]}]
    results = analyse_answers(tmp_path, answers, primary=primary, describe_question=describe_question)

    assert get_observations(results, "know").values.tolist() == [4]
    assert get_observations(results, "know:variant2").values.tolist() == [2]
    assert get_observations(results, "gain:know").values.tolist() == [3]
    assert list_measures(results, "gain") == ["gain:know"]
    assert len(results.primary_tests_without_data) == 1


def test_exclusions_do_not_renumber_variants(tmp_path):
    sessions = [
        Session(TASKS, {"exit.ease": 1}, flags="speeding"),
        Session(TASKS, {"exit.ease": 7}, version=2),
    ]
    write_task_tables(tmp_path, sessions, lambda session, name: {"coding": f"version {session.version}"})
    sample = load_results(tmp_path).sample

    results = load_results(tmp_path).run_sensitivity_analysis(replace(sample, exclude_flagged=True))

    assert list_measures(results, "answer") == ["exit.ease:variant2"]


def test_task_with_two_interfaces_gives_answers_no_interface(tmp_path):
    tasks = [Task("index", step="query1"), Task("list", step="query1")]
    results = analyse_answers(tmp_path, {"post1.ease": 4}, tasks)
    assert list_labels(get_observations(results, "post1.ease"), "interface") == [""]
