"""The document record, and sort and comparison keys for its id and title."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

_MAX_HEADING_CHARACTERS = 100

ExternalClusters = list[tuple[str, list[int]]]
"""Each cluster's label and the indices of its members in a result list. Pydantic reads this alias."""


@dataclass(slots=True)
class Document:
    """One record of a collection.

    Parameters
    ----------
    id : str
        Unique within the collection.
    title, abstract : str
        The only fields that are searched and clustered.
    authors : sequence of str
    year : int or None
    source, doi, url : str
        Bibliographic fields. These, `authors` and `year` are displayed during judging.
    metadata : mapping
        The other fields of the input record.
    """

    id: str
    title: str = ""
    abstract: str = ""
    authors: Sequence[str] = ()
    year: int | None = None
    source: str = ""
    doi: str = ""
    url: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def replace_abstract(self, passage: str | None) -> Document:
        """Return a copy whose abstract is `passage`, or this document if `passage` is None."""
        return self if passage is None else replace(self, abstract=passage)

    @property
    def heading(self) -> str:
        """The title or, if that is empty, the first words of the abstract."""
        if self.title:
            return self.title
        abstract_prefix = self.abstract[: 2 * _MAX_HEADING_CHARACTERS]
        if not abstract_prefix.strip():
            abstract_prefix = "Untitled"
        return textwrap.wrap(abstract_prefix, _MAX_HEADING_CHARACTERS)[0] + " …"


def get_id_sort_key(identifier: str) -> tuple[bool, int, str, str]:
    """Return a key that sorts integer ids first, numerically, and then other ids lexicographically."""
    is_integer = identifier.isdecimal()
    # Digit strings are compared because int() rejects very long ones.
    digits = identifier.lstrip("0") if is_integer else ""
    return not is_integer, len(digits), digits, identifier


def normalise_title(title: str) -> str:
    """Return a comparison key that ignores case and a trailing full stop."""
    return title.casefold().rstrip(" .")
