"""The console: sign-in, the study list and the report page."""

import io
import zipfile

import pytest
from django.contrib.auth.models import User
from django.test import Client

from analysis.measure_names import KURAL_MEASURES
from study.services.accounts import create_sign_in_path
from tests.support.participant_client import ParticipantClient
from tests.support.processes import read_tables
from tests.support.researchers import create_console_client, fetch_report_page
from tests.support.studies import create_kural_study

SIGN_IN_URL = "/console/sign-in/"
EXPORT_URL = "/console/studies/test/export/"


@pytest.fixture
def console(db):
    return create_console_client()


def get_representation_rows(page, measure_name):
    """Return the cell texts of the Rep-D and Rep-E rows in a measure's search-level table."""
    return [
        [cell.text for cell in row.select("td")]
        for row in page.select(f"#{measure_name}_by_search + div tbody tr")
        if row.td.text.startswith("Rep")
    ]


def compute_top_cluster_precisions(tables, representation, k):
    """Compute both sides of top_vs_list for the first search, without the analysis package.

    Return the precision of the `k` top-ranked clusters, and that of as many results from the top of the list.
    """
    search_id = tables["searches"][0]["search"]

    def get_rows(table_name):
        return [row for row in tables[table_name] if row["search"] == search_id]

    top_cluster_ids = {
        row["cluster"]
        for row in get_rows("rankings")
        if row["representation"] == representation and int(row["rank"]) <= k
    }
    cluster_documents = {row["document"] for row in get_rows("members") if row["cluster"] in top_cluster_ids}
    size = len(cluster_documents)
    list_documents = {row["document"] for row in get_rows("results") if int(row["rank"]) <= size}
    relevant_documents = {row["document"] for row in get_rows("judgements") if row["relevant"] == "1"}
    return len(cluster_documents & relevant_documents) / size, len(list_documents & relevant_documents) / size


@pytest.mark.parametrize(
    "path", ["", "studies/test/", "studies/test/export/all.zip", "studies/test/export/answers.csv"]
)
def test_anonymous_user_is_redirected_to_sign_in(study, client, path):
    assert client.get(f"/console/{path}")["Location"].startswith(SIGN_IN_URL)


def test_sign_in_link_is_single_use(db):
    path = create_sign_in_path("researcher")
    invalid_path = path[:-2] + "x/"

    assert Client().get(invalid_path).status_code == 403
    assert Client().get(path, follow=True).request["PATH_INFO"] == "/console/"
    assert Client().get(path).status_code == 403


def test_sign_in_link_sets_no_password(db):
    Client().get(create_sign_in_path("researcher"))

    assert not User.objects.get().has_usable_password()


def test_sign_in_with_password(db, client):
    User.objects.create_user("researcher", password="a long passphrase")

    response = client.post(SIGN_IN_URL, {"username": "researcher", "password": "no"})
    assert b"correct username and password" in response.content

    client.post(SIGN_IN_URL, {"username": "researcher", "password": "a long passphrase"})
    assert client.get("/console/").status_code == 200


@pytest.mark.slow
def test_report_page_matches_analysis_of_export(study, console, run_command, tmp_path):
    assert "no searches to analyse yet" in fetch_report_page(console).text
    ParticipantClient().advance_to("done")
    ParticipantClient().advance_to("judge")

    page = fetch_report_page(console)
    zipfile.ZipFile(io.BytesIO(console.get(EXPORT_URL + "all.zip").getvalue())).extractall(tmp_path)

    assert "Analysed 1 of 2 searches, from 1 participant. Left out: incomplete judgements: 1." in page.text
    assert console.get(EXPORT_URL + "answers.csv").getvalue() == (tmp_path / "answers.csv").read_bytes()

    # The page agrees with precisions that are computed directly from the exported rows.
    tables = read_tables(tmp_path)
    expected_cells = {}
    for representation in ("D", "E"):
        for k in (1, 2):
            precisions = compute_top_cluster_precisions(tables, representation, k)
            expected_cells[f"Rep-{representation}", str(k)] = [f"{value:.1%}" for value in precisions]
    top_vs_list_rows = get_representation_rows(page, "top_vs_list")
    assert {(row[0], row[1]): row[3:5] for row in top_vs_list_rows} == expected_cells

    # The page agrees with the JSON output and the text output of the analyse command.
    rows = [row for name in KURAL_MEASURES for row in get_representation_rows(page, name)]
    assert len(rows) == 16  # 4 measures, 2 representations, 2 levels of k
    [report] = run_command("analyse", tmp_path, "--json")
    assert [row[3] for row in rows] == [f"{comparison['mean_a']:.1%}" for comparison in report["comparisons"]]
    assert report["data_hash"] in page.text
    output_rows = [line.split() for line in run_command("analyse", tmp_path).splitlines()]
    for row in rows:
        assert row[:8] + row[9:] in output_rows


def test_home_page_lists_every_study(study, console):
    create_kural_study(slug="other")

    assert console.get("/console/").content.count(b"/analysis/") == 2


def test_unknown_study_returns_404(console):
    assert console.get("/console/studies/absent/").status_code == 404
