"""Fuzz the API from its OpenAPI schema: no server errors, and every response conforms."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_api_client

pytestmark = pytest.mark.slow

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]

# Operations that must return a 2xx status at least once, so that their success schema is checked.
# The others need a valid file, revision, collection name or upload key, which is generated only by chance.
EXPECTED_SUCCESSFUL_OPERATIONS = {
    "GET /api/v1/collections/",
    "GET /api/v1/collections/{slug}/clusters/",
    "GET /api/v1/collections/{slug}/embeddings/",
    "GET /api/v1/collections/{slug}/search/",
    "GET /api/v1/studies/",
    "GET /api/v1/studies/{slug}/",
    "GET /api/v1/studies/{slug}/analysis/",
    "GET /api/v1/studies/{slug}/draft/",
    "GET /api/v1/studies/{slug}/export/{name}",
    "GET /api/v1/studies/{slug}/sessions/",
    "GET /api/v1/studies/{slug}/sessions/{number}/",
    "GET /api/v1/studies/{slug}/sessions/{number}/events/",
    "GET /api/v1/studies/{slug}/versions/",
    "PATCH /api/v1/studies/{slug}/",
    "PATCH /api/v1/studies/{slug}/sessions/{number}/",
    "POST /api/v1/studies/{slug}/sessions/{number}/resume-link/",
    "DELETE /api/v1/studies/{slug}/sessions/{number}/",
}


def run_fuzz_cases(operation, base_url, headers):
    """Send valid and invalid requests to `operation`, validate the responses, and return their statuses."""
    status_codes = set()
    example_count = 3 if "analysis" in operation.path else int(os.environ.get("FUZZ_EXAMPLES", 15))
    # Generated path parameters would only produce 404s, so they are replaced with existing resources.
    path_parameters = {
        "slug": "corpus" if "/collections/" in operation.path else "test",
        "number": 1,
        "name": "all.zip",
    }

    @settings(max_examples=example_count, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))
    def check_case(case):
        for name in path_parameters.keys() & case.path_parameters:
            case.path_parameters[name] = path_parameters[name]
        response = case.call(base_url=base_url, headers=headers)
        status_codes.add(response.status_code)
        case.validate_response(response, checks=CHECKS)

    check_case()
    return status_codes


def test_every_operation_conforms_to_schema(server, study):
    ParticipantClient().advance_to("done")
    api = create_api_client()
    headers = {"Authorization": api.defaults["HTTP_AUTHORIZATION"]}
    schema = schemathesis.openapi.from_dict(api.get("/api/v1/schema/?format=json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    # Reads run first and deletions last, so that the resources still exist.
    operations.sort(key=lambda operation: (operation.method == "delete", operation.method != "get"))

    status_codes = {}
    for operation in operations:
        downloads_model = "embeddings" in operation.path and operation.method != "get"
        if not downloads_model:
            status_codes[operation.label] = run_fuzz_cases(operation, server, headers)

    successful_operations = {label for label, codes in status_codes.items() if min(codes) < 300}
    assert len(status_codes) >= 20
    assert EXPECTED_SUCCESSFUL_OPERATIONS - successful_operations == set(), status_codes
