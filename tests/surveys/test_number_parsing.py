from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surveys.number_parsing import AmbiguousNumberError, format_number, parse_number


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "2.000", "2000"),
        ("de", "0,125", "0.125"),
        ("de", "1,125", "1.125"),
        ("de", "−3", "-3"),
        ("de", "– 3,5", "-3.5"),
        ("de", "2.5", "2.5"),
        ("de", "0.125", "0.125"),
        ("de", "1.234,5", "1234.5"),
        ("de", "1.000.000", "1000000"),
        ("de-CH", "2’000.5", "2000.5"),
        ("de-CH", "1.125", "1.125"),
        ("fr", "2\u202f000,5", "2000.5"),
        ("en", "1,000", "1000"),
        ("en", "1.125", "1.125"),
        ("en", "1,5", "1.5"),
        ("en", "1234,567", "1234.567"),
        ("en", ".5", "0.5"),
        ("en", "+007", "7"),
        ("en-IN", "12,34,567", "1234567"),
        ("es-MX", "1.125", "1.125"),
        ("ar", "\u200f-١٫٥٠٠", "-1.5"),
        ("ar", "١٬٥٠٠", "1500"),
        ("ja", "－１２．５", "-12.5"),
        ("xx-unknown", "1.125", "1.125"),
    ],
)
def test_parses_by_language(language, text, expected):
    assert parse_number(text, language) == Decimal(expected)


@pytest.mark.parametrize(
    ("language", "text"),
    [("de", "1.125"), ("de", "2,000"), ("en", "1,500"), ("en", "2.000"), ("pt", "-1.500")],
)
def test_ambiguous_number_has_two_interpretations(language, text):
    with pytest.raises(AmbiguousNumberError) as error:
        parse_number(text, language)
    assert error.value.as_integer == 1000 * error.value.as_decimal
    for value in (error.value.as_integer, error.value.as_decimal):
        assert parse_number(format_number(value, language), language) == value


def test_integer_question_reads_group_separator():
    assert parse_number("1.500", "de", is_integer=True) == 1500


@pytest.mark.parametrize(
    "text",
    ["", "-", "nan", "1e3", "1,2,3", "1.2.3", "1 2", "12,34.5", "3-4", "--3", "1" * 16, "½", "10²", "5."],
)
def test_rejects_malformed_number(text):
    with pytest.raises(ValueError, match="text has"):
        parse_number(text, "en")


@given(
    st.decimals(-(10**12), 10**12, places=9) | st.decimals(-999, 999, places=3), st.sampled_from(["en", "de"])
)
def test_formatted_number_parses_back(value, language):
    assert parse_number(format_number(value, language), language) == value
