"""Two servers with separate home directories and one database, behind the documented nginx configuration."""

import http.client
import json
import re
import shutil
import ssl
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest
import urllib3

from tests.support.faults import (
    FAULT_STUDY_YAML,
    RetryingParticipant,
    assert_stored_exactly_once,
    install_corpus_and_study,
)
from tests.support.installations import ApiClient, Installation, ServerProcess, create_temporary_database
from tests.support.processes import find_free_port, is_listening, wait_until

DEPLOY_DIRECTORY = Path(__file__).parents[2] / "deploy"
CONDITIONS = "conditions: [{id: a}, {id: b, set: {query.results: 10}}, {id: c, set: {query.results: 11}}]"
START_REPORT = """
from study.models import Study
from study.services.reports import StoredReportOptions, get_or_start_report

print(get_or_start_report(Study.objects.get(), StoredReportOptions("real"), None).pk)
"""
PRINT_REPORT_BODY = "from study.models import StoredReport; print(StoredReport.objects.get(pk='{}').body)"


class Deployment(NamedTuple):
    servers: tuple[ServerProcess, ServerProcess]
    proxy_port: int
    ssl_context: ssl.SSLContext


@contextmanager
def run_nginx(directory, port, servers):
    """Run nginx as a TLS load balancer for `servers`, and yield an SSL context that trusts it."""
    if not (executable := shutil.which("nginx", path="/usr/sbin:/usr/local/bin:/opt/homebrew/bin")):
        pytest.skip("nginx is not installed")
    openssl_arguments = (
        "req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem -subj /CN=test"
    )
    command = ["openssl", *openssl_arguments.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    site_config = (DEPLOY_DIRECTORY / "nginx.conf").read_text()
    for old, new in {
        "127.0.0.1:8000": f"127.0.0.1:{servers[0].port}",
        "# server 10.0.0.2:8000": f"server 127.0.0.1:{servers[1].port}",
        "listen [::]:80": "#",
        "listen [::]:443": "#",
        "listen 80": f"listen 127.0.0.1:{find_free_port()}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/letsencrypt/live/study.example.org": str(directory),
        "/var/log/nginx": str(directory),
    }.items():
        assert old in site_config
        site_config = site_config.replace(old, new)
    temp_directives = "".join(
        f"{kind}_temp_path {directory};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    http_block = f"http {{ {temp_directives}\n{site_config} }}"
    config = "daemon off; master_process off; pid nginx.pid; events {} " + http_block
    (directory / "nginx.conf").write_text(config)
    with subprocess.Popen([executable, "-p", directory, "-c", "nginx.conf", "-e", "errors.log"]) as process:
        try:
            wait_until(lambda: process.poll() or is_listening(port))
            yield ssl.create_default_context(cafile=directory / "fullchain.pem")
        finally:
            process.terminate()


@pytest.fixture
def deployment(tmp_path, opensearch_url):
    port = find_free_port()
    settings = {
        "CLUSTERSTUDY_URL": f"https://127.0.0.1:{port}",
        "CLUSTERSTUDY_OPENSEARCH_URL": opensearch_url,
        "CLUSTERSTUDY_SECRET_KEY": "the same on both",
    }
    with create_temporary_database() as database_url:
        hosts = [Installation(tmp_path / name, database_url, **settings) for name in "ab"]
        with ThreadPoolExecutor(2) as pool:  # Both hosts race to migrate the empty database.
            list(pool.map(lambda host: host.run("sign_in_link", host.home.name), hosts))
        install_corpus_and_study(hosts[0], "--engine", "opensearch", study_yaml=FAULT_STUDY_YAML + CONDITIONS)
        with (
            ServerProcess(hosts[0], 1) as first_server,
            ServerProcess(hosts[1], 1) as second_server,
            run_nginx(tmp_path, port, (first_server, second_server)) as ssl_context,
        ):
            yield Deployment((first_server, second_server), port, ssl_context)


def count_judgements(participants):
    return sum(len(participant.judgements) for participant in participants)


def assert_sessions_survive_host_crash(deployment, log_directory):
    """Kill the second server during 18 concurrent sessions. It is not restarted."""
    first_server, second_server = deployment.servers
    connection_factory = partial(http.client.HTTPSConnection, context=deployment.ssl_context)
    fault_log = []
    participants = [
        RetryingParticipant(f"p{index}", deployment.proxy_port, fault_log, 0.1, connection_factory)
        for index in range(18)
    ]

    with ThreadPoolExecutor(len(participants)) as pool:
        results = pool.map(RetryingParticipant.run_session, participants)
        wait_until(lambda: count_judgements(participants) > 30)
        second_server.kill()
        assert count_judgements(participants) < 150
        list(results)

    assert "request fails and is sent again" not in fault_log
    tables = first_server.installation.export_tables()
    assert_stored_exactly_once(participants, tables)
    assert Counter(row["condition"] for row in tables["sessions"]) == dict.fromkeys("abc", 6)
    access_log = (log_directory / "clusterstudy.log").read_text()
    response_counts = Counter(re.findall(r"upstream=127.0.0.1:(\d+) upstream_status=[23]", access_log))
    for server in deployment.servers:
        assert response_counts[str(server.port)] > 50
    logs = "".join(path.read_text() for path in log_directory.rglob("*.log"))
    for participant in participants:
        session_token = participant.url.split("/")[2]
        assert session_token not in logs


def assert_jobs_run_on_other_host(first_server, second_server):
    """Enqueue jobs on the first host while its worker is suspended, and restart the second to run them."""
    installation = first_server.installation
    create_client = partial(
        ApiClient, token=installation.create_api_token(), **{"X-Forwarded-Proto": "https"}
    )
    api = create_client(first_server.url)
    [worker] = first_server.find_child_processes("worker")
    worker.suspend()
    records = (json.dumps({"id": n, "title": f"Walrus {n}", "abstract": "tusk " * 99}) for n in range(2_000))

    status_path = api.upload_collection("sea", "\n".join(records))
    second_server.start()

    wait_until(lambda: api.is_import_done(status_path))
    for server in (first_server, second_server):
        results = create_client(server.url).get("collections/sea/search/?query=1999").json()
        assert [document["title"] for document in results["documents"]] == ["Walrus 1999"]
    report_id = installation.run_python(START_REPORT)
    wait_until(lambda: "Findings" in installation.run_python(PRINT_REPORT_BODY.format(report_id)))


@pytest.mark.postgresql
def test_two_host_deployment(deployment, tmp_path):
    """The checks share one deployment, because it is slow to start."""
    first_server, second_server = deployment.servers
    assert_sessions_survive_host_crash(deployment, tmp_path)
    assert_jobs_run_on_other_host(first_server, second_server)

    proxy_client = urllib3.PoolManager(ssl_context=deployment.ssl_context)
    health = proxy_client.request("GET", f"https://127.0.0.1:{deployment.proxy_port}/health/").json()
    assert health["opensearch"] == "ok"

    host_with_other_key = Installation(tmp_path / "c", first_server.installation.database_url)
    result = host_with_other_key.run_unchecked("serve", "--port", find_free_port())
    assert "the same CLUSTERSTUDY_SECRET_KEY" in result.stderr
