"""Contract: a prepared query returns what the ORM returns for the same QuerySet."""

import gc

import pytest
from django.db import connection, transaction
from django.db.models import Model
from django.test.utils import CaptureQueriesContext

from study.db import statements
from study.db.prepared_queries import PreparedQuery
from study.db.statements import SqlStatement, execute_statements, fetch_rows
from study.log import _fetch_session_for_update, browser_events
from study.models import Event, Judgement, Search, Session, Study
from study.participation import navigation
from study.steps import base, judge
from tests.support.participant_client import ParticipantClient
from tests.support.studies import JUDGE_STEP, QUERY_STEP, create_study

pytestmark = pytest.mark.driver

EVENT_ID = "0123456789abcdef0123456789abcdef"


def describe_instance(instance, depth=2):
    """Return every loaded attribute with its type, the model's state, and the related instances."""
    if not isinstance(instance, Model):
        return instance
    attributes = {name: (type(value), value) for name, value in vars(instance).items() if name != "_state"}
    state = instance._state
    related = {
        name: describe_instance(value, depth - 1) for name, value in state.fields_cache.items() if depth
    }
    return type(instance), attributes, state.db, state.adding, state.fetch_mode, related


def assert_matches_orm(query, *arguments):
    expected = [describe_instance(instance) for instance in query.build_queryset(*arguments)]
    actual = [describe_instance(instance) for instance in query(*arguments)]
    assert actual == expected
    return actual


@pytest.fixture
def session(collection):
    """A session with three of its 24 results judged, so that an outer join gives both rows and NULLs."""
    create_study(QUERY_STEP, JUDGE_STEP)
    ParticipantClient().advance_to("judge").submit(
        {"relevant-1": "1", "relevant-2": "0", "relevant-5": "1"}, "save"
    )
    Event.objects.filter(sequence=1).update(browser_id=EVENT_ID)
    return Session.objects.get()


def test_every_application_query_matches_orm(session):
    search = Search.objects.get()
    arguments_by_query = {
        navigation._fetch_latest_session: [session.participant.token],
        _fetch_session_for_update: [session.pk],
        browser_events._fetch_stored_events: [session.pk, EVENT_ID, "f" * 32],
        base._fetch_final_search: [session.pk],
        base._fetch_collection_version: [session.participant.version_id, "corpus"],
        judge._fetch_results_in_range: [search.pk, 1, 6],
        judge._fetch_search_with_judged_count: [search.pk],
    }
    application_queries = {
        candidate
        for candidate in gc.get_objects()
        if type(candidate) is PreparedQuery and candidate.build_queryset.__module__.startswith("study.")
    }
    assert arguments_by_query.keys() == application_queries
    for query, arguments in arguments_by_query.items():
        assert assert_matches_orm(query, *arguments)


def test_query_without_matches_returns_empty_list(session):
    assert assert_matches_orm(navigation._fetch_latest_session, "unknown") == []


def test_query_without_arguments_matches_orm(session):
    assert len(assert_matches_orm(PreparedQuery(lambda: Judgement.objects.order_by("pk")))) == 3


@pytest.mark.parametrize("slug", ["100%", "%s", "$1", "it's; --", "back\\slash", "Café 🦉"])
def test_sql_metacharacters_in_argument_are_data(db, slug):
    Study.objects.bulk_create([Study(slug=slug), Study(slug="other")])
    query = PreparedQuery(lambda value: Study.objects.filter(slug=value, draft__contains=""))
    assert len(assert_matches_orm(query, slug)) == 1


def test_query_is_built_once_per_argument_count(db):
    argument_counts = []

    @PreparedQuery
    def fetch_studies(*slugs):
        argument_counts.append(len(slugs))
        return Study.objects.filter(slug__in=slugs)

    for slugs in (["a"], ["b"], ["a", "b"], ["c", "d"]):
        fetch_studies(*slugs)
    assert argument_counts == [1, 2]


def test_deferred_field_loads_on_access(session):
    [search] = base._fetch_final_search(session.pk)
    assert search.clustering == Search.objects.get().clustering


@pytest.mark.postgresql
def test_replanning_call_returns_rows(session, monkeypatch):
    monkeypatch.setattr(statements, "REPLAN_INTERVAL", 3)
    with CaptureQueriesContext(connection) as queries:
        for _ in range(6):
            assert assert_matches_orm(navigation._fetch_latest_session, session.participant.token)
    assert [query["sql"] for query in queries].count("DISCARD PLANS") == 2


@pytest.mark.postgresql
def test_session_completes_when_every_call_replans(collection, monkeypatch):
    monkeypatch.setattr(statements, "REPLAN_INTERVAL", 1)
    create_study(QUERY_STEP, JUDGE_STEP)
    ParticipantClient().advance_to("done")
    assert Judgement.objects.count() == 24


def test_prepared_statement_survives_rollback(db):
    statement = SqlStatement("SELECT count(*) FROM study_study WHERE revision = %s /* rollback */", [7])
    with transaction.atomic():
        Study.objects.create(slug="a", revision=7)
        assert fetch_rows(statement) == [(1,)]
        transaction.set_rollback(True)
    assert fetch_rows(statement) == [(0,)]


def test_query_works_after_reconnection(transactional_db):
    Study.objects.create(slug="a")
    query = PreparedQuery(lambda slug: Study.objects.filter(slug=slug))
    query("a")
    connection.close()
    assert len(assert_matches_orm(query, "a")) == 1


def test_empty_batch_sends_nothing(db, django_assert_num_queries):
    with django_assert_num_queries(0):
        execute_statements([])
