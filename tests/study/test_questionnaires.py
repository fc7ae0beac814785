"""Questionnaires: checks, conditional questions, shuffling and translation."""

import re

from study.definition.messages import DEFAULT_MESSAGES
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import parse_html
from tests.support.studies import (
    INSTRUCTIONS_STEP,
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    create_study,
    export_answers,
    export_tables,
    get_event_data,
    make_questionnaire_step,
)

COMPREHENSION_CHECK = {"type": "yes_no", "id": "got_it", "check": "comprehension", "accept": ["yes"]}
ATTENTION_CHECK = {"type": "likert", "id": "look", "check": "attention", "accept": ["1"]}
UNTRANSLATED_SELECTOR = (
    ".titles, .terms li, .document-title, .citation, .abstract > p, q, .review li > span, kbd"
)
TEXT_ATTRIBUTES = {"aria-label", "title", "placeholder", "data-saved", "data-retrying"}


def extract_latin_words(page):
    """Return the Latin-script words of `page`, after clearing documents, queries and key names from it."""
    for element in page.select(UNTRANSLATED_SELECTOR):
        element.clear()
    texts = [page.get_text(" ")]
    for element in page.select("*"):
        texts += [value for name, value in element.attrs.items() if name in TEXT_ATTRIBUTES]
    return set(re.findall("[A-Za-z]+", " ".join(texts)))


def test_comprehension_retry_shows_instructions(collection):
    create_study(
        INSTRUCTIONS_STEP | {"text": "Read **this**."},
        make_questionnaire_step(COMPREHENSION_CHECK, {"type": "short_text", "id": "note"}),
    )

    client = ParticipantClient().advance_to("ask").submit({"q-got_it": "no", "q-note": "Kept"}).reload()

    assert "have another try" in client.text
    assert "Read this" in client.text

    client.submit({"q-got_it": "yes"})

    assert client.step_id == "done"
    assert export_answers() == {"got_it": "yes", "note": "Kept"}
    logged_values = [event["value"] for event in get_event_data("answer") if event["question"] == "got_it"]
    assert logged_values == ["no", "yes"]
    [session] = export_tables()["sessions"]
    assert session["status"] == "completed"
    assert session["flags"] == "comprehension: ask.got_it"


def test_second_comprehension_failure_ends_session(collection):
    create_study(INSTRUCTIONS_STEP, make_questionnaire_step(COMPREHENSION_CHECK))

    client = ParticipantClient().advance_to("ask").submit({"q-got_it": "no"}).submit()

    assert "cannot continue" in client.text
    [session] = export_tables()["sessions"]
    assert session["status"] == "failed_check"
    assert session["flags"] == "comprehension: ask.got_it"


def test_attention_failures_end_session_at_limit(collection):
    create_study(
        make_questionnaire_step(ATTENTION_CHECK),
        make_questionnaire_step(ATTENTION_CHECK, id="again"),
        attention_failures=2,
    )

    for second_answer in ("1", "2"):
        ParticipantClient().advance_to("ask").submit({"q-look": "5"}).submit({"q-look": second_answer})

    sessions = export_tables()["sessions"]
    assert [row["status"] for row in sessions] == ["completed", "failed_check"]
    assert [row["flags"].count("attention") for row in sessions] == [1, 2]


def test_straight_lining_is_flagged(collection):
    items = [{"id": item_id, "text": item_id} for item_id in "abcd"]
    create_study(make_questionnaire_step({"type": "likert_matrix", "id": "m", "items": items}))

    for last_answer in ("3", "4"):
        answers = {"q-m.a": "3", "q-m.b": "3", "q-m.c": "3", "q-m.d": last_answer}
        ParticipantClient().advance_to("ask").submit(answers)

    assert [row["flags"] for row in export_tables()["sessions"]] == ["straight-lining: ask.m", ""]


def test_show_if_reads_answer_from_earlier_page(collection):
    conditional_question = {
        "type": "short_text",
        "id": "why",
        "required": True,
        "show_if": {"question": "liked", "answers": ["no"]},
    }
    create_study(
        make_questionnaire_step({"type": "yes_no", "id": "liked"}),
        make_questionnaire_step(conditional_question, {"type": "number", "id": "age"}, id="more"),
    )

    yes_client = ParticipantClient().advance_to("ask").submit({"q-liked": "yes"})
    no_client = ParticipantClient().advance_to("ask").submit({"q-liked": "no"})

    assert len(yes_client.select_texts("legend")) == 1
    assert len(no_client.select_texts("legend")) == 2


def test_shuffled_option_order_is_persisted(collection):
    options = list("abcdefghij")
    question = {"type": "single_choice", "id": "c", "options": options, "shuffle": True}
    create_study(make_questionnaire_step(question))

    client = ParticipantClient().advance_to("ask")

    displayed_options = client.select_texts(".option")
    assert displayed_options != options
    assert client.reload().select_texts(".option") == displayed_options
    assert get_event_data("step_shown")[-1]["orders"]["c"] == displayed_options


def test_formula_escaping_skips_negative_numbers(collection):
    create_study(make_questionnaire_step({"type": "number", "id": "n"}, {"type": "short_text", "id": "t"}))

    ParticipantClient().advance_to("ask").submit({"q-n": "-2.5", "q-t": "-2.5"})

    assert export_answers() == {"n": "-2.5", "t": "'-2.5"}
    [wide_row] = export_tables()["wide"]
    assert wide_row["ask_n"] == "-2.5"
    assert wide_row["ask_t"] == "'-2.5"


def test_pages_are_fully_translatable_to_arabic(collection):
    choice_question = {"type": "single_choice", "id": "c", "options": ["١", "٢"], "other": True}
    create_study(
        INSTRUCTIONS_STEP,
        QUERY_STEP | {"suggestions": ["١"]},
        RANK_STEP,
        JUDGE_STEP | {"layout": "one_at_a_time"},
        QUERY_STEP | {"id": "q2"},
        JUDGE_STEP | {"id": "j2"},
        RANK_STEP | {"id": "rank2"},
        make_questionnaire_step(COMPREHENSION_CHECK, choice_question, show_clusters_at="c"),
        language="ar",
        sessions=2,
        wording=dict.fromkeys(DEFAULT_MESSAGES, "نص"),
        recruitment={"completed": {"code": "1", "address": "https://example.org"}},
    )

    # Empty submissions render the validation errors.
    client = ParticipantClient().submit()
    client.advance_to("query").submit().submit({"query": "zeppelin"})
    client.advance_to("rank").submit()
    client.advance_to("judge").submit()
    client.advance_to("j2").submit().submit(action="save")
    client.advance_to("ask").submit().submit({"q-got_it": "no"}).submit({"q-got_it": "yes"})
    client.open(client.url + "withdraw/").submit(action="erase")

    latin_words = set()
    for response in client.responses:
        page = parse_html(response)
        assert page.html["lang"] == "ar"
        assert page.html["dir"] == "rtl"
        latin_words |= extract_latin_words(page)
    title_words = {
        "Test",
        "consent",
        "pause",
        "query",
        "rank",
        "judge",
        "q",
        "j",
        "ask",
        "got",
        "it",
        "c",
        "done",
    }
    # The consent labels are settings of the step, not keys of `wording`.
    consent_labels = "I have read this and agree to take part do not want"
    assert latin_words - title_words == set(consent_labels.split())
