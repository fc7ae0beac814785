"""The systemd unit, connection poolers, and the terminal that the server runs in."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import closing, contextmanager, suppress

import psutil
import psycopg2
import pytest
import urllib3

from tests.support.faults import RetryingParticipant, install_corpus_and_study
from tests.support.installations import Installation, ServerProcess, create_temporary_database
from tests.support.manuals import REPOSITORY_ROOT
from tests.support.pgbouncer import run_pgbouncer
from tests.support.processes import (
    CLI_COMMAND,
    build_home_environment,
    find_free_port,
    has_exited,
    is_listening,
    wait_until,
)

UNIT_PATH = REPOSITORY_ROOT / "deploy/clusterstudy.service"
STATE_DIRECTORY = "/var/lib/clusterstudy"
PRINT_TLS_STATE = (
    "from django.db import connection as c; c.ensure_connection(); "
    "print(c.connection.info.ssl_in_use if hasattr(c.connection.info, 'ssl_in_use') else "
    "c.connection.pgconn.ssl_in_use)"
)

pytestmark = pytest.mark.slow


def read_unit_environment():
    assignments = " ".join(re.findall(r"^Environment=(.*)", UNIT_PATH.read_text(), re.MULTILINE))
    return dict(assignment.split("=", 1) for assignment in assignments.split())


def test_systemd_accepts_unit(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    unit = tmp_path / UNIT_PATH.name
    unit.write_text(UNIT_PATH.read_text().replace("/opt/clusterstudy/bin/clusterstudy", "/bin/true"))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0
    assert unit.name not in result.stderr


def test_documented_environment_matches_unit():
    manual = (REPOSITORY_ROOT / "docs/deployment.md").read_text()
    assert dict(re.findall(r"-E (\w+)=(\S+)", manual)) == read_unit_environment()


@pytest.mark.postgresql
def test_unit_keeps_tls_to_postgresql(tmp_path):
    """Systemd sets HOME from the account, and ProtectHome makes that directory inaccessible."""
    protected_home = tmp_path / "protected"
    protected_home.mkdir(mode=0)
    # Root would bypass the directory's permissions.
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    unit_environment = {
        name: value.replace(STATE_DIRECTORY, str(tmp_path)) for name, value in read_unit_environment().items()
    }
    with create_temporary_database() as database, run_pgbouncer(database) as url:
        environment = os.environ | {"HOME": str(protected_home), "DATABASE_URL": url} | unit_environment
        command = [*prefix, *CLI_COMMAND, "shell", "--no-imports", "--command", PRINT_TLS_STATE]
        output = subprocess.check_output(command, env=environment, text=True)
    protected_home.rmdir()
    assert output.strip() == "True"


@pytest.mark.postgresql
@pytest.mark.driver
@pytest.mark.parametrize(("round_robin", "backend_count"), [(0, 1), (0, 3), (1, 2), (1, 3)])
def test_transaction_pooler_is_refused_at_start_up(tmp_path, round_robin, backend_count):
    with (
        create_temporary_database() as database,
        run_pgbouncer(database, pool_mode="transaction", server_round_robin=round_robin) as url,
    ):
        clients = [psycopg2.connect(url) for _ in range(backend_count)]
        for client in clients:  # Concurrent transactions make the pool open that many backends.
            client.cursor().execute("SELECT 1")
        for client in clients:
            client.commit()
            client.close()
        installation = Installation(tmp_path, url)
        for arguments in (["serve", "--port", find_free_port()], ["migrate"]):
            result = installation.run_unchecked(*arguments)
            assert result.returncode == 1
            assert "transaction pooler" in result.stderr


@pytest.mark.postgresql
@pytest.mark.driver
def test_session_pooler_serves_participants_across_restart(tmp_path):
    with create_temporary_database() as database, run_pgbouncer(database, pool_mode="session") as url:
        installation = install_corpus_and_study(Installation(tmp_path, url))
        for name in ("first", "second"):
            with ServerProcess(installation, 1) as server:
                assert len(RetryingParticipant(name, server.port, [], 0).run_session().judgements) == 12


@contextmanager
def serve_in_terminal(home, *prefix):
    """Yield the server's process, its port, and the master side of its controlling terminal."""
    port = find_free_port()
    master, slave = os.openpty()
    login_script = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"
    serve_command = [*CLI_COMMAND, "serve", "--port", str(port), "--workers", "1"]
    command = [sys.executable, "-c", login_script, *prefix, *serve_command]
    process = psutil.Popen(command, stdin=slave, cwd=home, env=os.environ | build_home_environment(home))
    os.close(slave)
    with closing(os.fdopen(master, "wb", 0)) as terminal:
        try:
            wait_until(lambda: is_listening(port) and get_health_status(port) == 200)
            yield process, port, terminal
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
            process.wait(60)


def get_health_status(port):
    return urllib3.request("GET", f"http://127.0.0.1:{port}/health/", timeout=60).status


@pytest.mark.parametrize("action", ["close", "ctrl_c"])
def test_terminal_stops_server_and_workers(tmp_path, action):
    with serve_in_terminal(tmp_path) as (process, port, terminal):
        processes = [process, *process.children(recursive=True)]
        if action == "close":
            terminal.close()
        else:
            terminal.write(b"\x03")
        wait_until(lambda: all(map(has_exited, processes)))
        assert not is_listening(port)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can send a signal to a thread ID.")
def test_hangup_delivered_to_helper_thread_stops_server(tmp_path):
    """The kernel may pick any thread, as it often does when a suspended process resumes."""
    with serve_in_terminal(tmp_path) as (process, _, _):
        os.kill(max(thread.id for thread in process.threads()), signal.SIGHUP)
        wait_until(lambda: has_exited(process))


def test_server_under_nohup_survives_hangup(tmp_path):
    with serve_in_terminal(tmp_path, "nohup") as (process, port, terminal):
        terminal.close()
        process.send_signal(signal.SIGHUP)
        with pytest.raises(psutil.TimeoutExpired):
            process.wait(3)
        assert get_health_status(port) == 200


@pytest.mark.parametrize("is_buffered", [False, True])
@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["search", "--help"], ["study_schema"]])
def test_closed_pipe_prints_nothing(tmp_path, arguments, is_buffered):
    reader, writer = os.pipe()
    os.close(reader)
    environment = (
        os.environ | build_home_environment(tmp_path) | {"PYTHONUNBUFFERED": "" if is_buffered else "1"}
    )
    result = subprocess.run(
        [*CLI_COMMAND, *arguments], env=environment, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert result.stderr == b""


@pytest.mark.parametrize("argument", ["--help", "study_schema"])
def test_closed_stdout_is_not_an_error(argument):
    result = subprocess.run([*CLI_COMMAND, argument], stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert result.stderr == b""
    assert result.returncode == 0
