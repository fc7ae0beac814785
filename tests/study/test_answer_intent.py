"""Stored answers match what the participant meant. See tests/browser for the cases that need JavaScript."""

from tests.support.participant_client import ParticipantClient
from tests.support.studies import (
    QUERY_STEP,
    create_study,
    export_answers,
    get_event_data,
    make_questionnaire_step,
)

NUMBER_QUESTION = {"type": "number", "id": "n"}
CHOICE_QUESTION = {"type": "single_choice", "id": "c", "options": ["a", "b"], "other": True}


def test_numbers_are_parsed_in_study_language(collection):
    questions = [NUMBER_QUESTION | {"id": question_id} for question_id in "xyz"]
    create_study(make_questionnaire_step(*questions), language="de")

    ParticipantClient().submit_step().submit({"q-x": "2.000", "q-y": "0,125", "q-z": "−3"})

    assert export_answers() == {"x": "2000", "y": "0.125", "z": "-3"}


def test_ambiguous_number_is_rejected(collection):
    create_study(make_questionnaire_step(NUMBER_QUESTION), language="de")

    client = ParticipantClient().submit_step().submit({"q-n": "1.125"})

    assert "1125 or 1,125" in client.text
    assert export_answers() == {}


def test_retry_keeps_decimal_answers(collection):
    check = {"type": "yes_no", "id": "ok", "check": "comprehension", "accept": ["yes"]}
    step = make_questionnaire_step(NUMBER_QUESTION, NUMBER_QUESTION | {"id": "tiny"}, check)
    create_study(step, language="de")
    client = ParticipantClient().submit_step().submit({"q-n": "1,125", "q-tiny": "0,00001", "q-ok": "no"})

    client.submit({"q-ok": "yes"})

    assert export_answers() == {"n": "1.125", "tiny": "1e-05", "ok": "yes"}


def test_unselected_other_text_is_only_logged(collection):
    create_study(make_questionnaire_step(CHOICE_QUESTION))

    ParticipantClient().submit_step().submit({"q-c": "b", "q-c.other": "abandoned"})

    assert export_answers() == {"c": "b", "c.other": ""}
    assert get_event_data("answers_not_asked_for") == [{"values": {"c.other": "abandoned"}}]


def test_no_answer_overrides_other_text(collection):
    create_study(make_questionnaire_step(CHOICE_QUESTION))
    client = ParticipantClient().submit_step()
    no_answer_value = client.page.select_one(".no-answer input")["value"]

    client.submit({"q-c": no_answer_value, "q-c.other": "abandoned"})

    assert export_answers() == {"c": "", "c.other": ""}


def test_matrix_marks_only_missing_rows(collection):
    items = [{"id": item_id, "text": item_id} for item_id in "abc"]
    matrix = {"type": "likert_matrix", "id": "m", "items": items, "required": True}
    create_study(make_questionnaire_step(matrix))
    client = ParticipantClient().submit_step()
    assert not client.page.select("[aria-invalid]")

    client.submit({"q-m.a": "1", "q-m.c": "2"})

    assert [row["aria-label"] for row in client.page.select("[aria-invalid]:has(.error)")] == ["b"]


def test_limits_are_shown_before_submission(collection):
    multiple_choice = {"type": "multiple_choice", "options": list("abcd")}
    create_study(
        make_questionnaire_step(
            multiple_choice | {"id": "unlimited"},
            multiple_choice | {"id": "between", "least": 2, "most": 3},
            multiple_choice | {"id": "exact", "least": 2, "most": 2},
            NUMBER_QUESTION | {"most": 7},
        )
    )

    client = ParticipantClient().submit_step()

    assert client.select_texts(".question .hint") == [
        "Please choose from 2 to 3 options.",
        "Please choose exactly 2.",
        "Please give a number that is at most 7.",
    ]


def test_limits_are_formatted_in_study_language(collection):
    slider = {"type": "slider", "id": "s", "most": 12.5}
    create_study(make_questionnaire_step(NUMBER_QUESTION | {"least": 1.125}, slider), language="de")

    client = ParticipantClient().submit_step()

    assert "at least 1,125." in client.text
    assert client.select_texts(".ends span") == ["0", "12,5"]


def test_show_if_ignores_later_question_with_same_id(collection):
    liked = {"type": "yes_no", "id": "liked"}
    why = {"type": "short_text", "id": "why", "show_if": {"question": "liked", "answers": ["no"]}}
    create_study(make_questionnaire_step(liked), make_questionnaire_step(why, liked, id="more"))

    client = ParticipantClient().submit_step().submit({"q-liked": "no"})

    assert client.page.select("#field-why:not([data-shown-by])")


def test_closing_page_omits_document_unmarked_later(collection):
    create_study(QUERY_STEP, {"type": "browse", "id": "browse"})
    client = ParticipantClient().advance_to("browse")
    first_title, second_title = client.select_texts(".listed .title")[:2]
    for position in (1, 2):
        client.submit(action=f"open-{position}").submit(action="mark")
        if client.page.select("[value=back]"):
            client.submit(action="back")

    client.submit({"query": first_title}, "search")
    position = client.select_texts(".listed .title").index(first_title) + 1
    client.submit(action=f"open-{position}").submit(action="unmark").submit()

    titles = [item.find(string=True).strip() for item in client.page.select(".takeaway .titles > li")]
    assert titles == [second_title]
