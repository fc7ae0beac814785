"""CSV output that is escaped against spreadsheet formula injection."""

import csv
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

_FORMULA_PREFIXES = ("=", "+", "-", "@", "'", "\t", "\r")


def escape_formula(value: object) -> object:
    """Prefix an apostrophe to a string that a spreadsheet would evaluate as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) else value


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and text.startswith(_FORMULA_PREFIXES, 1) else text


def write_csv(stream: SupportsWrite[str], columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(stream)
    writer.writerow(columns)
    writer.writerows(map(escape_formula, row) for row in rows)
