"""The identifier of a subset of a result list, as stored and exported in the `subset` column."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

_LEVEL_SEPARATOR = " / "
_UNION_SEPARATOR = " + "


class GroupKey(NamedTuple):
    """The identifier of a result group within one view, such as "cluster 3"."""

    kind: str
    """One of "cluster", "index" and "site"."""
    number: int
    """The 1-based number of the group among those of its kind."""

    @classmethod
    def parse(cls, text: str) -> Self:
        kind, _, number = text.partition(" ")
        if not kind or not number.isdecimal():
            raise ValueError(f'group key must be a kind and a number, such as "cluster 3", got "{text}".')
        return cls(kind, int(number))

    def __str__(self) -> str:
        return f"{self.kind} {self.number}"


@dataclass(frozen=True)
class SubsetPath:
    """The selections that lead from the full result list to a subset.

    Each level is a union of groups. "index 2 / cluster 1 + cluster 3" is the union of clusters 1 and 3 of the
    results of index phrase 2. The empty path is the full list.
    """

    levels: tuple[tuple[GroupKey, ...], ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse the output of `str`. Raise ValueError if `text` is malformed."""
        if not text:
            return cls()
        levels = (level.split(_UNION_SEPARATOR) for level in text.split(_LEVEL_SEPARATOR))
        return cls(tuple(tuple(map(GroupKey.parse, keys)) for keys in levels))

    def __str__(self) -> str:
        return _LEVEL_SEPARATOR.join(_UNION_SEPARATOR.join(map(str, keys)) for keys in self.levels)

    @property
    def parent(self) -> SubsetPath:
        """The path without its last level. The empty path is its own parent."""
        return SubsetPath(self.levels[:-1])

    @property
    def group_kind(self) -> str:
        """The kind of the first group of the last level, or "" for the full list."""
        return self.levels[-1][0].kind if self.levels else ""

    @property
    def group_number(self) -> int:
        """The number of the first group of the last level, or 0 for the full list."""
        return self.levels[-1][0].number if self.levels else 0

    def select_groups(self, keys: Iterable[GroupKey]) -> SubsetPath:
        """Return the path of the union of the groups `keys` within this subset, or `self` without keys."""
        level = tuple(keys)
        return SubsetPath((*self.levels, level)) if level else self


class SubsetLevel(NamedTuple):
    """Subsets with the same parent and group kind are listed on the same page."""

    parent: str
    kind: str


def parse_subset_level(text: str) -> SubsetLevel:
    """Unlike `SubsetPath.parse`, accept any text, since tables from other systems name their own subsets."""
    parent, _, last_level = text.rpartition(_LEVEL_SEPARATOR)
    return SubsetLevel(parent, kind=last_level.partition(" ")[0])
