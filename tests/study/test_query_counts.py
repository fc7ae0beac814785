"""The cost of a participant's requests, in SQL statements and in bytes."""

import re

from django.db import connection
from django.test import Client

from tests.support.browser_events import build_event, post_events
from tests.support.participant_client import ParticipantClient
from tests.support.session_copies import insert_session_copies
from tests.support.studies import SHORT_LIST_REPLACEMENT, create_kural_study

# A step type's count covers submitting its first page and rendering the next page.
EXPECTED_STATEMENT_COUNTS = {
    "link": 3,
    "consent": 31,
    "instructions": 10,
    "questionnaire": 16,
    "query": 22,
    "rank_clusters": 20,
    "judge": 15,
    "events": 5,
}


def capture_statements(action):
    """Return the SQL that `action` executes. Consecutive identical INSERTs are recorded once."""
    statements = []

    def record_statement(execute, sql, *arguments):
        is_repeated_insert = sql.startswith("INSERT") and statements[-1:] == [sql]
        if not is_repeated_insert and not sql.startswith(("PREPARE", "SAVEPOINT", "RELEASE")):
            statements.append(sql)
        return execute(sql, *arguments)

    with connection.execute_wrapper(record_statement):
        action()
    return statements


def capture_statements_by_request():
    statements_by_request = {"link": capture_statements(ParticipantClient)}
    participant = ParticipantClient()
    while (step_type := participant.step) != "done":
        statements = capture_statements(participant.submit_step)
        statements_by_request.setdefault(step_type, statements)
    events = [build_event() for _ in range(50)]
    statements_by_request["events"] = capture_statements(lambda: post_events(participant, events))
    return statements_by_request


def format_statements(request_name, statements):
    lines = [f"{number}. {sql}" for number, sql in enumerate(statements, 1)]
    return "\n".join([f'Statements of the request "{request_name}":', *lines])


def test_statement_counts_do_not_depend_on_session_count(collection):
    create_kural_study(("sessions: 3", "quota: 1000\nconditions: [{id: a}, {id: b}]"), SHORT_LIST_REPLACEMENT)
    ParticipantClient().advance_to("done")
    insert_session_copies(100)

    statements_by_request = capture_statements_by_request()

    assert statements_by_request.keys() == EXPECTED_STATEMENT_COUNTS.keys()
    for request_name, statements in statements_by_request.items():
        actual_count = len(statements)
        expected_count = EXPECTED_STATEMENT_COUNTS[request_name]
        if connection.vendor == "sqlite":
            assert actual_count == expected_count, format_statements(request_name, statements)
        else:  # PostgreSQL receives several statements in one round trip.
            assert actual_count <= expected_count, format_statements(request_name, statements)


def test_first_page_with_assets_is_under_60_kb(study):
    html = ParticipantClient().response.text
    pending_urls = re.findall(r'"(/static/[^"]+)"', html)
    uncompressed_bytes_by_url = {}
    while pending_urls:
        url = pending_urls.pop()
        if url in uncompressed_bytes_by_url:
            continue
        response = Client().get(url)
        assert "max-age=2592000" in response["Cache-Control"]
        content = response.getvalue()
        uncompressed_bytes_by_url[url] = len(content)
        base_url = url.rpartition("/")[0]
        imported_modules = re.findall(r'from "\./(.+)"', content.decode())
        pending_urls += [f"{base_url}/{module}" for module in imported_modules]

    assert len(uncompressed_bytes_by_url) > 10
    assert len(html) + sum(uncompressed_bytes_by_url.values()) < 60_000
