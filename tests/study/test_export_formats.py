import io
import zipfile

import ir_measures
import pytest
from python_calamine import CalamineWorkbook

from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_api_client
from tests.support.studies import JUDGE_STEP, QUERY_STEP, create_study, export_tables, make_questionnaire_step


def download_file(filename):
    return create_api_client().get(f"/api/v1/studies/test/export/{filename}").getvalue()


@pytest.mark.parametrize(
    "answer", ['=HYPERLINK("x")\n"two" 🦉', "<r>&</r>", "{=1}", "http://example.org", "007"]
)
def test_answer_is_verbatim_in_workbook_and_api(collection, run_command, tmp_path, answer):
    create_study(make_questionnaire_step({"type": "long_text", "id": "t"}, {"type": "number", "id": "n"}))
    ParticipantClient().submit_step().submit({"q-t": answer, "q-n": "-3"})
    path = tmp_path / "out.xlsx"

    run_command("export", "test", path)

    workbook = CalamineWorkbook.from_path(path)
    sheets = {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in workbook.sheet_names
    }
    assert [row[3] for row in sheets["answers"][-2:]] == [answer, -3]
    assert sheets["wide"][1][-2:] == [answer, -3]
    assert ["answers", "value"] in [row[:2] for row in sheets["codebook"]]

    with zipfile.ZipFile(path) as archive:
        xml = b"".join(map(archive.read, archive.namelist()))
    assert b"<f>" not in xml  # <f> is the formula element.
    assert b"<f " not in xml

    session = create_api_client().get("/api/v1/studies/test/sessions/1/").json()
    assert session["answers"][-2]["value"] == answer


def test_wide_table_spans_versions(collection):
    question = {"type": "multiple_choice", "id": "m", "options": ["x", "y"]}
    create_study(make_questionnaire_step(question), QUERY_STEP, JUDGE_STEP)
    ParticipantClient().submit_step().submit({"q-m.2": "1"}).advance_to("done")
    ParticipantClient().submit_step()
    create_study(make_questionnaire_step({"type": "short_text", "id": "m_2"}))
    ParticipantClient().submit_step().submit({"q-m_2": "Later"})

    rows = export_tables()["wide"]

    columns = ("query_query", "query_judged", "query_relevant", "ask_m_1", "ask_m_2", "ask_m_2_2")
    assert [[row[column] for column in columns] for row in rows] == [
        ["library", "24", "8", "0", "1", ""],
        ["", "", "", "", "", ""],
        ["", "", "", "", "", "Later"],
    ]


def test_archive_contains_every_version(collection):
    create_study(QUERY_STEP, JUDGE_STEP)
    second_version = create_study(QUERY_STEP, JUDGE_STEP, sessions=2)

    archive = zipfile.ZipFile(io.BytesIO(download_file("all.zip")))

    assert {"version-1.yaml", "datapackage.json", "wide.csv", "questions.csv"} < set(archive.namelist())
    assert archive.read("version-2.yaml").decode() == second_version.source


def test_trec_files_reproduce_list_precision(collection):
    create_study(QUERY_STEP, JUDGE_STEP)
    ParticipantClient().advance_to("done")
    create_study(QUERY_STEP, JUDGE_STEP, sessions=2)  # The session now belongs to an earlier version.
    expected = sum(row["relevant"] == "1" for row in export_tables()["judgements"][:10]) / 10

    archive = zipfile.ZipFile(io.BytesIO(download_file("all.zip")))

    qrels = ir_measures.read_trec_qrels(archive.read("qrels.txt").decode())
    run = ir_measures.read_trec_run(archive.read("run.txt").decode())
    measure = ir_measures.P @ 10
    assert ir_measures.calc_aggregate([measure], qrels, run)[measure] == pytest.approx(expected)


def test_overridden_option_gets_separate_column(collection):
    create_study(
        make_questionnaire_step({"type": "multiple_choice", "id": "m", "options": ["Cat", "Dog"]}),
        conditions=[{"id": "a"}, {"id": "b", "set": {"ask.questions.m.options": ["Dog", "Cat"]}}],
    )
    for _ in range(2):
        ParticipantClient().submit_step().submit({"q-m.1": "1"})

    rows = export_tables()["wide"]
    codebook_lines = download_file("questions.csv").decode().splitlines()

    assert {row["condition"]: row["ask_m_1"] for row in rows} == {"a": "1", "b": ""}
    assert {row["condition"]: row["ask_m_1_2"] for row in rows} == {"a": "", "b": "1"}
    assert "1,a,ask,m.1,m,Cat,tick,,,0,3," in codebook_lines
    assert "1,b,ask,m.1,m,Dog,tick,,,0,3," in codebook_lines


def test_trec_files_omit_practice_and_excluded_data(collection):
    practice_steps = [
        QUERY_STEP | {"id": "practice", "practice": True},
        JUDGE_STEP | {"id": "judge_practice"},
    ]
    create_study(*practice_steps, QUERY_STEP, JUDGE_STEP)
    for _ in range(2):
        ParticipantClient().advance_to("done")

    create_api_client().patch("/api/v1/studies/test/sessions/1/", {"reason": "Pilot"}, "application/json")

    last_search_id = export_tables()["searches"][-1]["search"]
    for filename in ("qrels.txt", "run.txt"):
        lines = download_file(filename).decode().splitlines()
        assert [line.split()[0] for line in lines] == [last_search_id] * 24
