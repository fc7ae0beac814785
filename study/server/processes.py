"""Child processes: their priority and their lifetime."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import django

from study.server.concurrency import has_slot, release_slot

PARENT_PID_VARIABLE = "_CLUSTERSTUDY_PARENT_PID"

_PARENT_POLL_SECONDS = 0.25
_subprocess_lock = threading.Lock()  # Each subprocess takes a core and hundreds of megabytes.


def run_in_subprocess[T](function: Callable[[], T]) -> T:
    """Keep a request's long computation out of the web worker, where a thread would contend for the GIL."""
    if not has_slot():
        return function()
    with (
        release_slot(),
        _subprocess_lock,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _initialise_subprocess) as pool,
    ):
        return pool.submit(function).result()


def _initialise_subprocess() -> None:
    exit_with_parent()
    django.setup()
    lower_process_priority()


def lower_process_priority() -> None:
    """Give participants' requests precedence over this process."""
    if hasattr(os, "nice"):
        os.nice(15)


def exit_with_parent() -> None:
    """Exit soon after the parent dies, so that no orphan keeps a port or writes files."""
    # The parent may have died while this process was starting, so `getppid` comes last.
    parent = multiprocessing.parent_process()
    parent_pid = parent.pid if parent else int(os.environ.get(PARENT_PID_VARIABLE, os.getppid()))

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch_parent, daemon=True).start()
