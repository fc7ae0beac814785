from collections import Counter

import pytest
from pydantic import TypeAdapter, ValidationError

from surveys.evaluation import evaluate_answers, get_ordered_inputs
from surveys.questions import AnyQuestion


def translate(key, **values):
    return key


def make_question(kind, question_id="q", **settings):
    return TypeAdapter(AnyQuestion).validate_python(
        {"type": kind, "id": question_id, "text": "?", **settings}
    )


OPTIONS = ["a", "b", "c"]
NUMBER = make_question("number", least=-5, most=2000)
SINGLE = make_question("single_choice", options=OPTIONS, other=True)
MULTIPLE = make_question("multiple_choice", options=OPTIONS, other=True, most=2)
RANKING = make_question("ranking", options=OPTIONS)
DIFFERENTIAL = make_question(
    "semantic_differential",
    required=True,
    items=[{"id": item_id, "left": "l", "right": "r"} for item_id in "xy"],
)


@pytest.mark.parametrize(
    ("question", "form_data", "expected"),
    [
        (NUMBER, {"q": " -1,5 "}, {"q": "-1.5"}),
        (NUMBER, {"q": "١٢"}, {"q": "12"}),
        (make_question("slider"), {}, {"q": ""}),
        (SINGLE, {"q": "b"}, {"q": "b", "q.other": ""}),
        (SINGLE, {"q.other": "d"}, {"q": "other", "q.other": "d"}),
        (MULTIPLE, {"q.2": "1"}, {"q.1": "0", "q.2": "1", "q.3": "0", "q.other": ""}),
        (MULTIPLE, {}, {"q.1": "", "q.2": "", "q.3": "", "q.other": ""}),
        (RANKING, {"q.1": "2", "q.2": "3", "q.3": "1"}, {"q.1": "2", "q.2": "3", "q.3": "1"}),
        (DIFFERENTIAL, {"q.x": "7", "q.y": "1"}, {"q.x": "7", "q.y": "1"}),
    ],
)
def test_stored_values(question, form_data, expected):
    evaluation = evaluate_answers([question], form_data, {}, translate)
    assert evaluation.validation_errors == {}
    assert evaluation.answers == expected


@pytest.mark.parametrize(
    ("question", "form_data", "message_key"),
    [
        (NUMBER, {"q": "1,500"}, "number_ambiguous"),
        (NUMBER, {"q": "nan"}, "number_invalid"),
        (NUMBER, {"q": "-6"}, "number_too_small"),
        (make_question("slider"), {"q": "101"}, "number_too_large"),
        (make_question("slider"), {"q": "1.5"}, "whole_number_invalid"),
        (SINGLE, {"q": "z"}, "option_unknown"),
        (SINGLE, {"q": "other"}, "other_missing"),
        (MULTIPLE, {"q.1": "1", "q.2": "1", "q.other": "d"}, "choose_between"),
        (RANKING, {"q.1": "1", "q.2": "1", "q.3": "2"}, "ranks_invalid"),
        (RANKING, {"q.1": "1"}, "ranks_invalid"),
        (DIFFERENTIAL, {"q.x": "1"}, "row_missing"),
        (DIFFERENTIAL, {"q.x": "8", "q.y": "1"}, "option_unknown"),
        (make_question("yes_no", check="screening", accept=["yes"]), {}, "answer_missing"),
    ],
)
def test_validation_errors(question, form_data, message_key):
    assert evaluate_answers([question], form_data, {}, translate).validation_errors == {"q": message_key}


def test_scale_scores():
    items = [
        {"id": "a", "text": "a", "scales": ["all", "ease"]},
        {"id": "b", "text": "b", "scales": ["all", "ease"], "reverse": True},
        {"id": "c", "text": "c", "scales": ["fun"]},
    ]
    questions = [
        make_question("likert_matrix", items=items),
        make_question("likert", "r", scales=["all"], reverse=True),
    ]
    answers = evaluate_answers(questions, {"q.a": "4", "q.b": "1", "r": "3"}, {}, translate).answers
    # b counts as 6 - 1 = 5 and r as 3, so ease is (4 + 5) / 2 and all is (4 + 5 + 3) / 3.
    assert answers["q.b"] == "1"
    assert answers["score.ease"] == "4.5"
    assert answers["score.all"] == "4"
    assert answers["score.fun"] == ""


