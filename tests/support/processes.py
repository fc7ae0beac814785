"""Helpers that run the clusterstudy command in a subprocess."""

import csv
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import psutil
from django.db import connection

_INSTALLED_COMMAND = os.environ.get("CLUSTERSTUDY_TEST_COMMAND")
CLI_COMMAND = (
    [_INSTALLED_COMMAND]
    if _INSTALLED_COMMAND
    else [sys.executable, str(Path(__file__).parents[2] / "manage.py")]
)
_TIMEOUT_SECONDS = 60
_POLL_INTERVAL_SECONDS = 0.05


def get_test_database_environment():
    url = urlsplit(os.environ.get("DATABASE_URL", ""))
    return (
        {"DATABASE_URL": url._replace(path=connection.settings_dict["NAME"]).geturl()} if url.scheme else {}
    )


def build_home_environment(directory):
    return {"CLUSTERSTUDY_HOME": str(directory), "DATABASE_URL": ""}


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(condition, sleep=time.sleep):
    """Poll `condition` until it returns a truthy value, and return that value."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was still false after {_TIMEOUT_SECONDS} s."
        sleep(_POLL_INTERVAL_SECONDS)
    return result


def run_cli(*arguments, environment, stdin=None):
    command = [*CLI_COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | environment, input=stdin, capture_output=True, text=True, timeout=120
    )


@contextmanager
def run_server_process(*arguments, environment, ready_prefix="Serving at"):
    """Start a server, and yield its output up to the line that starts with `ready_prefix`."""
    command = [*CLI_COMMAND, *map(str, arguments)]
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            output = ""
            for line in process.stdout:
                output += line
                if line.startswith(ready_prefix):
                    break
            assert ready_prefix in output
            yield output
        finally:
            process.terminate()


def post_concurrently(url, bodies):
    def post(body):
        with urlopen(url, body.encode(), timeout=_TIMEOUT_SECONDS) as response:
            return response.url

    with ThreadPoolExecutor(len(bodies)) as pool:
        return list(pool.map(post, bodies))


def read_tables(directory):
    tables = {}
    for path in directory.glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as stream:
            tables[path.stem] = list(csv.DictReader(stream))
    return tables
