"""Escaping of untrusted text in HTML pages and CSV files."""

from dataclasses import replace

import pytest

from clusterstudy.common.csv_output import unescape_formula
from search.text import TextSettings
from study.collections.importer import import_collection
from tests.support.corpus import generate_corpus
from tests.support.participant_client import ParticipantClient
from tests.support.studies import SHORT_LIST_REPLACEMENT, create_kural_study, export_tables, get_event_data

MARKUP = '"></textarea><script>alert(1)</script><marquee>{{ 7|add:7 }}'


def add_markup(document):
    return replace(
        document,
        title=f"={MARKUP} {document.title}",
        abstract=MARKUP + document.abstract,
        authors=[MARKUP],
        source=MARKUP,
    )


def test_markup_is_escaped_in_every_step(db):
    import_collection("corpus", [add_markup(document) for document in generate_corpus()], TextSettings())
    create_kural_study(SHORT_LIST_REPLACEMENT, ("There are no right", MARKUP + " [x](javascript:alert(1))"))

    participant = ParticipantClient().advance_to("pre").submit({"q-searched_before": MARKUP})
    assert participant.build_form_data()["q-searched_before"] == MARKUP

    participant.advance_to("query").submit({"query": MARKUP + " library"})
    assert MARKUP in participant.text

    participant.advance_to("done")
    for response in participant.responses:
        assert b"<marquee" not in response.content
        assert b"<script>" not in response.content
        assert b'href="javascript' not in response.content

    # Titles start with "=", which a spreadsheet would evaluate as a formula.
    csv_lines = participant.client.get(participant.url + "relevant-1.csv").content.decode().splitlines()
    assert csv_lines[1].startswith("\"'=")
    assert export_tables()["results"][0]["title"].startswith("'=")


@pytest.mark.parametrize(
    ("answer", "expected_cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-5", "'-5"),
        ("@x", "'@x"),
        ("'tis", "''tis"),
        ("\tx", "'\tx"),
        (' a, "b"\n\nc 🦉 ', ' a, "b"\n\nc 🦉 '),
    ],
)
def test_export_escapes_formulas_reversibly(study, answer, expected_cell):
    ParticipantClient().advance_to("pre").submit({"q-need": answer.replace("\n", "\r\n")})

    [cell] = [row["value"] for row in export_tables()["answers"] if row["question"] == "need"]

    assert cell == expected_cell
    assert unescape_formula(cell) == answer
    assert {"question": "need", "value": answer} in get_event_data("answer")


def test_overlong_answer_is_rejected_but_stays_in_form(study):
    answer = "x" * 20_001

    participant = ParticipantClient().advance_to("pre").submit({"q-need": answer})

    assert "the limit is 20,000" in participant.text
    assert participant.build_form_data()["q-need"] == answer
