"""The seeds and the clock that a session's data depend on. A simulation replaces both, to be reproducible."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from random import Random, SystemRandom

from django.utils import timezone

_SEED_BITS = 31  # A seed must fit a signed 32-bit column.
_SYSTEM_RNG = SystemRandom()

# Context variables, so that a simulation cannot affect real participants in other threads.
_seed_rng: ContextVar[Random] = ContextVar("seed_rng", default=_SYSTEM_RNG)
_frozen_time: ContextVar[datetime | None] = ContextVar("frozen_time", default=None)


@contextmanager
def run_deterministically(seed: str) -> Iterator[None]:
    """Derive the values of `draw_seed` from `seed`, and freeze `get_current_time`."""
    with _seed_rng.set(Random(seed)), _frozen_time.set(timezone.now()):
        yield


def draw_seed() -> int:
    return _seed_rng.get().getrandbits(_SEED_BITS)


def get_current_time() -> datetime:
    """Return the time by which the durations of steps and tasks are measured."""
    return _frozen_time.get() or timezone.now()


def is_clock_frozen() -> bool:
    return _frozen_time.get() is not None
