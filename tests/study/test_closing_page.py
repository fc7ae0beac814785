"""The closing page: downloads and further sessions."""

import csv
import io
from operator import itemgetter

import rispy

from tests.support.participant_client import ParticipantClient
from tests.support.studies import (
    LIST_LAYOUT_REPLACEMENT,
    SHORT_LIST_REPLACEMENT,
    create_kural_study,
    export_tables,
    get_event_data,
)


def test_downloads_contain_relevant_documents(study):
    client = ParticipantClient().advance_to("done")
    tables = export_tables()
    relevant_ids = {row["document"] for row in tables["judgements"] if row["relevant"] == "1"}
    get_citation = itemgetter("title", "year", "source")
    expected = sorted(get_citation(row) for row in tables["results"] if row["document"] in relevant_ids)
    assert len(expected) == 8

    ris_text, csv_text = (
        client.client.get(link["href"]).content.decode("utf-8-sig")
        for link in client.page.select("a[download]")
    )

    assert ris_text.startswith("TY  - JOUR")
    assert sorted(map(itemgetter("title", "year", "secondary_title"), rispy.loads(ris_text))) == expected
    assert sorted(map(get_citation, csv.DictReader(io.StringIO(csv_text)))) == expected
    assert [event["format"] for event in get_event_data("download")] == ["ris", "csv"]


def test_participant_can_repeat_up_to_session_limit(collection):
    create_kural_study(SHORT_LIST_REPLACEMENT, LIST_LAYOUT_REPLACEMENT, ("sessions: 3", "sessions: 2"))

    client = ParticipantClient().advance_to("done").submit(action="again")

    assert client.step_id == "pre"
    assert client.advance_to("rank_clusters").step_id == "rank_e"
    assert len(client.advance_to("done").select_texts(".takeaway")) == 2
    assert "another search" not in client.text

    client.post(client.build_form_data(action="again"))

    sessions = export_tables()["sessions"]
    assert [row["session"] for row in sessions] == ["1", "2"]
    assert [row["participant"] for row in sessions] == ["1", "1"]
    assert [row["round"] for row in sessions] == ["1", "2"]
    assert [row["status"] for row in sessions] == ["completed", "completed"]
