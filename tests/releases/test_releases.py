"""Databases and exports of every release open without loss. Never regenerate a release's fixture files."""

import gzip
import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest
import requests
import yaml
from bs4 import BeautifulSoup
from django.core.management import call_command
from packaging.version import Version

from analysis import analyse
from study.definition.yaml_loader import YamlSource
from tests.analysis.tables import add_column
from tests.releases.create_fixture import (
    EXPORTED_STUDY_SLUGS,
    collect_study_setting_names,
    count_rows_by_table,
    export_study,
)
from tests.support.faults import RetryingParticipant
from tests.support.installations import (
    POSTGRESQL_URL,
    ApiClient,
    ServerProcess,
    create_temporary_installation,
)
from tests.support.manuals import REPOSITORY_ROOT
from tests.support.processes import read_tables, wait_until

FIXTURE_DIRECTORIES = sorted(Path(__file__).parent.glob("*/postgresql" if POSTGRESQL_URL else "*/sqlite"))
RENAMED_TABLES = {
    "study_attempt": "study_ratelimithit",
    "study_screen": "study_pagesnapshot",
    "study_task": "study_browsetask",
    "study_verdict": "study_adjudication",
    "study_view": "study_resultview",
}
# Comparison fields that do not depend on a random seed.
DETERMINISTIC_KEYS = (
    "name",
    "n",
    "mean_a",
    "mean_b",
    "wins",
    "ties",
    "losses",
    "wilcoxon_p",
    "sign_p",
    "chance_difference",
)
PRINT_REPORT_BODY = "from study.models import StoredReport; print(StoredReport.objects.get().body)"
parametrize_releases = pytest.mark.parametrize(
    "fixture_directory", FIXTURE_DIRECTORIES, ids=lambda path: path.parent.name
)


def assert_same_tables(old_directory, new_directory):
    old_tables = read_tables(old_directory)
    new_tables = read_tables(new_directory)
    assert old_tables["judgements"]
    for name, old_rows in old_tables.items():
        for old_row, new_row in zip(old_rows, new_tables[name], strict=True):
            # A later release may add columns.
            assert {column: new_row[column] for column in old_row} == old_row, name


def assert_same_auxiliary_files(old_directory, new_directory):
    old_files = {path.name: path.read_text() for path in old_directory.iterdir()}
    new_files = {path.name: path.read_text() for path in new_directory.iterdir()}
    # The two documented differences from 1.0.0: simulated TREC files are marked, and codes are removed.
    assert new_files["qrels.txt"].replace(" simulated ", " 0 ") == old_files["qrels.txt"]
    assert new_files["run.txt"].replace("-simulated\n", "\n") == old_files["run.txt"]
    if "code: DONE" in old_files["version-1.yaml"]:
        expected_document = YamlSource(old_files["version-1.yaml"].replace("code: DONE", "code: ''"), "").data
        assert YamlSource(new_files["version-1.yaml"], "").data == expected_document
    else:
        assert new_files["version-1.yaml"] == old_files["version-1.yaml"]
    old_package = json.loads(old_files["datapackage.json"].replace('"code": "DONE"', '"code": ""'))
    new_package = json.loads(new_files["datapackage.json"])
    assert new_package["clusterstudy"]["versions"] == old_package["clusterstudy"]["versions"]


def fetch_replay_stylesheet(server, installation):
    """Fetch the stylesheet of the first page snapshot in the replay of session 1."""
    client = requests.Session()
    client.trust_env = False
    client.get(installation.run("sign_in_link", "admin", "--port", server.port).strip())
    url = f"{server.url}/console/studies/test/sessions/1/"
    for selector, attribute in (("iframe", "src"), ("link[rel=stylesheet]", "href")):
        page = BeautifulSoup(client.get(url).text, "html.parser")
        url = server.url + page.select_one(selector)[attribute]
    return client.get(url)


