"""A memoising dictionary, which `map` and `str.translate` can read without a Python call on a hit."""

from collections.abc import Callable

MAX_CACHE_ENTRIES = 400_000


class BoundedCache[K, V](dict[K, V]):
    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        # A large collection has millions of words that occur once. Frequent ones are soon cached again.
        if len(self) >= MAX_CACHE_ENTRIES:
            self.clear()
        value = self._compute(key)
        self[key] = value
        return value
