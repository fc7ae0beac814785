"""Contract: the backend holds its file lock for exactly the duration of a transaction."""

import fcntl
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
from django.db import OperationalError, connection, transaction
from django.db.backends.sqlite3 import base

from study.db.sqlite.base import DatabaseWrapper
from study.models import Study

pytestmark = pytest.mark.sqlite
BEGIN_OPTIONS = {"autocommit": False, "force_begin_transaction_with_broken_autocommit": True}


def is_locked(database_path):
    with Path(f"{database_path}.lock").open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@pytest.fixture
def database_settings(tmp_path, django_db_blocker):
    options = {"timeout": 0.1, "transaction_mode": "IMMEDIATE"}
    with django_db_blocker.unblock():
        yield connection.settings_dict | {"NAME": tmp_path / "database", "OPTIONS": options}


@pytest.mark.parametrize("name", ["_start_transaction_under_autocommit", "_set_autocommit", "_close"])
def test_overridden_method_exists_in_django(name):
    assert hasattr(base.DatabaseWrapper, name)


@pytest.mark.parametrize("end_action", ["commit", "exception", "set_rollback", "close"])
def test_lock_is_released_when_transaction_ends(transactional_db, end_action):
    path = connection.settings_dict["NAME"]
    with suppress(ZeroDivisionError), transaction.atomic():
        with transaction.atomic():
            Study.objects.create(slug="a")
        was_locked = is_locked(path)
        if end_action == "exception":
            raise ZeroDivisionError
        if end_action == "set_rollback":
            transaction.set_rollback(True)
        if end_action == "close":
            connection.close()
    assert was_locked
    assert not is_locked(path)
    assert Study.objects.exists() is (end_action == "commit")


def test_lock_is_released_when_begin_fails(database_settings):
    with (
        closing(sqlite3.connect(database_settings["NAME"])) as other_connection,
        closing(DatabaseWrapper(database_settings)) as wrapper,
    ):
        other_connection.execute("BEGIN IMMEDIATE")
        with pytest.raises(OperationalError, match="database is locked"):
            wrapper.set_autocommit(**BEGIN_OPTIONS)
        assert not is_locked(database_settings["NAME"])


def test_writer_can_retry_after_timeout(database_settings):
    holder = DatabaseWrapper(database_settings, "holder")
    holder.set_autocommit(**BEGIN_OPTIONS)
    with closing(DatabaseWrapper(database_settings, "waiter")) as waiter:
        with pytest.raises(OperationalError, match=r"write lock for 0\.1 s"):
            waiter.set_autocommit(**BEGIN_OPTIONS)
        holder.close()
        database_settings["OPTIONS"]["timeout"] = 30
        waiter.set_autocommit(**BEGIN_OPTIONS)
        assert is_locked(database_settings["NAME"])
