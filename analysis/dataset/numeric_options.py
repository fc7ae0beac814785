"""Choice questions whose options are numbers, such as -2 to +2. Their answers are exported as numbers."""

import re
from collections.abc import Mapping
from functools import lru_cache

# With a leading or trailing zero, as in 007 or 1.50, it is a label that a number would not preserve.
_NUMERIC_OPTION_PATTERN = re.compile(r"[-+\u2212]?(?:0|[1-9][0-9]{0,8})(?:\.[0-9]{0,3}[1-9])?")


@lru_cache(maxsize=1024)
def parse_numeric_options(options: tuple[str, ...]) -> Mapping[str, float]:
    """Return the value of each option that is a point of a numeric scale. Other options may be opt-outs."""
    labels = list(filter(_NUMERIC_OPTION_PATTERN.fullmatch, options))
    values = {label: float(label.replace("\u2212", "-")) for label in labels}
    # Without a zero or a negative option, a plus sign is part of a label, as in the dialling code +44.
    has_literal_plus = any(label.startswith("+") for label in labels) and min(values.values()) > 0
    has_duplicate_value = len(set(values.values())) < len(values)
    return {} if has_literal_plus or has_duplicate_value else values
