"""The data hash covers every field, and ignores row order, line endings and rounding."""

from dataclasses import dataclass, fields, is_dataclass

import numpy as np
import pytest

from analysis.dataset.fingerprint import compute_data_hash
from analysis.dataset.loader import load_study_data
from analysis.dataset.records import (
    ClusterData,
    InteractionData,
    QuestionData,
    RankingData,
    ResultData,
    SearchData,
    SessionData,
    StudyData,
    TaskData,
    VersionData,
)
from analysis.plan import Plan
from tests.analysis.tables import EXAMPLE_SEARCH, add_column, write_tables

QUESTION = QuestionData("post", "why")
RECORD_TYPES = [
    StudyData,
    SessionData,
    SearchData,
    ResultData,
    ClusterData,
    RankingData,
    TaskData,
    InteractionData,
    QuestionData,
    VersionData,
]


def list_field_names(record_type):
    return [field.name for field in fields(record_type)] if is_dataclass(record_type) else record_type._fields


def change_value(value):
    match value:
        case bool():
            return not value
        case int() | float():
            return value + 1
        case None:
            return 0
        case str():
            return value + "x"
        case list() | tuple():
            return value[:-1] if value else type(value)(["x"])
        case dict():
            return dict(list(value.items())[:-1]) if value else {"x": "x"}
        case Plan():
            return Plan(equivalence_points=5.0001)
        case SessionData():
            return SessionData("other", "other")
        case SearchData():
            return SearchData("other", value.session)
    raise TypeError(value)


def build_study(changed_type=None, changed_field=None):
    """Build a study with a record of every type, and change one field."""

    def build(record_type, *args, **kwargs):
        record = record_type(*args, **kwargs)
        if record_type is not changed_type:
            return record
        values = {name: getattr(record, name) for name in list_field_names(record_type)}
        return record_type(**values | {changed_field: change_value(values[changed_field])})

    question = build(QuestionData, "post", "ease")
    answers = {question: 2.0, QUESTION: "One\nTwo"}
    session = build(SessionData, "1", "1", answers=answers, codes={QUESTION: ["a", "b"]})
    search = build(
        SearchData,
        "1",
        session,
        results={"d1": build(ResultData, 1)},
        clusters={"1": build(ClusterData, {"d1": 0.5, "d2": None})},
        rankings={"D": build(RankingData, {"1": 1})},
    )
    task = build(TaskData, "1", search, "list", "find_one", [build(InteractionData, "start", search)])
    version = build(VersionData, "1", Plan(), {"title": "Test"}, {}, [{"name": "papers"}])
    questions = {question: "Easy?", QUESTION: "Why?"}
    return build(StudyData, [search], [session], True, questions=questions, versions=[version], tasks=[task])


def hash_scores(scores):
    study = build_study()
    study.searches[0].results = {str(rank): ResultData(rank, score) for rank, score in enumerate(scores)}
    return compute_data_hash(study)


def hash_session(**values):
    return compute_data_hash(StudyData([], [SessionData("1", "1", **values)], True))


def test_equal_studies_have_equal_hash():
    assert compute_data_hash(build_study()) == compute_data_hash(build_study())


@pytest.mark.parametrize(
    ("record_type", "name"),
    [(record_type, name) for record_type in RECORD_TYPES for name in list_field_names(record_type)],
)
def test_hash_depends_on_field(record_type, name):
    assert compute_data_hash(build_study(record_type, name)) != compute_data_hash(build_study())


def test_hash_depends_on_new_field():
    @dataclass
    class ExtendedResult(ResultData):
        aspects: frozenset[str] = frozenset()

    hashes = set()
    for aspect in "ab":
        study = build_study()
        study.searches[0].results = {"d1": ExtendedResult(1, aspects=frozenset(aspect))}
        hashes.add(compute_data_hash(study))

    assert len(hashes) == 2


def test_hash_depends_on_known_grade_column(tmp_path):
    write_tables(tmp_path, EXAMPLE_SEARCH)
    hashes = set()
    for grade in (0, 1):
        add_column(tmp_path / "results.csv", "known_grade", lambda row, grade=grade: grade)
        hashes.add(compute_data_hash(load_study_data(tmp_path)))

    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"answers": {QUESTION: 0.0}}, {"answers": {QUESTION: ""}}),
        ({"answers": {QUESTION: 1234567.0}}, {"answers": {QUESTION: 1234568.0}}),
        ({"seconds_by_step": {"a": 100.001}}, {"seconds_by_step": {"a": 100.002}}),
        ({"seconds_by_step": {"a": 1.0, "b": 2.0}}, {"seconds_by_step": {"b": 2.0, "a": 1.0}}),
        ({"answers": {"a": 1.0, "b": "x"}}, {"answers": {"a": "x", "b": 1.0}}),
    ],
    ids=["zero", "large", "millisecond", "step_order", "swapped"],
)
def test_different_sessions(first, second):
    assert hash_session(**first) != hash_session(**second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"answers": {"a": 1.0, "b": "x"}}, {"answers": {"b": "x", "a": 1.0}}),
        ({"answers": {QUESTION: "a\nb"}}, {"answers": {QUESTION: "a\r\nb"}}),
        ({"codes": {QUESTION: ["a", "b"]}}, {"codes": {QUESTION: ["b", "a"]}}),
        ({"codes": {QUESTION: []}}, {}),
    ],
    ids=["row_order", "line_ending", "code_order", "uncoded"],
)
def test_equivalent_sessions(first, second):
    assert hash_session(**first) == hash_session(**second)


@pytest.mark.parametrize("number_format", [".15g", ".9f"])
def test_hash_ignores_spreadsheet_rounding(number_format):
    scores = [*np.random.default_rng(0).uniform(0, 20, 1000).tolist(), 0.1 + 0.0875, 0.3 - 0.2, 2 / 3]

    assert hash_scores([float(format(score, number_format)) for score in scores]) == hash_scores(scores)


def test_hash_depends_on_small_scores():
    assert hash_scores([1.2e-6]) != hash_scores([1.3e-6])
