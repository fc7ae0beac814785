"""The clusterstudy command, run as a subprocess with an empty home directory."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.manuals import REPOSITORY_ROOT
from tests.support.processes import build_home_environment, find_free_port, run_cli

pytestmark = pytest.mark.slow


def test_pipeline_needs_no_setup(tmp_path, write_file):
    environment = build_home_environment(tmp_path / "home")
    path = write_file('{"id": "1", "title": "Café"}')

    import_result = run_cli("import_collection", "c", path, "--json", environment=environment)
    search_result = run_cli("search", "c", "cafe", "--json", environment=environment)
    cluster_result = run_cli("cluster", "-", "--json", environment=environment, stdin=search_result.stdout)

    assert json.loads(import_result.stdout)["documents"] == 1
    assert import_result.stderr == ""
    assert json.loads(cluster_result.stdout)["unclustered"] == ["1"]


@pytest.mark.parametrize(
    ("arguments", "environment", "pattern"),
    [
        (["import_collection", "c", "absent.jsonl", "--json"], {}, "absent.jsonl cannot be read"),
        (["search", "c", "x"], {"DATABASE_URL": "mysql://x"}, "DATABASE_URL.*postgresql://"),
        (
            ["migrate"],
            {"DATABASE_URL": f"postgresql://127.0.0.1:{find_free_port()}/x"},
            "The database reported an error",
        ),
        (["serve", "--port", "99999"], {}, "--port.*65535.*99999"),
    ],
)
def test_error_is_reported_without_traceback(tmp_path, arguments, environment, pattern):
    result = run_cli(*arguments, environment=build_home_environment(tmp_path) | environment)
    assert result.returncode != 0
    assert result.stdout == ""
    assert re.search(pattern, result.stderr)
    assert "Traceback" not in result.stderr


def get_wsgi_state(home):
    """Import the WSGI application in a subprocess, and return its settings and loaded modules."""
    script = (
        "import json, sys, clusterstudy.wsgi; from clusterstudy.settings import DEBUG, SECRET_KEY;"
        "print(json.dumps({'secret_key': SECRET_KEY, 'debug': DEBUG, 'modules': list(sys.modules)}))"
    )
    environment = build_home_environment(home) | {"PYTHONPATH": str(REPOSITORY_ROOT)}
    return json.loads(subprocess.check_output([sys.executable, "-c", script], env=environment))


@pytest.fixture(scope="module")
def wsgi_home(tmp_path_factory):
    return tmp_path_factory.mktemp("wsgi") / "home"


@pytest.fixture(scope="module")
def wsgi_state(wsgi_home):
    return get_wsgi_state(wsgi_home)


def test_secret_key_persists(wsgi_state, wsgi_home):
    assert get_wsgi_state(wsgi_home)["secret_key"] == wsgi_state["secret_key"]


def test_secret_key_differs_between_homes(wsgi_state, tmp_path):
    assert get_wsgi_state(tmp_path / "home")["secret_key"] != wsgi_state["secret_key"]


def test_debug_is_off_by_default(wsgi_state):
    assert wsgi_state["debug"] is False


def test_web_worker_imports_no_analysis_library(wsgi_state):
    modules = set(wsgi_state["modules"])
    assert "study.views.participant" in modules
    assert not {"pandas", "matplotlib", "scipy"} & modules


def test_help_imports_no_numerical_library(tmp_path):
    environment = build_home_environment(tmp_path) | {"PYTHONPROFILEIMPORTTIME": "1"}
    import_log = run_cli("--help", environment=environment).stderr
    assert "clusterstudy.cli" in import_log
    assert not re.search("numpy|scipy|matplotlib|tantivy|onnx", import_log)