CONDITIONAL_QUESTIONS = [
    make_question("multiple_choice", options=OPTIONS),
    make_question("yes_no", "r", required=True, show_if={"question": "q", "answers": ["b"]}),
    make_question("short_text", "s", show_if={"question": "r", "answers": ["yes"]}),
]


def test_applicable_question_is_required():
    evaluation = evaluate_answers(CONDITIONAL_QUESTIONS, {"q.2": "1"}, {}, translate)
    assert evaluation.validation_errors == {"r": "answer_missing"}


def test_inapplicable_answers_are_stored_separately():
    evaluation = evaluate_answers(
        CONDITIONAL_QUESTIONS, {"q.1": "1", "r": "yes", "s": "typed"}, {}, translate
    )
    assert set(evaluation.answers) == {"q.1", "q.2", "q.3"}
    assert evaluation.inapplicable_answers == {"r": "yes", "s": "typed"}


@pytest.mark.parametrize(
    ("question", "passing", "failing"),
    [
        (make_question("number", check="screening", accept_from=18), {"q": "18"}, {"q": "17.9"}),
        (make_question("likert", check="attention", accept=["2"]), {"q": "2"}, {"q": "3"}),
        (
            make_question("multiple_choice", options=OPTIONS, check="screening", accept=["a", "b"]),
            {"q.1": "1", "q.3": "1"},
            {"q.3": "1"},
        ),
        (
            make_question("multiple_choice", options=OPTIONS, check="comprehension", accept=["a", "b"]),
            {"q.1": "1", "q.2": "1"},
            {"q.1": "1"},
        ),
    ],
)
def test_checks(question, passing, failing):
    assert evaluate_answers([question], passing, {}, translate).failed_checks == {}
    assert evaluate_answers([question], failing, {}, translate).failed_checks == {question.check: ["q"]}


def list_option_orders():
    """Return the initials of the shuffled options for each of 600 seeds."""
    question = make_question("single_choice", options=OPTIONS, other=True, shuffle=True)
    return [
        "".join(value[0] for value, _ in get_ordered_inputs(question, str(seed), translate)[0].options)
        for seed in range(600)
    ]


def test_shuffle_is_deterministic():
    assert list_option_orders() == list_option_orders()


def test_shuffle_keeps_other_last():
    assert {order[-1] for order in list_option_orders()} == {"o"}


def test_shuffle_is_uniform():
    # Each of the 6 permutations is expected 100 times.
    counts = Counter(list_option_orders()).values()
    assert min(counts) > 70
    assert max(counts) < 130


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("single_choice", {"options": OPTIONS, "check": "attention"}, 'check is "attention".*accept'),
        ("single_choice", {"options": OPTIONS, "accept": ["a"]}, "accept requires check"),
        ("single_choice", {"options": OPTIONS, "check": "attention", "accept": ["z"]}, 'accept has "z"'),
        ("single_choice", {"options": ["a", "a"]}, 'options.*"a"'),
        ("single_choice", {"options": ["a", ""]}, "option 2"),
        ("single_choice", {"options": ["a", "other"], "other": True}, 'options.*"other"'),
        ("multiple_choice", {"options": OPTIONS, "least": 4}, r"least \(4\).*\(3\)"),
        ("number", {"least": 5, "most": 3}, r"least \(5\).*most \(3\)"),
    ],
)
def test_rejects_invalid_settings(kind, settings, message):
    with pytest.raises(ValidationError, match=message):
        make_question(kind, **settings)


def test_scale_with_inapplicable_item_has_no_score():
    questions = [
        make_question("likert", scales=["s"]),
        make_question("likert", "r", scales=["s"], show_if={"question": "q", "answers": ["1"]}),
    ]
    assert evaluate_answers(questions, {"q": "5", "r": "5"}, {}, translate).answers == {
        "q": "5",
        "score.s": "",
    }
