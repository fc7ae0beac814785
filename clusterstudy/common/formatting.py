"""English formatting of counts and lists."""

from collections.abc import Iterable


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Format a count with its noun, such as "1,200 documents". `plural` overrides the regular plural."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def format_list(items: Iterable[object], conjunction: str = "and") -> str:
    """Join the distinct items, as in "a, b and c"."""
    *leading_items, last_item = list(dict.fromkeys(map(str, items))) or [""]
    if not leading_items:
        return last_item
    return f"{', '.join(leading_items)} {conjunction} {last_item}"