def assert_server_resumes_studies(installation, facts):
    with ServerProcess(installation, 1) as server:
        returning_participant = RetryingParticipant("unfinished", server.port, [], 0)
        returning_participant.url = facts["address"]
        assert len(returning_participant.run_session().judgements) == 12
        assert len(RetryingParticipant("new", server.port, [], 0).run_session().judgements) == 12
        api = ApiClient(server.url, facts["token"])
        for slug in facts["studies"]:
            assert api.get(f"studies/{slug}/draft/").json()["problems"] == []
            assert b"data-step" in api.request("GET", f"{server.url}/s/{slug}/").data
        wait_until(lambda: "Findings" in installation.run_python(PRINT_REPORT_BODY))
        assert fetch_replay_stylesheet(server, installation).status_code == 200


@pytest.mark.database
@pytest.mark.driver
@pytest.mark.slow
@parametrize_releases
def test_released_database_upgrades(fixture_directory, tmp_path):
    facts = json.loads((fixture_directory / "facts.json").read_text())
    expected_counts = {RENAMED_TABLES.get(table, table): count for table, count in facts["rows"].items()}
    del expected_counts["study_jobworker"]  # A backup may omit worker heartbeats.
    backup_path = tmp_path / "backup"
    backup_path.write_bytes(gzip.decompress((fixture_directory / "backup.gz").read_bytes()))

    with create_temporary_installation() as installation:
        installation.restore_backup(backup_path)
        installation.run("migrate")

        assert expected_counts.items() <= count_rows_by_table(installation).items()
        assert set(facts["settings"]) <= collect_study_setting_names(installation)
        for slug in EXPORTED_STUDY_SLUGS:
            old_directory = tmp_path / "old" / slug
            new_directory = tmp_path / "new" / slug
            shutil.unpack_archive(fixture_directory / f"{slug}.zip", old_directory)
            export_study(installation, slug, new_directory)
            assert_same_tables(old_directory, new_directory)
            assert_same_auxiliary_files(old_directory, new_directory)
        assert_server_resumes_studies(installation, facts)
        simulation_output = installation.run("simulate", "everything", "--participants", 2, "--dropout", 0)
        assert "completed 2." in simulation_output
        results = json.loads(installation.run("search", "fixed", "library", "--json"))
        assert len(results["documents"]) == 3


@parametrize_releases
@pytest.mark.parametrize("is_independent", [False, True], ids=["thesis_tests", "independent_searches"])
def test_released_export_gives_same_comparisons(fixture_directory, tmp_path, is_independent):
    shutil.unpack_archive(fixture_directory / "kural-1999.zip", tmp_path)
    if is_independent:
        # All participants typed one query. With a query each, the same searches are independent.
        add_column(tmp_path / "searches.csv", "query", lambda row: f"query {row['search']}")
    expected_comparisons = json.loads((fixture_directory / "facts.json").read_text())["comparisons"]

    comparisons = analyse(tmp_path, thesis_tests=not is_independent).to_json()["comparisons"]

    assert len(expected_comparisons) == 16
    for actual, expected in zip(comparisons, expected_comparisons, strict=True):
        for key in DETERMINISTIC_KEYS:
            assert actual[key] == pytest.approx(expected[key]), f"{expected['name']}: {key}"


def test_migrations_match_models(db):
    call_command("makemigrations", "--check", "--dry-run")


def test_release_metadata_is_complete():
    release = version("clusterstudy")
    fixture_releases = [path.parent.name for path in FIXTURE_DIRECTORIES]
    changelog = (REPOSITORY_ROOT / "CHANGELOG.md").read_text()
    if Version(release).is_devrelease:
        assert "## Unreleased" in changelog
        release = max(fixture_releases, key=Version)
    assert release in fixture_releases
    assert (Path(__file__).parent / release / "manual").is_dir()
    assert yaml.safe_load((REPOSITORY_ROOT / "CITATION.cff").read_text())["version"] == release
    assert f"## {release} (" in changelog
