"""Exports contain only the requested kind of session, no secrets, and unaltered answers."""

import io
import json
import zipfile

import ir_measures
import pytest
from python_calamine import CalamineWorkbook

from analysis import analyse
from analysis.dataset.loader import load_study_data
from clusterstudy.common.errors import InputError
from study.counterbalancing import DesignCell
from study.definition.yaml_loader import YamlSource
from study.participation.preview import start_preview
from study.services.studies import load_study
from tests.support.participant_client import ParticipantClient
from tests.support.processes import read_tables
from tests.support.researchers import create_api_client, create_console_client, parse_html
from tests.support.studies import (
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    create_study,
    export_answers,
    make_questionnaire_step,
)

EXPORT_URL = "/console/studies/test/export/"


def download_file(filename, query_string=""):
    return create_api_client().get(f"/api/v1/studies/test/export/{filename}{query_string}").getvalue()


def read_archive(query_string=""):
    archive = zipfile.ZipFile(io.BytesIO(download_file("all.zip", query_string)))
    return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.fixture
def mixed_study(collection, run_command):
    create_study(
        make_questionnaire_step({"type": "short_text", "id": "x"}),
        QUERY_STEP | {"suggestions": ["library"]},
        JUDGE_STEP,
    )
    ParticipantClient().submit_step().submit({"q-x": "REAL"}).advance_to("done")
    run_command("simulate", "test", "--participants", 1, "--dropout", 0)


def test_every_download_follows_simulated_checkbox(mixed_study):
    console = create_console_client()
    page = parse_html(console.get(EXPORT_URL))
    form = page.select_one("form:has([name=simulated])")
    assert not page.select(f"main a[href^='{EXPORT_URL}']:not([aria-current])")
    download_urls = [button.get("formaction", form["action"]) for button in form.select("button")]
    assert f"{EXPORT_URL}answers.csv" in download_urls
    for url in download_urls:
        response = console.get(url, {"simulated": "on"})
        assert "simulated" in response["Content-Disposition"]
        assert b"REAL" not in response.getvalue()


def test_simulated_files_are_labelled_in_content(mixed_study):
    files = read_archive("?simulated=true")
    assert "simulated" in files["SIMULATED.txt"]
    assert {qrel.iteration for qrel in ir_measures.read_trec_qrels(files["qrels.txt"])} == {"simulated"}
    assert {line.split()[-1] for line in files["run.txt"].splitlines()} == {"test-simulated"}
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(download_file("workbook.xlsx", "?simulated=true")))
    assert workbook.sheet_names[0] == "SIMULATED"
    assert "SIMULATED.txt" not in read_archive()


def test_simulated_export_does_not_replace_real_one(mixed_study, run_command, tmp_path):
    run_command("export", "test", tmp_path)
    with pytest.raises(InputError, match="simulated participants"):
        run_command("export", "test", tmp_path, "--simulated")
    assert "REAL" in (tmp_path / "answers.csv").read_text()


def test_trec_files_omit_previews(collection):
    version = create_study(QUERY_STEP, JUDGE_STEP)
    preview = start_preview(version, DesignCell("default", 0, 0), "", "")
    ParticipantClient().open(f"/p/{preview.token}/").advance_to("done")
    files = read_archive("?previews=true")
    assert len(files["judgements.csv"].splitlines()) == 25
    assert files["qrels.txt"] == ""
    assert files["run.txt"] == ""


@pytest.mark.parametrize(
    "yaml_with_secrets",
    [
        """
recruitment:
  through: sona
  completed: {address: "https://example.org/credit.aspx?credit_token=SECRET1&survey_code="}
""",
        """
# The code is SECRET1.
contact: Your code will be SECRET1.
recruitment: {through: prolific, completed: {code: SECRET1}, declined: {code: SECRET2}}
conditions:
  - {id: a, set: {recruitment.completed.code: SECRET3}}
  - {id: b, set: {recruitment.completed: {code: SECRET4}, done.text: "Type SECRET4 there."}}
""",
    ],
)
def test_export_has_no_code_or_credit_token(collection, yaml_with_secrets):
    steps = "steps: [{type: consent, id: consent, title: Consent}, {type: done, id: done, title: Done}]"
    source = f"slug: test\ntitle: Test\ncollection: corpus\n{steps}{yaml_with_secrets}"
    load_study(YamlSource(source, "study.yaml"))
    files = read_archive()
    assert [name for name, content in files.items() if "SECRET" in content] == []
    assert YamlSource(files["version-1.yaml"], "").data["title"] == "Test"
    [version] = json.loads(files["datapackage.json"])["clusterstudy"]["versions"]
    assert version["conditions"][""]["recruitment"]["through"] in ("sona", "prolific")


