"""Contract: a thread with a slot uses the ORM as usual, on that slot's connection."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections, transaction

from study.models import Study
from study.server import concurrency
from study.server.concurrency import ConcurrencyLimiter, has_slot, release_slot
from tests.support.processes import wait_until

pytestmark = pytest.mark.driver

TIMEOUT_SECONDS = 60


@pytest.fixture
def limiter(transactional_db):
    limiter = ConcurrencyLimiter(1)
    yield limiter
    run_with_slot(limiter, lambda: connection.close())


@contextmanager
def acquire_slot(limiter):
    limiter.acquire()
    try:
        yield
    finally:
        limiter.release()


def run_with_slot(limiter, function):
    """Run `function` in a new thread, as a request would."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(acquire_slot(limiter)(function)).result(TIMEOUT_SECONDS)


def get_driver_connection():
    connection.ensure_connection()
    return connection.connection


def test_write_in_slot_is_committed(limiter):
    run_with_slot(limiter, lambda: Study.objects.create(slug="a"))
    assert Study.objects.get().slug == "a"


def test_threads_share_connection_of_slot(limiter):
    assert run_with_slot(limiter, get_driver_connection) is run_with_slot(limiter, get_driver_connection)


def test_slots_are_granted_in_arrival_order(limiter):
    order = []
    may_finish = threading.Event()

    def wait_in_slot():
        order.append("holder")
        may_finish.wait(TIMEOUT_SECONDS)

    with ThreadPoolExecutor(6) as pool:
        pool.submit(acquire_slot(limiter)(wait_in_slot))
        wait_until(lambda: order)
        for index in range(5):
            pool.submit(acquire_slot(limiter)(order.append), index)
            wait_until(lambda index=index: limiter.queue_length == index + 1)
        assert order == ["holder"]
        may_finish.set()
    assert order == ["holder", 0, 1, 2, 3, 4]


def test_released_slot_serves_another_request(limiter):
    def wait_for_other_request():
        slot_connection = connections[DEFAULT_DB_ALIAS]
        with release_slot():
            assert connections[DEFAULT_DB_ALIAS] is not slot_connection
            run_with_slot(limiter, lambda: Study.objects.create(slug="a"))
        assert connections[DEFAULT_DB_ALIAS] is slot_connection
        return Study.objects.count()

    assert run_with_slot(limiter, wait_for_other_request) == 1


def test_slot_is_reacquired_after_exception(limiter):
    def fail_while_released():
        with pytest.raises(TimeoutError), release_slot():
            raise TimeoutError
        return has_slot()

    assert run_with_slot(limiter, fail_while_released)


def test_transaction_keeps_its_slot(limiter):
    def release_in_transaction():
        with transaction.atomic(), release_slot():
            return has_slot()

    assert run_with_slot(limiter, release_in_transaction)


def test_release_without_slot_keeps_connection(db):
    expected = connections[DEFAULT_DB_ALIAS]
    with release_slot():
        assert connections[DEFAULT_DB_ALIAS] is expected


def terminate_backend(limiter):
    pid = run_with_slot(limiter, lambda: get_driver_connection().info.backend_pid)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(%s, 60000)", [pid])


@pytest.mark.postgresql
def test_idle_connection_is_replaced_before_use(limiter, monkeypatch):
    monkeypatch.setattr(concurrency, "HEALTH_CHECK_IDLE_SECONDS", 0)
    terminate_backend(limiter)
    assert run_with_slot(limiter, Study.objects.count) == 0


@pytest.mark.postgresql
def test_recent_connection_is_replaced_after_failure(limiter, monkeypatch):
    monkeypatch.setattr(concurrency, "HEALTH_CHECK_IDLE_SECONDS", float("inf"))
    terminate_backend(limiter)
    with pytest.raises(OperationalError):
        run_with_slot(limiter, Study.objects.count)
    assert run_with_slot(limiter, Study.objects.count) == 0
