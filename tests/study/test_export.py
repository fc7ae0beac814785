import json
import threading
from contextlib import closing

import frictionless
import pytest
from django.db import connection

from clusterstudy.common.errors import InputError
from study.export import package
from study.models import Participant
from tests.support.participant_client import ParticipantClient
from tests.support.processes import read_tables
from tests.support.studies import create_kural_study, export_tables

pytestmark = pytest.mark.driver

LEADING_COLUMNS_BY_TABLE = {
    "sessions": "session participant version condition status started_at ended_at",
    "searches": "search session query final",
    "results": "search document rank",
    "members": "search cluster document",
    "rankings": "search representation cluster rank",
    "judgements": "search document relevant",
    "answers": "session step question value",
    "events": "session sequence time type data",
}


def test_export_is_valid_data_package_without_tokens(study, run_command, tmp_path):
    ParticipantClient().advance_to("done")
    ParticipantClient().advance_to("query").submit({"query": "nothing"}).submit_step().submit({"rank-2": "1"})

    run_command("export", "test", tmp_path)

    report = frictionless.validate(str(tmp_path / "datapackage.json"))
    assert report.valid, report.flatten(["type", "note"])

    tables = read_tables(tmp_path)
    for name, columns in LEADING_COLUMNS_BY_TABLE.items():
        expected = columns.split()
        assert list(tables[name][0])[: len(expected)] == expected
    assert tables["sessions"][0]["ended_at"].endswith("+00:00")
    assert {type(json.loads(row["data"])) for row in tables["events"]} == {dict}

    content = "".join(path.read_text() for path in tmp_path.iterdir())
    for participant in Participant.objects.all():
        assert participant.token not in content
        assert participant.entry_nonce not in content


def test_export_excludes_other_studies(study):
    create_kural_study(slug="other")
    ParticipantClient().advance_to("judge").submit_step()
    assert not any(export_tables("other").values())


def test_export_replaces_previous_export(study, run_command, tmp_path):
    output_directory = tmp_path / "export"
    run_command("export", "test", output_directory)
    ParticipantClient().submit_step()

    run_command("export", "test", output_directory)

    assert len(read_tables(output_directory)["sessions"]) == 1


def test_export_does_not_overwrite_unrelated_file(study, run_command, tmp_path):
    path = tmp_path / "results.csv"
    path.write_text("unrelated")

    with pytest.raises(InputError, match=r"results\.csv exists"):
        run_command("export", "test", tmp_path)

    assert path.read_text() == "unrelated"


def test_export_reads_snapshot_without_blocking(transactional_db, study, monkeypatch):
    write_csv = package.write_csv
    reached_steps = []

    def enrol_participant():
        with closing(connection):
            reached_steps.append(ParticipantClient().submit_step().step)

    def write_csv_then_enrol(*arguments):
        write_csv(*arguments)
        thread = threading.Thread(target=enrol_participant)
        thread.start()
        thread.join()

    monkeypatch.setattr(package, "write_csv", write_csv_then_enrol)

    tables = export_tables()

    assert not any(tables.values())
    assert reached_steps == ["instructions"] * 17  # One enrolment per table.
