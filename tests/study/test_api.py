"""The REST API."""

import time

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_api_client, create_console_client, parse_html

JSON = "application/json"
STUDY_URL = "/api/v1/studies/mine/"
IMPORT_TIMEOUT_SECONDS = 30


@pytest.fixture
def api(collection):
    """An API client that has created the unpublished study "mine"."""
    client = create_api_client()
    data = {"slug": "mine", "collection": "corpus", "template": "minimal"}
    assert client.post("/api/v1/studies/", data, JSON).status_code == 201
    return client


def upload_collection(api, content, fields=None):
    """Upload a CSV file, wait for its import to end, and return the upload resource."""
    data = {"name": "mine", "files": SimpleUploadedFile("../a.csv", content), **(fields or {})}
    upload = api.post("/api/v1/collections/", data).json()
    deadline = time.monotonic() + IMPORT_TIMEOUT_SECONDS
    while upload["status"] == "importing" and time.monotonic() < deadline:
        time.sleep(0.1)
        upload = api.get(f"/api/v1/uploads/{upload['id']}/").json()
    return upload


def fetch_relevance_labels(api, session_number):
    session = api.get(f"{STUDY_URL}sessions/{session_number}/").json()
    return {result["relevant"] for result in session["searches"][0]["results"]}


def test_worker_imports_upload_once_columns_are_mapped(server):
    api = create_api_client()
    content = b"Nr,Name\n1,Walrus"

    failed_upload = upload_collection(api, content)
    assert "a.csv: it has no title or abstract column (found: Nr, Name)" in failed_upload["error"]

    mapped_upload = upload_collection(api, content, {"columns.title": "Name"})
    assert mapped_upload["report"]["documents"] == 1
    assert api.get("/api/v1/collections/").json()["results"] == [
        {"name": "mine", "documents": 1, "engine": "embedded", "role": "owner"}
    ]
    documents = api.get("/api/v1/collections/mine/search/?query=walrus").json()["documents"]
    assert documents[0]["title"] == "Walrus"


def test_unpublished_study_cannot_be_opened(api):
    response = api.patch(STUDY_URL, {"status": "open"}, JSON)

    assert "Publish the study" in response.json()["detail"]


def test_study_lifecycle(api):
    # Edit and publish.
    draft = api.get(STUDY_URL + "draft/").json()
    edited_draft = draft | {"draft": draft["draft"] + "quota: 9\n"}
    assert api.put(STUDY_URL + "draft/", edited_draft, JSON).json()["revision"] == 1
    assert api.put(STUDY_URL + "draft/", draft, JSON).status_code == 409
    assert api.post(STUDY_URL + "versions/", {"revision": 1}, JSON).json()["number"] == 1

    # Collect data.
    api.patch(STUDY_URL, {"status": "open"}, JSON)
    ParticipantClient("mine").advance_to("done")
    ParticipantClient("mine").advance_to("judge")
    sessions = api.get(STUDY_URL + "sessions/").json()["results"]
    assert [session["status"] for session in sessions] == ["completed", "active"]
    assert fetch_relevance_labels(api, 1) == {True, False}
    assert fetch_relevance_labels(api, 2) == {None}

    # Page through the events.
    first_page = api.get(STUDY_URL + "sessions/1/events/?page_size=3").json()
    second_page = api.get(first_page["next"]).json()
    assert [event["sequence"] for event in second_page["results"]] == [4, 5, 6]

    # Analyse, exclude and erase.
    assert api.get(STUDY_URL + "analysis/").json()["analysed"] == 1
    assert api.patch(STUDY_URL + "sessions/1/", {"reason": "Pilot"}, JSON).json()["excluded"] == "Pilot"
    assert api.get(STUDY_URL + "analysis/").json()["analysed"] == 0
    assert api.delete(STUDY_URL + "sessions/1/").status_code == 204
    assert api.get(STUDY_URL + "sessions/").json()["count"] == 1


def test_openapi_schema_is_valid(db, run_command):
    schema = run_command("spectacular", "--validate", "--fail-on-warn")

    assert "/api/v1/studies/{slug}/sessions/{number}/events/" in schema


def test_token_is_valid_until_revoked(db):
    console = create_console_client()
    token = parse_html(console.post("/console/account/", {"action": "token"})).select_one(".link").text
    client = Client(headers={"Authorization": f"Bearer {token}"})
    assert client.get("/api/v1/studies/").status_code == 200

    console.post("/console/account/", {"action": "revoke"})

    assert client.get("/api/v1/studies/").status_code == 401
