"""The Content-Security-Policy of each kind of page."""

import base64
import hashlib

import pytest

from study.models import PageSnapshot, StoredReport
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_console_client, fetch_report_page, parse_html
from tests.support.studies import INSTRUCTIONS_STEP, create_study

DEFAULT_POLICY = {
    "default-src": "'self'",
    "object-src": "'none'",
    "base-uri": "'none'",
    "form-action": "'self'",
    "frame-ancestors": "'none'",
}


def parse_policy(response):
    return dict(directive.split(" ", 1) for directive in response["Content-Security-Policy"].split("; "))


@pytest.mark.parametrize(
    "path", ["/", "/missing/", "/health/", "/console/sign-in/", "/api/v1/studies/", "/p/unknown/"]
)
def test_default_policy(db, client, path):
    assert parse_policy(client.get(path)) == DEFAULT_POLICY


def test_participant_pages_have_default_policy(collection):
    create_study(INSTRUCTIONS_STEP)
    for response in ParticipantClient().advance_to("done").responses:
        assert parse_policy(response) == DEFAULT_POLICY


def test_embedded_study_allows_only_its_origins(collection):
    create_study(INSTRUCTIONS_STEP, embed_in=["https://a.example.org", "https://b.example.org"])
    expected = DEFAULT_POLICY | {"frame-ancestors": "https://a.example.org https://b.example.org"}
    for response in ParticipantClient().advance_to("done").responses:
        assert parse_policy(response) == expected
        assert "X-Frame-Options" not in response


def test_api_docs_allow_inline_styles_only(db, client):
    expected = DEFAULT_POLICY | {"style-src": "'self' 'unsafe-inline'", "img-src": "'self' data:"}
    assert parse_policy(client.get("/api/v1/docs/")) == expected


def test_replay_is_sandboxed_without_scripts(collection):
    create_study(INSTRUCTIONS_STEP)
    ParticipantClient().submit_step()
    response = create_console_client().get(
        f"/console/studies/test/sessions/1/screens/{PageSnapshot.objects.first().sequence}/"
    )
    overrides = {"script-src": "'none'", "sandbox": "allow-same-origin", "frame-ancestors": "'self'"}
    assert parse_policy(response) == DEFAULT_POLICY | overrides


def test_report_allows_its_style_by_hash(collection):
    create_study(INSTRUCTIONS_STEP)
    ParticipantClient().advance_to("done")
    console = create_console_client()
    fetch_report_page(console)
    response = console.get(f"/console/studies/test/analysis/{StoredReport.objects.get().pk}/")
    digest = base64.b64encode(hashlib.sha256(parse_html(response).style.string.encode()).digest()).decode()
    overrides = {"style-src": f"'self' 'sha256-{digest}'", "img-src": "'self' data:"}
    assert parse_policy(response) == DEFAULT_POLICY | overrides
