"""A seeded shuffle that is stable across Python versions."""

import hashlib
from collections.abc import Callable, Iterable


def shuffle_by_hash[T](items: Iterable[T], seed: str, key: Callable[[T], object] = str) -> list[T]:
    """Sort by the SHA-256 hash of `seed` and `key(item)`. `random.shuffle` may differ between versions."""
    return sorted(items, key=lambda item: hashlib.sha256(f"{seed} {key(item)}".encode()).digest())
