"""The values of a rating scale's points, which need not be 1..n."""

import re
from collections.abc import Sequence

_NUMBER_PATTERN = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)")


def parse_scale_values(values: Sequence[str]) -> tuple[float, ...] | None:
    """Return None unless `values` are distinct numbers."""
    if not all(map(_NUMBER_PATTERN.fullmatch, values)):
        return None
    numbers = tuple(map(float, values))
    return numbers if len(set(numbers)) == len(numbers) else None


def list_default_values(point_count: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, point_count + 1))


def derive_scale_values(labels: Sequence[str], coding: str) -> tuple[str, ...] | None:
    """Recover the value of each of `labels` for a codebook that has no `values` column.

    `coding` ends with "value = label" for each point whose value is not its label. Return None if the
    values are 1..n, or if nothing indicates otherwise.
    """
    labels = [" ".join(label.split()) for label in labels]
    remaining_coding = " ".join(coding.split())
    default_values = list_default_values(len(labels))
    values = []
    has_nondefault_entry = False
    for label, default_value in zip(reversed(labels), reversed(default_values), strict=True):
        # The item's label precedes the entries, and may resemble one, as in "x = 1".
        value_pattern = _NUMBER_PATTERN.pattern if label == default_value else r"[^;]+?"
        entry = re.search(rf"(?:^|; )({value_pattern}) = ?{re.escape(label)} ?$", remaining_coding)
        if entry:
            remaining_coding = remaining_coding[: entry.start()]
            has_nondefault_entry |= entry[1] != default_value
        values.append(entry[1] if entry else label)
    inferred_values = tuple(reversed(values))
    if inferred_values == default_values or len(set(inferred_values)) < len(inferred_values):
        return None
    return inferred_values if has_nondefault_entry or parse_scale_values(inferred_values) else None
