"""HTTPS settings, the health check, logging, and concurrency during slow remote searches."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from django.db import IntegrityError, OperationalError

from study.server.log_formatter import JsonFormatter
from study.services.job_recovery import send_heartbeat
from tests.support.faults import FAULT_STUDY_YAML, RetryingParticipant, install_corpus_and_study
from tests.support.installations import (
    ApiClient,
    Installation,
    ServerProcess,
    create_temporary_installation,
    run_psql,
)
from tests.support.processes import find_free_port, wait_until

pytestmark = pytest.mark.slow


def test_public_url_configures_https(tmp_path):
    installation = Installation(
        tmp_path, CLUSTERSTUDY_URL="https://study.example.org", DJANGO_ALLOW_ASYNC_UNSAFE=""
    )
    assert "no issues" in installation.run("check", "--deploy", "--fail-level", "WARNING")
    with ServerProcess(installation, 1) as server:

        def get_sign_in_page(host, scheme):
            headers = {"Host": host, "X-Forwarded-Proto": scheme}
            return urllib3.request("GET", f"{server.url}/console/sign-in/", headers=headers, redirect=False)

        https_response = get_sign_in_page("study.example.org", "https")
        http_response = get_sign_in_page("study.example.org", "http")
        other_host_response = get_sign_in_page("other.example.org", "https")

    assert https_response.status == 200
    assert https_response.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert "; Secure" in https_response.headers["Set-Cookie"]
    assert http_response.headers["Location"] == "https://study.example.org/console/sign-in/"
    assert other_host_response.status == 400


def test_health_reports_failing_checks(db, client, settings):
    settings.OPENSEARCH_URL = f"http://127.0.0.1:{find_free_port()}"

    response = client.get("/health/")

    assert response.status_code == 503
    assert response.json()["database"] == "ok"
    assert "No job worker" in response.json()["jobs"]
    assert "OpenSearch did not answer" in response.json()["opensearch"]


def test_health_reports_passing_checks(db, client, settings):
    settings.OPENSEARCH_URL = ""
    send_heartbeat("test")
    assert client.get("/health/").json() == dict.fromkeys(["status", "database", "jobs", "disk"], "ok")


@pytest.mark.postgresql
def test_server_recovers_from_database_outage():
    with (
        create_temporary_installation() as installation,
        ServerProcess(install_corpus_and_study(installation), 1) as server,
    ):
        participant = RetryingParticipant("p", server.port, [], 0).run_session(stop_at_step="questionnaire")
        database_name = installation.database_url.rpartition("/")[2]
        run_psql(f"ALTER DATABASE {database_name} ALLOW_CONNECTIONS false")
        installation.terminate_database_connections()
        form = {"step": "1.1.ask", "q-name": "quokka"}
        assert urllib3.request("POST", server.url + participant.url, fields=form).status == 503
        health = urllib3.request("GET", f"{server.url}/health/").json()
        assert health["database"] == "The database does not answer."
        run_psql(f"ALTER DATABASE {database_name} ALLOW_CONNECTIONS true")
        wait_until(lambda: urllib3.request("GET", f"{server.url}/health/").status == 200)
        assert len(participant.run_session().judgements) == 12
        log = server.log_path.read_text()
    assert any("not currently accepting" in json.loads(line).get("cause", "") for line in log.splitlines())
    assert "quokka" not in log
    session_token = participant.url.split("/")[2]
    assert session_token not in log


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OperationalError("disk is full\nCONTEXT: quokka"), "disk is full"),
        (IntegrityError("Failing row contains (quokka)"), None),
        (KeyError("quokka"), None),
    ],
)
def test_log_omits_credentials_and_user_input(error, cause):
    paths = ("/p/quokka/", "/console/sign-in/1/quokka/", "/console/first-run/quokka/")
    record = logging.makeLogRecord({"msg": "%s %s %s", "args": paths, "exc_info": (None, error, None)})
    line = JsonFormatter().format(record)
    assert "quokka" not in line
    entry = json.loads(line)
    assert entry["error"] == type(error).__name__
    assert entry.get("cause") == cause


def test_slow_remote_engine_blocks_no_other_session(start_web_source, tmp_path):
    engine_requests = []
    unblock_event = threading.Event()

    def handle_search(fields, handler):
        engine_requests.append(fields)
        unblock_event.wait(60)
        return [f"http://example.org/{n}" for n in range(12)]

    installation = install_corpus_and_study(
        Installation(tmp_path, CLUSTERSTUDY_WEB_SOURCES=f"slow={start_web_source(handle_search)}")
    )
    installation.run("connect_collection", "web", "--web", "--seconds", 60)
    installation.open_study(FAULT_STUDY_YAML.replace("slug: test", "slug: web").replace("corpus", "web"))
    with ServerProcess(installation, 1) as server, ThreadPoolExecutor(20) as pool:
        blocked_participants = [RetryingParticipant(f"w{n}", server.port, [], 0) for n in range(20)]
        for participant in blocked_participants:
            participant.url = "/s/web/"
        completed_participants = pool.map(RetryingParticipant.run_session, blocked_participants)
        try:
            wait_until(lambda: len(engine_requests) == len(blocked_participants))
            assert len(RetryingParticipant("other", server.port, [], 0).run_session().judgements) == 12
            assert not any(participant.ranks for participant in blocked_participants)
        finally:
            unblock_event.set()
        assert [len(participant.judgements) for participant in completed_participants] == [12] * len(
            blocked_participants
        )

        # With 21 sessions, exports and analyses run in a child process, whose errors must propagate.
        last_participant = RetryingParticipant("last", server.port, [], 0)
        last_participant.url = "/s/web/"
        last_participant.run_session()
        api = ApiClient(server.url, installation.create_api_token())
        assert len(api.get("studies/web/export/sessions.csv").data.splitlines()) == 1 + 21
        assert api.get("studies/web/export/absent.csv").status == 404
        assert api.get("studies/web/analysis/").json()["searches"] == 21
        memory_maps = server.find_web_workers()[0].memory_maps()
        assert not any("scipy/stats" in memory_map.path for memory_map in memory_maps)
