"""Services raise domain errors, which the console and the API map to HTTP statuses."""

import pytest

from study.export.scope import ExportScope
from study.models import Role, Study
from study.services.accounts import create_account
from study.services.errors import AccessDeniedError, NotFoundError
from study.services.exports import open_export
from study.services.permissions import require_role, set_role
from tests.support.researchers import create_api_client, create_console_client, get_main_text


@pytest.fixture
def viewer(study):
    create_account("researcher")
    user = create_account("viewer")
    set_role(study.study, None, "viewer", Role.VIEWER)
    return user


def test_non_member_gets_not_found_error(viewer):
    with pytest.raises(NotFoundError):
        require_role(Study, create_account("outsider"), Role.VIEWER, slug="test")


def test_low_role_gets_access_denied_error(viewer):
    with pytest.raises(AccessDeniedError, match="editors"):
        require_role(Study, viewer, Role.EDITOR, slug="test")


def test_unknown_export_file_raises_not_found_error(study):
    with pytest.raises(NotFoundError, match=r"absent\.csv"):
        open_export(ExportScope(study.study), None, "absent.csv")


def test_console_maps_export_errors_to_statuses(viewer):
    console = create_console_client("viewer")

    assert console.get("/console/studies/test/export/absent.csv").status_code == 404
    response = console.get("/console/studies/test/export/all.zip?recruiter_ids=on")
    assert response.status_code == 403
    assert "Only owners" in get_main_text(response)


def test_api_maps_export_errors_to_statuses(viewer):
    api = create_api_client("viewer")

    assert api.get("/api/v1/studies/test/export/absent.csv").status_code == 404
    response = api.get("/api/v1/studies/test/export/all.zip?recruiter_ids=true")
    assert response.status_code == 403
    assert "Only owners" in response.json()["detail"]
