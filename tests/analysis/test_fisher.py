import json
import math
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis import fisher_exact
from analysis.stats import fisher
from analysis.stats.significance import compute_sign_test_p_value
from clusterstudy.common.errors import InputError


@pytest.fixture(scope="module")
def kural_tables(test_data):
    return json.loads((test_data / "kural-tables.json").read_text())


def build_table_strategy(row_count, column_count, max_count):
    rows = st.lists(st.integers(0, max_count), min_size=column_count, max_size=column_count)
    return st.lists(rows, min_size=row_count, max_size=row_count)


def compute_weight(table):
    """Return a value proportional to the probability of `table`, given its margins."""
    return Fraction(1, math.prod(math.factorial(cell) for row in table for cell in row))


def sum_columns(table):
    return list(map(sum, zip(*table, strict=True)))


def test_p_values_match_kural_tables(kural_tables):
    tables = kural_tables["fisher"] + kural_tables["fisher_other"]
    assert len(tables) == 19
    for table in tables:
        result = fisher_exact(table["counts"])
        assert result.pvalue == pytest.approx(table["exact_p"], rel=1e-8), table["table"]
        assert result.exact is True, table["table"]


def test_sign_tests_match_kural_tables(kural_tables):
    rows = kural_tables["sign_tests"]["rows"]
    p_values = [compute_sign_test_p_value(row["a_better"], row["b_better"]) for row in rows]
    assert len(rows) > 10
    assert p_values == pytest.approx([row["sign_p"] for row in rows])


@given(build_table_strategy(row_count=3, column_count=3, max_count=2))
def test_matches_exhaustive_enumeration(table):
    row_candidates = [
        [cells for cells in product(range(7), repeat=3) if sum(cells) == sum(row)] for row in table
    ]
    weights = [
        compute_weight(candidate)
        for candidate in product(*row_candidates)
        if sum_columns(candidate) == sum_columns(table)
    ]
    expected = sum(weight for weight in weights if weight <= compute_weight(table)) / sum(weights)
    assert fisher_exact(table).pvalue == pytest.approx(float(expected))


@given(build_table_strategy(row_count=2, column_count=2, max_count=200))
def test_two_by_two_matches_scipy(table):
    assert fisher_exact(table).pvalue == pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-6, abs=0)


@pytest.mark.parametrize("limit", ["MAX_NETWORK_ARCS", "MAX_PARTIAL_TABLES"])
def test_large_table_uses_seeded_monte_carlo(monkeypatch, limit):
    table = [[5, 1, 2], [1, 4, 2], [2, 2, 5], [3, 0, 1]]
    exact_p_value = fisher_exact(table).pvalue
    monkeypatch.setattr(fisher, limit, 3)

    result = fisher_exact(table)

    assert result.exact is False
    assert result.pvalue == pytest.approx(exact_p_value, abs=0.003)
    assert fisher_exact(table) == result


@pytest.mark.parametrize(
    ("counts", "detail"),
    [
        ([1, 2], r"shape \(2,\)"),
        ([[1, 2], [3]], "unequal length"),
        ([[1, -1], [1, 1]], "got -1"),
        ([[1.5, 1], [1, 1]], r"got 1\.5"),
        ([["a"]], "non-numeric"),
    ],
)
def test_invalid_counts_are_rejected(counts, detail):
    with pytest.raises(InputError, match=f"^counts .*{detail}"):
        fisher_exact(counts)
