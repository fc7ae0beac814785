"""Locale-aware parsing and formatting of the numbers that participants enter."""

import re
import unicodedata
from decimal import Decimal
from functools import cache

_SIGN_AND_DIGITS_PATTERN = re.compile(r"([-+]?)\s*([\d.,' ]{1,40})")
_MAX_INTEGER_DIGITS = 15
"""A float represents every integer of this length exactly."""
_MAX_FRACTION_DIGITS = 9
# Groups of three or, as in India, of two before the last.
_GROUPED_INTEGER_PATTERN = re.compile(r"[1-9]\d{0,2}([.,' ])(?:(?:\d{3}\1)*|(?:\d{2}\1)*)\d{3}")
_ARABIC_DECIMAL_SEPARATOR = "\u066b"
_REPLACEMENTS = str.maketrans(
    dict.fromkeys("\u2010\u2012\u2013\u2212", "-")  # Hyphen, dashes and the minus sign
    | dict.fromkeys("\u2019\u066c", "'")  # Swiss and Arabic group separators
    | dict.fromkeys("\u061c\u200e\u200f", "")  # Direction marks
    | {_ARABIC_DECIMAL_SEPARATOR: "."}
)


class AmbiguousNumberError(ValueError):
    """The only separator could mark either thousands or decimals."""

    def __init__(self, as_integer: Decimal, as_decimal: Decimal) -> None:
        super().__init__(f"The number could be {as_integer} or {as_decimal}.")
        self.as_integer = as_integer
        self.as_decimal = as_decimal


def parse_number(text: str, language: str, *, is_integer: bool = False) -> Decimal:
    """Raise ValueError unless `text` has one plausible value. With `is_integer`, an integer is expected."""
    normalised_text = unicodedata.normalize("NFKC", text).translate(_REPLACEMENTS).strip()
    match = _SIGN_AND_DIGITS_PATTERN.fullmatch(normalised_text)
    # Normalisation would turn 10² into 102.
    if not match or any(character.isdigit() and not character.isdecimal() for character in text):
        raise ValueError("text has characters other than a sign, digits and separators.")
    sign, body = match.groups()
    body = "".join(str(unicodedata.decimal(character, character)) for character in body)
    as_integer = None if _ARABIC_DECIMAL_SEPARATOR in text else _parse_integer(body)
    as_decimal = _parse_decimal(body)
    if as_integer is not None and as_decimal is not None:
        # One separator before three digits, as in 2.000: the language and the digits must agree on its role.
        has_decimal_separator = get_decimal_separator(language) in body
        suggests_integer = is_integer or body.endswith("000")
        if has_decimal_separator and not suggests_integer:
            return Decimal(sign + as_decimal)
        if suggests_integer and not has_decimal_separator:
            return Decimal(sign + as_integer)
        raise AmbiguousNumberError(Decimal(sign + as_integer), Decimal(sign + as_decimal))
    digits = as_integer or as_decimal
    if digits is None:
        raise ValueError("text has misplaced separators or too many digits.")
    return Decimal(sign + digits)


def format_number(value: Decimal, language: str = "en") -> str:
    """Format `value` with no exponent, grouping or trailing zeros."""
    # Adding 0 turns -0 into 0.
    return f"{value.normalize() + 0:f}".replace(".", get_decimal_separator(language))


@cache
def get_decimal_separator(language: str) -> str:
    # Imported here, since a study without number questions never needs the locale data.
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol

    for tag in (language, language.partition("-")[0]):
        try:
            return "," if get_decimal_symbol(Locale.parse(tag, sep="-")) == "," else "."
        except ValueError, UnknownLocaleError:
            continue
    return "."


def _parse_integer(body: str) -> str | None:
    if not (body.isdecimal() or _GROUPED_INTEGER_PATTERN.fullmatch(body)):
        return None
    digits = re.sub(r"\D", "", body)
    return digits if len(digits) <= _MAX_INTEGER_DIGITS else None


def _parse_decimal(body: str) -> str | None:
    """Parse `body` with its last separator as the decimal separator."""
    match = re.fullmatch(rf"(.*)([.,])(\d{{1,{_MAX_FRACTION_DIGITS}}})", body)
    if not match or match[2] in match[1]:
        return None
    integer_part = _parse_integer(match[1] or "0")
    return None if integer_part is None else f"{integer_part}.{match[3]}"
