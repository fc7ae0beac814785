"""The replication package, from the command line and from the console."""

import io
import json
import random
import shlex
import zipfile

import pytest

from analysis import Behaviour
from clusterstudy.common.errors import InputError
from study.export.package import export_study
from study.export.scope import ExportScope
from study.preregistration.planned_tests import list_planned_tests
from study.simulation.runner import simulate_participants
from study.versions.snapshots import load_study_document
from tests.analysis.tables import EXAMPLE_SEARCH, generate_study_searches, make_search, write_tables
from tests.support.participant_client import ParticipantClient
from tests.support.planned_studies import create_planned_study
from tests.support.replication import read_rows, run_script, unpack_package
from tests.support.researchers import create_console_client, fetch_report_page, get_main_text

pytestmark = pytest.mark.single_database


@pytest.fixture
def create_package(run_command, tmp_path):
    def create(directory, *options):
        run_command("analyse", directory, "--package", tmp_path / "package.zip", *options)
        return unpack_package(tmp_path / "package.zip", tmp_path / "a package")

    return create


@pytest.fixture
def export_directory(tmp_path):
    directory = tmp_path / "export"
    directory.mkdir()
    return directory


def get_package_url(console, kind):
    page = fetch_report_page(console, {"kind": kind, "k": 1})
    return page.find("a", string="Download a replication package")["href"]


@pytest.mark.slow
def test_preregistered_tests_are_reproduced(collection, create_package, export_directory):
    version = create_planned_study(collection, quota=16)
    simulate_participants(version.study, 16, Behaviour())
    export_study(ExportScope(version.study, simulated=True), export_directory)

    package = create_package(export_directory, "--k", 1)
    process = run_script(package)

    results = read_rows(package / "expected_results.csv")
    planned_tests = list_planned_tests(load_study_document(version))
    assert process.returncode == 0, process.stdout + process.stderr
    assert "Results reproduced: 8." in process.stdout
    assert process.stdout.startswith("SIMULATED DATA")
    assert {row["data"] for row in read_rows(package / "observations.csv")} == {"simulated"}
    assert sorted((row["measure"], row["arm_a"], row["formula"], row["margin"]) for row in results) == sorted(
        (
            test.outcome.measure,
            test.arms[0] if test.arms else "after" * test.primary.gain,
            test.estimate.formula,
            str(test.margin or ""),
        )
        for test in planned_tests
    )


@pytest.mark.slow
def test_main_results_without_plan_are_reproduced(create_package, export_directory):
    rng = random.Random(1)
    searches = [
        make_search(relevant, clusters, D=rng.sample(range(1, 6), 5), E=rng.sample(range(1, 6), 5))
        for relevant, clusters, _ in generate_study_searches(skilled=False)[:24]
    ]

    process = run_script(create_package(write_tables(export_directory, *searches)))

    assert process.returncode == 0, process.stdout + process.stderr
    # top_vs_list and excluded_vs_list in two representations, and top_vs_top.
    assert "Results reproduced: 5." in process.stdout
    assert process.stdout.count("NOT RECOMPUTED") == 5


def test_readme_command_repeats_analysis(create_package, export_directory, run_command, monkeypatch):
    write_tables(export_directory, EXAMPLE_SEARCH)
    options = ["--k", 3, "--seed", 7, "--max-relevant", 90]
    [expected_report] = run_command("analyse", export_directory, *options, "--json")
    package = create_package(export_directory, *options)
    [command] = [
        line for line in (package / "README.md").read_text().splitlines() if "clusterstudy analyse" in line
    ]
    monkeypatch.chdir(package)

    [report] = run_command(*shlex.split(command)[1:-2], "--json")

    assert report == expected_report


def test_recruiter_ids_are_omitted(study, create_package, export_directory):
    simulate_participants(study.study, 1, Behaviour())
    export_study(ExportScope(study.study, recruiter_ids=True, simulated=True), export_directory)
    (export_directory / "payments.csv").write_text("recruiter_id\n")

    data_directory = create_package(export_directory) / "data"

    omitted_names = {path.name for path in export_directory.iterdir()} - {
        path.name for path in data_directory.iterdir()
    }
    resources = json.loads((data_directory / "datapackage.json").read_text())["resources"]
    assert omitted_names == {"recruiter_ids.csv", "payments.csv"}
    assert all((data_directory / resource["path"]).exists() for resource in resources)


@pytest.mark.parametrize(
    ("name", "message"), [("existing.zip", "already exists"), ("package.tar", "ends in .zip")]
)
def test_invalid_package_path_is_rejected(run_command, write_file, tmp_path, name, message):
    write_file("", "existing.zip")

    with pytest.raises(InputError, match=message):
        run_command("analyse", tmp_path, "--package", tmp_path / name)


def test_report_without_result_leaves_no_file(create_package, export_directory, tmp_path):
    write_tables(export_directory, EXAMPLE_SEARCH)

    with pytest.raises(InputError, match="needs a primary or main result"):
        create_package(export_directory, "--max-relevant", 0)

    assert list(tmp_path.iterdir()) == [export_directory]


@pytest.mark.slow
def test_console_download_is_marked_and_audited(study):
    simulate_participants(study.study, 1, Behaviour())
    console = create_console_client()

    response = console.get(get_package_url(console, "simulated"))

    package = zipfile.ZipFile(io.BytesIO(response.getvalue()))
    assert response.filename == "test-simulated-replication.zip"
    assert "These participants are simulated." in package.read("README.md").decode()
    assert "data/version-1.yaml" in package.namelist()
    assert study.study.audit.filter(action="exported replication.zip").count() == 1


@pytest.mark.slow
def test_outdated_report_has_no_package(study):
    console = create_console_client()
    url = get_package_url(console, "real")
    ParticipantClient().submit_step()

    text = get_main_text(console.get(url, follow=True))

    assert "would not match this report" in text
    assert "Download a replication package" not in text
