import os
from importlib.util import find_spec
from pathlib import Path
from platform import python_version

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.support.faults")
pytest_plugins = ["tests.support.fixtures", "tests.support.services", "tests.support.templates"]

_SLOW_FIXTURES = {"browser", "opensearch_url", "searx", "server", "test_data"}


def pytest_addoption(parser):
    parser.addoption(
        "--postgresql", action="store_true", help="run on DATABASE_URL, or skip if it is not set"
    )
    parser.addoption("--update-golden", action="store_true", help="rewrite the files in tests/golden/outputs")
    parser.addoption("--psycopg3", action="store_true", help="fail unless Django uses psycopg 3")


def pytest_configure(config):
    if config.getoption("--psycopg3") and not find_spec("psycopg"):
        raise pytest.UsageError("--psycopg3 was given, but psycopg is not importable")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    other_database = "sqlite" if config.getoption("--postgresql") else "postgresql"
    items[:] = [item for item in items if not item.get_closest_marker(other_database)]
    for item in items:
        if {"db", "transactional_db"} & set(item.fixturenames) or item.get_closest_marker("postgresql"):
            item.add_marker(pytest.mark.database)
        if _SLOW_FIXTURES.intersection(item.fixturenames) or item.get_closest_marker("semantic"):
            item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    if item.get_closest_marker("semantic") and not find_spec("onnxruntime"):
        pytest.skip(f"semantic: onnxruntime needs Python 3.14, and is not installed on {python_version()}")


@pytest.fixture(scope="session", autouse=True)
def _require_postgresql_url(pytestconfig):
    if pytestconfig.getoption("--postgresql") and not os.environ.get("DATABASE_URL"):
        pytest.skip("PostgreSQL: DATABASE_URL is not set")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped tests fail when CI is set. {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Disable the xdist suffix of pytest-django: tests.settings already names a database per process."""


@pytest.fixture(scope="session")
def test_data():
    directory = os.environ.get("CLUSTERSTUDY_TEST_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip(f"CLUSTERSTUDY_TEST_DATA must be the public test data directory, got {directory!r}")
    return Path(directory).resolve()
