"""The demo in an empty home directory. `.ci/installed` also runs this against an installed wheel."""

import re
import stat
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, build_opener, urlopen

import pytest
from bs4 import BeautifulSoup

from study.definition.presets import PRESET_NAMES
from tests.support.faults import RetryingParticipant
from tests.support.processes import (
    build_home_environment,
    find_free_port,
    run_cli,
    run_server_process,
    wait_until,
)

pytestmark = pytest.mark.slow


def fetch_page(url, data=None, opener=urlopen):
    """Return the final URL and the parsed page. Raise if one of its stylesheets or scripts is missing."""
    with opener(url, data and urlencode(data).encode()) as response:
        page = BeautifulSoup(response.read(), "html.parser")
    for asset in page.select("link[href], script[src]"):
        opener(urljoin(url, asset.get("href") or asset["src"])).close()
    return response.url, page


def run_demo(port, environment):
    return run_server_process("demo", "--port", port, environment=environment, ready_prefix="Researchers:")


def submit_consent(study_url):
    """Start a session, and return its URL."""
    _, page = fetch_page(study_url)
    hidden_fields = {field["name"]: field["value"] for field in page.select("[type=hidden]")}
    session_url, _ = fetch_page(study_url, hidden_fields | {"consent": "yes", "action": "next"})
    return session_url


def assert_session_is_analysed(port, console_url, opener):
    participant = RetryingParticipant("participant", port, [], 0)
    participant.url = "/s/demo/"
    participant.text_answers = {"query": "sparse matrix", "q-need": "To solve"}
    assert len(participant.run_session().judgements) == 50
    report_url, _ = fetch_page(f"{console_url}studies/demo/analysis/", opener=opener)
    wait_until(lambda: "Analysed 1 of 1 search" in fetch_page(report_url, opener=opener)[1].text)


def assert_presets_are_valid(console_url, collection_name, opener):
    form_url = f"{console_url}new-study/"
    _, form_page = fetch_page(form_url, opener=opener)
    options = form_page.select("[name=start] option")
    assert [option["value"] for option in options] == [*PRESET_NAMES, "copy:demo"]
    csrf_token = form_page.select_one("[name=csrfmiddlewaretoken]")["value"]
    for name in PRESET_NAMES:
        data = {"slug": name, "start": name, "collection": collection_name, "csrfmiddlewaretoken": csrf_token}
        _, editor_page = fetch_page(form_url, data, opener)
        assert editor_page.h1.text == name
        assert editor_page.select(".validation-errors") == []


def test_demo_keeps_data_across_restart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "analysis.py").write_text("raise SystemExit('The working directory is on sys.path.')")
    environment = build_home_environment(tmp_path)
    port = find_free_port()

    with run_demo(port, environment) as output:
        document_count = int(re.search(r"([\d,]+) documents", output)[1].replace(",", ""))
        assert 1000 < document_count < 1600
        session_url = submit_consent(re.search(r"^Participants: (\S+)$", output, re.MULTILINE)[1])
        second_demo = run_cli("demo", "--port", port, environment=environment)
        assert second_demo.returncode == 1
        assert second_demo.stderr.startswith(f"Port {port} is in use")

    with run_demo(port, environment) as output:
        _, session_page = fetch_page(session_url)
        assert session_page.main["data-step"] == "instructions"
        opener = build_opener(HTTPCookieProcessor()).open
        sign_in_url = output.split()[-1]
        console_url, console_page = fetch_page(sign_in_url, opener=opener)
        assert "demo · 1 session" in console_page.text
        assert_session_is_analysed(port, console_url, opener)
        collection_name = console_page.select_one("a[href*='/collections/']").text
        assert_presets_are_valid(console_url, collection_name, opener)

    for name in ("secret_key", "clusterstudy.sqlite3"):
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
