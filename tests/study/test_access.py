"""Authentication and authorisation of every console and API route."""

from enum import IntEnum

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, reverse

from study.models import Role, Study
from study.services import uploads
from study.services.permissions import set_role
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_api_client, create_console_client, get_main_text

JSON = "application/json"
SIGN_IN_URL = "/console/sign-in/"
MEMBERS_URL = "/console/studies/test/people/"

AccessLevel = IntEnum("AccessLevel", "ANONYMOUS AUTHENTICATED VIEWER EDITOR OWNER ADMIN")
ANONYMOUS, AUTHENTICATED, VIEWER, EDITOR, OWNER, ADMIN = AccessLevel
UPLOADER = OWNER  # The upload belongs to the user "owner".

# The minimum access level by route and method. Unlisted methods require a sign-in and have no effect.
REQUIRED_LEVELS = {
    "console:first_run": {"get": ANONYMOUS, "post": ANONYMOUS},
    "console:sign_in": {"get": ANONYMOUS, "post": ANONYMOUS},
    "console:sign_in_link": {"get": ANONYMOUS},
    "console:sign_out": {"post": ANONYMOUS},
    "console:schema": {"get": ANONYMOUS},
    "console:home": {"get": AUTHENTICATED},
    "console:account": {"get": AUTHENTICATED, "post": AUTHENTICATED},
    "console:accounts": {"get": ADMIN, "post": ADMIN},
    "console:new_upload": {"get": AUTHENTICATED, "post": AUTHENTICATED},
    "console:new_study": {"get": AUTHENTICATED, "post": AUTHENTICATED},
    "console:upload": {"get": UPLOADER, "post": UPLOADER},
    "console:collection": {"get": VIEWER, "post": EDITOR},
    "console:collection_members": {"get": VIEWER, "post": OWNER},
    **{
        f"console:{name}": {"get": VIEWER}
        for name in (
            "watch",
            "playground",
            "power",
            "sessions",
            "screen",
            "report",
            "report_file",
            "replication_package",
            "preregistration",
            "export",
            "download",
        )
    },
    **{
        f"console:{name}": {"get": VIEWER, "post": EDITOR}
        for name in ("edit", "yaml", "versions", "recruit", "session", "simulate", "relevance")
    },
    "console:preview": {"get": VIEWER, "post": VIEWER},
    "console:analysis": {"get": VIEWER, "post": VIEWER},
    "console:invitations": {"get": EDITOR},
    "console:resume_link": {"get": OWNER, "post": OWNER},
    "console:session_resume_link": {"get": OWNER, "post": OWNER},
    "api:resume_link": {"post": OWNER},
    "console:erase": {"get": OWNER, "post": OWNER},
    "console:members": {"get": VIEWER, "post": OWNER},
    "api:schema": {"get": ANONYMOUS},
    "api:docs": {"get": ANONYMOUS},
    "api:collections": {"get": AUTHENTICATED, "post": AUTHENTICATED},
    "api:studies": {"get": AUTHENTICATED, "post": AUTHENTICATED},
    "api:collection_clusters": {"get": VIEWER},
    "api:collection_embeddings": {"get": VIEWER, "post": EDITOR},
    "api:upload": {"get": UPLOADER},
    **{f"api:{name}": {"get": VIEWER} for name in ("search", "sessions", "events", "export", "analysis")},
    "api:study": {"get": VIEWER, "patch": EDITOR},
    "api:draft": {"get": VIEWER, "put": EDITOR},
    "api:versions": {"get": VIEWER, "post": EDITOR},
    "api:session": {"get": VIEWER, "patch": EDITOR, "delete": OWNER},
}
LEVEL_BY_USERNAME = {
    "anonymous": ANONYMOUS,
    "non_member": AUTHENTICATED,
    "viewer": VIEWER,
    "editor": EDITOR,
    "owner": OWNER,
    "admin": AUTHENTICATED,  # An administrator has no role in a study that has an owner.
}


@pytest.fixture
def members(study, collection):
    """Create the accounts, and give the study and the collection one member with each role."""
    # The first account becomes the administrator.
    for username in ("admin", "non_member", "viewer", "editor", "owner"):
        create_console_client(username)
    for resource in (study.study, collection.collection):
        for role in reversed(Role):
            set_role(resource, None, role.label.lower(), role)


@pytest.fixture
def active_session(members):
    ParticipantClient().advance_to("query").submit_step()


@pytest.fixture
def upload(members):
    owner = User.objects.get(username="owner")
    return uploads.create_upload(owner, "new", [SimpleUploadedFile("a.csv", b"title\nx")])


def get_parameters_by_route():
    return {
        f"{namespace}:{pattern.name}": pattern.pattern.converters
        for namespace, (_, resolver) in get_resolver().namespace_dict.items()
        for pattern in resolver.url_patterns
    }


def build_url(route, parameters, key):
    values = {
        "slug": "corpus" if "collection" in route or route == "api:search" else "test",
        "name": "report.zip" if route.endswith("report_file") else "answers.csv",
        "number": 1,
        "sequence": 2,
        "key": key,
        "token": "wrong",
        "user_id": 1,
    }
    return reverse(route, kwargs={name: values.get(name, values["slug"]) for name in parameters})


def create_client(route, username):
    if username == "anonymous":
        return Client()
    if route.startswith("api:"):
        return create_api_client(username)
    return create_console_client(username)