@pytest.mark.parametrize("has_blank_answer", [False, True])
def test_typed_na_is_analysed_as_text(collection, run_command, tmp_path, has_blank_answer):
    create_study(
        make_questionnaire_step({"type": "short_text", "id": "x"}), QUERY_STEP, RANK_STEP, JUDGE_STEP
    )
    participant = ParticipantClient().submit_step().submit({"q-x": "NA"}).advance_to("rank")
    participant.submit({"rank-1": "1", "comment-1": "NA"}).advance_to("done")
    run_command("export", "test", tmp_path)
    if (
        has_blank_answer
    ):  # An empty cell shows that NA is not the missing-value marker, even in a rewritten file.
        ParticipantClient().submit_step().submit().advance_to("done")
        run_command("export", "test", tmp_path)
        (tmp_path / "answers.csv").write_text((tmp_path / "answers.csv").read_text())
    analyse(tmp_path).write_files(tmp_path / "report")
    tables = read_tables(tmp_path / "report")
    assert [row["answer"] for row in tables["free_text"]] == ["NA"]
    assert load_study_data(tmp_path).searches[0].rankings["D"].comments == {"1": "NA"}


@pytest.mark.parametrize("options", [["-2", "0", "2"], ["−2", "0", "+2", "No opinion"]])
def test_numeric_options_are_exported_as_numbers(collection, run_command, tmp_path, options):
    questions = [{"type": "single_choice", "id": name, "options": options} for name in ("low", "high")]
    create_study(make_questionnaire_step(*questions))
    ParticipantClient().submit_step().submit({"q-low": options[0], "q-high": options[2]})
    assert export_answers() == {"low": "-2", "high": "2"}
    run_command("export", "test", tmp_path)
    [session] = load_study_data(tmp_path).sessions
    loaded_answers = {question.id: value for question, value in session.answers.items()}
    assert loaded_answers["low"] == options[0]
    assert loaded_answers["high"] == options[2]


@pytest.mark.parametrize(
    ("options", "expected"), [(["007", "7"], "007"), (["+44", "+1"], "'+44"), (["+44", "Elsewhere"], "'+44")]
)
def test_label_option_is_exported_as_text(collection, options, expected):
    create_study(make_questionnaire_step({"type": "single_choice", "id": "c", "options": options}))
    ParticipantClient().submit_step().submit({"q-c": options[0]})
    assert export_answers() == {"c": expected}


def test_typed_na_survives_conversion_of_line_endings(collection, run_command, tmp_path):
    create_study(make_questionnaire_step({"type": "short_text", "id": "x"}))
    ParticipantClient().submit_step().submit({"q-x": "NA"})
    run_command("export", "test", tmp_path)
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n"))
    assert "NA" in load_study_data(tmp_path).sessions[0].answers.values()


def test_secrets_quoted_in_pages_are_redacted(collection):
    completion = {"code": "48151623", "address": "https://panel.example/finish?id={id}&key=SECRET"}
    question = {"type": "yes_no", "id": "y", "text": "Did you note 48151623?"}
    contact = (
        "Code _48151623_, [back](https://panel.example/finish?id=0&key=SECRET), https://uni.example/privacy"
    )
    create_study(
        make_questionnaire_step(question),
        contact=contact,
        recruitment={"completed": completion, "declined": {"address": "https://uni.example/"}},
    )
    content = "".join(read_archive().values())
    assert "48151623" not in content
    assert "SECRET" not in content
    assert "https://uni.example/privacy" in content


def test_wide_table_has_byte_order_mark(collection):
    create_study()
    assert download_file("wide.csv").startswith(b"\xef\xbb\xbfsession,")


def test_long_emoji_cell_is_truncated_with_marker(collection):
    create_study(make_questionnaire_step({"type": "long_text", "id": "t"}))
    ParticipantClient().submit_step().submit({"q-t": "🦉" * 17_000})
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(download_file("workbook.xlsx")))
    cell = workbook.get_sheet_by_name("answers", load_merged_cells=False).to_python()[-1][3]
    assert cell.endswith("🦉 [cut: the CSV has it all]")
    assert len(cell.encode("utf-16-le")) // 2 <= 32_767  # Excel's limit, in UTF-16 code units.
