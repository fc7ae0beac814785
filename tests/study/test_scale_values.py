"""Questions whose values are not 1..n, from the codebook to the report."""

from typing import Literal

import pytest

from analysis import analyse
from analysis.dataset.loader import load_study_data
from analysis.dataset.records import QuestionData
from clusterstudy.common.errors import InputError
from study.export.package import write_temporary_export
from study.export.scope import ExportScope
from study.steps.questionnaire import Questionnaire
from surveys.evaluation import evaluate_answers
from surveys.questions.base import Input, ItemRating, Question
from surveys.questions.ratings import Likert
from tests.analysis.tables import EXAMPLE_SEARCH, write_rows, write_sessions, write_tables
from tests.support.participant_client import ParticipantClient
from tests.support.processes import read_tables
from tests.support.studies import create_study, make_questionnaire_step

pytestmark = pytest.mark.single_database

ZERO_TO_TEN = tuple((str(point), str(point)) for point in range(11))


class ZeroBasedRating(Question):
    type: Literal["zero_based"] = "zero_based"

    def inputs(self, translate):
        return [Input(self.id, "scale", options=ZERO_TO_TEN)]

    def iter_ratings(self, stored_values):
        value = stored_values.get(self.id)
        yield ItemRating(("total",), int(value) if value else None, 11, False)


def count_choices(report):
    return {row["answer"]: row["sessions"] for row in report.table("choices") if row["sessions"]}


def write_answers(directory, answers_by_question, **codebook_fields):
    """Write one session per answer, and a codebook that has no `values` column unless it is given."""
    session_count = len(next(iter(answers_by_question.values())))
    write_tables(directory, *[EXAMPLE_SEARCH] * session_count)
    write_sessions(directory, *[{}] * session_count)
    fields = {"version": 1, "condition": "a", "step": "post", "text": "?", "kind": "scale", **codebook_fields}
    write_rows(directory / "questions.csv", [fields | {"question": name} for name in answers_by_question])
    rows = [
        {"session": session, "step": "post", "question": name, "value": value}
        for name, values in answers_by_question.items()
        for session, value in enumerate(values, 1)
    ]
    write_rows(directory / "answers.csv", rows)
    return directory


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options", "answer", "expected_cell", "expected_label"),
    [
        ("scale", ZERO_TO_TEN, "0", "0", "0"),
        ("scale", ZERO_TO_TEN, "7", "7", "7"),
        ("scale", (("-1", "Worse"), ("0", "Same"), ("+1", "Better")), "+1", "1", "Better"),
        ("scale", (("-1", ""), ("0", "Same"), ("1", "")), "-1", "-1", "-1"),
        ("scale", (("low", "Low"), ("high", "High")), "high", "high", "high"),
        ("menu", (("", "None"), ("de", "German")), "de", "de", "de"),
        ("tick", (("yes", "Yes"),), "yes", "yes", "yes"),
    ],
    ids=["zero", "seven", "signed", "unlabelled", "words", "menu", "tick"],
)
def test_values_reach_report(collection, monkeypatch, kind, options, answer, expected_cell, expected_label):
    monkeypatch.setattr(Likert, "inputs", lambda self, translate: [Input(self.id, kind, options=options)])
    monkeypatch.setattr(Likert, "iter_ratings", Question.iter_ratings)
    study = create_study(make_questionnaire_step({"id": "q", "type": "likert"})).study
    ParticipantClient().submit_step().submit({"q-q": answer})

    with write_temporary_export(ExportScope(study)) as directory:
        [wide_row] = read_tables(directory)["wide"]
        report = analyse(directory)

    assert wide_row["ask_q"] == expected_cell
    assert count_choices(report) == {expected_label: 1}


def test_different_scales_have_separate_wide_columns(collection):
    question = {"id": "q", "type": "semantic_differential", "items": [{"id": "x", "left": "l", "right": "r"}]}
    conditions = [{"id": "a"}, {"id": "b", "set": {"ask.questions.q.points": 5}}]
    study = create_study(make_questionnaire_step(question), conditions=conditions).study
    ParticipantClient().submit_step()

    with write_temporary_export(ExportScope(study)) as directory:
        tables = read_tables(directory)

    assert {"ask_q_x", "ask_q_x_2"} <= tables["wide"][0].keys()
    assert tables["questions"][-1]["values"].split() == ["1", "2", "3", "4", "5"]


@pytest.mark.parametrize(
    ("options", "coding", "expected"),
    [
        ("0\n1\n2", "", (0, 1, 2)),
        ("0\n1\n2", "1 = 0; 2 = 1; 3 = 2", (1, 2, 3)),
        ("Never\n1\nAlways", "An item; 0 = Never; 2 = Always", (0, 1, 2)),
        ("Bad; awful\nA = B", "-1 = Bad; awful; 1 = A = B", (-1, 1)),
        ("\nSame\n", "-1 = ; 0 = Same; 1 = ", (-1, 0, 1)),
        ("1\n2", "x = 2", (1, 2)),
        ("No\nSome\nYes", "", (1, 2, 3)),
        ("No\nSome\nYes", "1 = No; 3 = Yes", (1, 2, 3)),
    ],
)
def test_values_are_inferred_without_column(tmp_path, options, coding, expected):
    write_answers(tmp_path, {"q": [1]}, options=options, coding=coding)

    [question] = load_study_data(tmp_path).questions

    assert question.point_values == expected


def test_zero_is_reported_without_column(tmp_path):
    options = "\n".join(map(str, range(11)))
    write_answers(tmp_path, {"a": [0, 5, 10], "b": [0, 5, 10]}, options=options, scales="total")

    report = analyse(tmp_path)

    assert count_choices(report) == {"0": 1, "5": 1, "10": 1}
    assert report.table("numbers")[0]["mean"] == 5
    assert report.table("reliability")[0]["people"] == 3


def test_repeated_labels_are_counted_separately(tmp_path):
    write_answers(tmp_path, {"q": [0, 1, 1]}, options="Low\nLow\nHigh", values="0\n1\n2")

    assert count_choices(analyse(tmp_path)) == {"0 = Low": 1, "1 = Low": 2}


@pytest.mark.parametrize(
    ("values", "message"), [("0\n1\n2", "must be one of 0, 1, 2"), ("0\n1", "2 values and 3 options")]
)
def test_invalid_values(tmp_path, values, message):
    write_answers(tmp_path, {"q": [3]}, options="a\nb\nc", values=values)

    with pytest.raises(InputError, match=message):
        load_study_data(tmp_path)


def test_shifted_scales_are_not_comparable():
    question = QuestionData("post", "q", kind="scale", options=("a", "b"))

    assert question._replace(values=(0, 1)).comparability_key != question.comparability_key


def test_score_includes_zero():
    questions = [ZeroBasedRating(id=name, text="?") for name in "ab"]

    answers = evaluate_answers(questions, {"a": "0", "b": "4"}, {}, str).answers

    assert answers["score.total"] == "2"


def test_score_coding_has_range_of_items():
    step = Questionnaire.model_construct(questions=(ZeroBasedRating(id="a", text="?"),))

    assert step.meanings(str)["score.total"].coding == "from 0 to 10; a"