def assert_access(response, route, method, username, *, has_token):
    level = LEVEL_BY_USERNAME[username]
    required_level = REQUIRED_LEVELS[route][method]
    redirects_to_sign_in = response.get("Location", "").startswith(f"{SIGN_IN_URL}?next=")
    context = f"{method.upper()} {route} as {username}"

    if has_token:
        # The token is invalid, but a sign-in link redirects a user who is already signed in.
        expects_redirect = route.endswith("link") and level > ANONYMOUS
        assert response.status_code == (302 if expects_redirect else 403), context
    elif level >= required_level or (username == "admin" and required_level == ADMIN):
        # The request has no body, so an authorised one may still fail validation.
        assert response.status_code in (200, 202, 204, 302, 400, 409, 415), context
        assert not redirects_to_sign_in, context
    elif level == ANONYMOUS:
        if not redirects_to_sign_in:
            assert response.status_code == 401, context
    else:
        is_hidden = (level == AUTHENTICATED and required_level != ADMIN) or route.endswith(":upload")
        assert response.status_code == (404 if is_hidden else 403), context


def test_every_route_has_a_required_level():
    path_prefixes = {
        str(pattern.pattern).partition("/")[0]
        for pattern in get_resolver().url_patterns
        if not hasattr(pattern, "namespace")
    }

    assert get_parameters_by_route().keys() == REQUIRED_LEVELS.keys()
    assert path_prefixes == {"", "health", "s", "p"}


@pytest.mark.slow
def test_every_route_enforces_its_required_level(active_session, upload):
    # The report shares the upload's key, so that one value serves every route.
    Study.objects.get().reports.create(pk=upload.pk, options={"kind": "real"}, archive=b"")

    for route, parameters in get_parameters_by_route().items():
        url = build_url(route, parameters, upload.pk)
        for username in LEVEL_BY_USERNAME:
            client = create_client(route, username)
            for method in REQUIRED_LEVELS[route]:
                with transaction.atomic():
                    response = getattr(client, method)(url, content_type=JSON)
                    transaction.set_rollback(True)
                assert_access(response, route, method, username, has_token="token" in parameters)


def test_non_member_cannot_list_resources(members):
    api = create_api_client("non_member")

    home_text = get_main_text(create_console_client("non_member").get("/console/"))

    assert "corpus" not in home_text
    assert "test" not in home_text
    assert api.get("/api/v1/studies/").json()["count"] == 0
    assert api.get("/api/v1/collections/").json()["count"] == 0


def test_non_member_cannot_copy_study(members):
    data = {"slug": "x", "collection": "corpus", "copy_of": "test"}

    response = create_api_client("non_member").post("/api/v1/studies/", data, JSON)

    assert response.status_code == 404


def test_non_member_cannot_use_or_replace_collection(members):
    console = create_console_client("non_member")
    api = create_api_client("non_member")
    api.post("/api/v1/studies/", {"slug": "mine", "collection": "corpus"}, JSON)

    publish_response = api.post("/api/v1/studies/mine/versions/", {"revision": 0}, JSON)
    playground_response = console.get("/console/studies/mine/playground/?query=library")
    upload_response = api.post(
        "/api/v1/collections/", {"name": "corpus", "files": SimpleUploadedFile("a", b"title\nx")}
    )

    assert 'you have no collection "corpus"' in publish_response.json()["detail"]
    assert 'you have no collection "corpus"' in get_main_text(playground_response)
    assert '"corpus" is taken' in upload_response.json()["detail"]


def test_only_owner_exports_recruiter_ids(active_session):
    url = "/api/v1/studies/test/export/recruiter_ids.csv?recruiter_ids=true"

    assert create_api_client("editor").get(url).status_code == 403
    assert create_api_client("owner").get(url).status_code == 200
    assert Study.objects.get().audit.last().action == "exported recruiter_ids.csv, with the recruiters' ids"


def test_only_owner_sets_delete_on(members):
    data = {"revision": 0, "draft": Study.objects.get().draft + "delete_on: 2999-01-01"}

    response = create_api_client("editor").put("/api/v1/studies/test/draft/", data, JSON)

    assert "only an owner may change delete_on" in response.json()["problems"][0]


def test_last_owner_cannot_be_demoted(members):
    response = create_console_client("owner").post(MEMBERS_URL, {"username": "owner", "role": "2"})

    assert "owner is the only owner" in get_main_text(response)


def test_removed_member_loses_access(members):
    create_console_client("owner").post(MEMBERS_URL, {"username": "viewer", "role": ""})

    assert create_console_client("viewer").get(MEMBERS_URL).status_code == 404


def test_sign_in_is_rate_limited_per_username(db, client):
    User.objects.create_user("me", password="the right one")
    for username in ("me", "ME", " me", "me", "me"):
        client.post(SIGN_IN_URL, {"username": username, "password": "wrong"})

    correct_password_response = client.post(SIGN_IN_URL, {"username": "me", "password": "the right one"})
    other_user_response = client.post(SIGN_IN_URL, {"username": "other", "password": "x"})

    assert "too many attempts" in get_main_text(correct_password_response)
    assert "too many" not in get_main_text(other_user_response)


def test_console_requires_csrf_token(active_session):
    client = Client(enforce_csrf_checks=True)
    client.force_login(User.objects.get(username="owner"))

    assert client.post("/console/studies/test/sessions/1/erase/").status_code == 403


def test_api_ignores_session_cookie(db):
    assert create_console_client().get("/api/v1/studies/").status_code == 401


def test_large_anonymous_upload_is_rejected(db, client):
    response = client.post(SIGN_IN_URL, {"file": SimpleUploadedFile("a", b"x" * 6_000_000)})

    assert response.status_code == 413
