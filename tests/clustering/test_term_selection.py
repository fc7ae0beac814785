import math
from types import SimpleNamespace

import numpy as np
import pytest

from clustering.algorithms.c3m import C3M
from clustering.features.term_selection import (
    compute_relevance_weight,
    compute_term_selection_value,
    select_terms,
)
from tests.clustering.lists import make_results_from_titles


def make_results_with_dfs(df_by_term, result_count=10, background_dfs=None):
    titles = [
        " ".join(term for term, df in df_by_term.items() if index < df) for index in range(result_count)
    ]
    background = None
    if background_dfs:
        background = SimpleNamespace(
            size=1000, document_frequencies=lambda terms: [background_dfs[term] for term in terms]
        )
    return make_results_from_titles(titles, background=background)


def test_relevance_weight_of_thesis_example():
    # A term in 1 of a cluster's 8 documents and 12 of all 50. Kural prints -0.27.
    expected = math.log10(1.5 * 31.5 / (7.5 * 11.5))
    assert compute_relevance_weight(np.array(1), 8, np.array(11), 42) == pytest.approx(expected)


def test_tsv_is_negative_if_both_factors_are():
    expected = -0.261357 * (11 / 42 - 1 / 8)
    assert compute_term_selection_value(np.array(1), 8, np.array(11), 42) == pytest.approx(expected, rel=1e-5)


def test_df_bounds_are_inclusive():
    results = make_results_with_dfs({"ant": 3, "bat": 4, "cat": 8, "dog": 9})
    assert select_terms(results, min_df=4, max_df=8, max_terms=70) == ["bat", "cat"]


def test_max_df_is_floored():
    # 80% of 11 is 8.8, so the only term may be in 8 results but not in 9.
    assert C3M().cluster(make_results_with_dfs({"cat": 8}, result_count=11)).clusters
    assert not C3M().cluster(make_results_with_dfs({"cat": 9}, result_count=11)).clusters


def test_prefers_terms_rare_in_background():
    results = make_results_with_dfs(
        {"ant": 8, "bat": 5, "cat": 5}, background_dfs={"ant": 700, "bat": 6, "cat": 90}
    )
    assert select_terms(results, min_df=4, max_df=8, max_terms=1) == ["bat"]


def test_ranks_by_df_without_background():
    # "paper" is a filler word, and "cat" precedes "dog" alphabetically.
    results = make_results_with_dfs({"dog": 5, "cat": 5, "ant": 4, "fox": 8, "paper": 8})
    assert select_terms(results, min_df=4, max_df=8, max_terms=2) == ["cat", "fox"]


def test_terms_absent_from_background():
    results = make_results_with_dfs({"ant": 8, "bat": 5}, background_dfs={"ant": 0, "bat": 0})
    assert select_terms(results, min_df=4, max_df=8, max_terms=1) == ["ant"]
