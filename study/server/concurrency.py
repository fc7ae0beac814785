"""Limits the number of requests that one worker process runs concurrently.

Throughput is highest with few runnable threads, but blocking I/O must not delay other requests. So a request
holds one of a few slots, and releases it while it waits. Each slot owns a database connection, so waiting
requests hold none.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from queue import SimpleQueue

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

# A health check costs as much as a query, so it is skipped for a connection that was used recently.
HEALTH_CHECK_IDLE_SECONDS = 0.5


@dataclass
class _Slot:
    limiter: ConcurrencyLimiter
    connection: BaseDatabaseWrapper
    released_at: float = 0


class _ThreadState(threading.local):
    slot: _Slot | None = None


_thread_state = _ThreadState()


class ConcurrencyLimiter:
    """Grants slots in FIFO order. A semaphore would let new requests overtake waiting ones."""

    def __init__(self, slot_count: int) -> None:
        self._free_slots = [
            _Slot(self, connections.create_connection(DEFAULT_DB_ALIAS)) for _ in range(slot_count)
        ]
        self._waiters: deque[SimpleQueue[_Slot]] = deque()
        self._lock = threading.Lock()
        for slot in self._free_slots:
            slot.connection.inc_thread_sharing()

    @property
    def queue_length(self) -> int:
        return len(self._waiters)

    def acquire(self) -> None:
        """Wait for a slot, and make its connection this thread's default one."""
        waiter: SimpleQueue[_Slot] = SimpleQueue()
        with self._lock:
            if self._free_slots:
                waiter.put(self._free_slots.pop())
            else:
                self._waiters.append(waiter)
        slot = waiter.get()
        _thread_state.slot = slot
        connections[DEFAULT_DB_ALIAS] = slot.connection
        was_idle = time.monotonic() - slot.released_at > HEALTH_CHECK_IDLE_SECONDS
        if was_idle and slot.connection.connection and not slot.connection.is_usable():
            slot.connection.close()

    def release(self) -> None:
        slot = _thread_state.slot
        assert slot is not None
        _thread_state.slot = None
        del connections[DEFAULT_DB_ALIAS]
        slot.connection.close_if_unusable_or_obsolete()
        slot.released_at = time.monotonic()
        with self._lock:
            if self._waiters:
                self._waiters.popleft().put(slot)
            else:
                self._free_slots.append(slot)


def has_slot() -> bool:
    return _thread_state.slot is not None


@contextmanager
def release_slot() -> Iterator[None]:
    """Let other requests run during blocking I/O. A transaction needs its connection, so it keeps its slot.

    The caller must hold no lock that another request may wait for.
    """
    slot = _thread_state.slot
    if slot is None or slot.connection.in_atomic_block:
        yield
        return
    slot.limiter.release()
    try:
        yield
    finally:
        slot.limiter.acquire()
