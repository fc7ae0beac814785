"""Erasing a participant also deletes their data from the temporary files of killed jobs."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
import urllib3

from tests.support.faults import RetryingParticipant, install_corpus_and_study
from tests.support.installations import ApiClient, ServerProcess, create_temporary_installation
from tests.support.manuals import REPOSITORY_ROOT
from tests.support.processes import CLI_COMMAND, has_exited, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.database]

MARKER = "quokkamarker"
# While the flag file exists, the first process that is about to delete or move the marker pauses instead.
PAUSE_BEFORE_CLEAN_UP = """
import os, pathlib, sys, time

flag = pathlib.Path(__file__).with_name("pause")

def pause_if_flagged(event, arguments):
    if event not in ("shutil.rmtree", "os.remove", "os.rename") or not flag.exists():
        return
    path = pathlib.Path(arguments[0])
    files = [file for file in (path, *path.rglob("*")) if file.is_file() and "sqlite3" not in file.name]
    if any(os.environ["MARKER"].encode() in file.read_bytes() for file in files):
        flag.rename(flag.with_name(f"paused-{os.getpid()}"))
        time.sleep(600)

sys.addaudithook(pause_if_flagged)
"""
START_REPORT = """
from study.models import Study
from study.services.reports import StoredReportOptions, get_or_start_report

get_or_start_report(Study.objects.get(), StoredReportOptions("real"), None)
"""
COPY_SESSION = "from tests.support.session_copies import insert_session_copies; insert_session_copies(21)"


def find_files_with_marker(*directories):
    paths = []
    for path in (path for directory in directories for path in directory.rglob("*")):
        with suppress(FileNotFoundError, IsADirectoryError):
            if MARKER.encode() in path.read_bytes():
                paths.append(path)
    return paths


def wait_for_paused_job(hook_directory):
    [flag] = wait_until(lambda: list(hook_directory.glob("paused-*")))
    flag.unlink()
    return psutil.Process(int(flag.name.removeprefix("paused-")))


def test_erasure_deletes_files_of_killed_jobs(tmp_path):
    hook_directory = tmp_path / "hook"
    temporary_directory = tmp_path / "tmp"
    hook_directory.mkdir()
    temporary_directory.mkdir()
    (hook_directory / "sitecustomize.py").write_text(PAUSE_BEFORE_CLEAN_UP)
    python_path = f"{hook_directory}{os.pathsep}{REPOSITORY_ROOT}"
    environment = {"TMPDIR": str(temporary_directory), "PYTHONPATH": python_path, "MARKER": MARKER}
    with create_temporary_installation(**environment) as installation, ThreadPoolExecutor() as pool:
        home = install_corpus_and_study(installation).home
        token = installation.create_api_token()
        server = ServerProcess(installation, 1)
        with server:
            RetryingParticipant("other", server.port, [], 0).run_session()
            installation.run_python(COPY_SESSION)  # Enough for an export to use a child process.
            participant = RetryingParticipant(MARKER, server.port, [], 0).run_session()

        commands = [["export", "test", home / name] for name in ("tables", "out.zip", "out.xlsx")]
        if not installation.database_url:  # PostgreSQL's backup is compressed.
            commands.append(["backup", home / "backup"])
        for arguments in commands:
            (hook_directory / "pause").touch()
            with subprocess.Popen([*CLI_COMMAND, *arguments], env=os.environ | installation.environment):
                wait_for_paused_job(hook_directory).kill()

        for path in ("export/all.zip", "analysis/"):
            with server:
                (hook_directory / "pause").touch()
                pool.submit(ApiClient(server.url, token).get, f"studies/test/{path}")
                child = wait_for_paused_job(hook_directory)
                assert child.parent() in server.find_web_workers()
                server.process.kill()
                wait_until(lambda child=child: has_exited(child))

        with server:
            (hook_directory / "pause").touch()
            installation.run_python(START_REPORT)
            wait_for_paused_job(hook_directory)
        assert any("sqlite3" not in path.name for path in find_files_with_marker(home, temporary_directory))

        with server:
            response = urllib3.request("POST", f"{server.url}{participant.url}withdraw/")
            assert response.status == 410
            assert find_files_with_marker(home, temporary_directory) == []
