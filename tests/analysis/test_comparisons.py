"""Kural's four comparisons, against worked examples and a naive reference implementation."""

from fractions import Fraction
from itertools import permutations
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import analyse
from tests.analysis.tables import EXAMPLE_SEARCH, generate_study_searches, make_search, write_tables


def run_comparisons(directory, *searches, **options):
    report = analyse(write_tables(directory, *searches), **options)
    return {
        (comparison.name, comparison.representation, comparison.k): comparison
        for comparison in report.comparisons
    }


@pytest.mark.parametrize(
    ("name", "representation", "k", "a", "b"),
    [
        ("top_vs_list", "D", 1, 3 / 3, 2 / 3),  # {1 4 7} against {1 2 3}
        ("top_vs_list", "D", 2, 4 / 6, 3 / 6),  # {1 2 4 5 7 8}, with 4 once, against 1-6
        ("top_vs_list", "E", 1, 0 / 3, 2 / 3),  # {3 6 9} against {1 2 3}
        ("last_vs_list", "D", 1, 0 / 3, 0 / 3),  # {3 6 9} against {8 9 10}
        ("last_vs_list", "D", 2, 2 / 7, 2 / 7),  # {2 3 4 5 6 8 9} against 4-10
        ("last_vs_list", "E", 1, 2 / 4, 1 / 4),  # {2 4 5 8} against 7-10
        ("excluded_vs_list", "D", 1, 3 / 3, 2 / 3),  # {1 2 4} against {1 2 3}
        ("excluded_vs_list", "D", 2, 4 / 6, 3 / 6),  # {1 2 4 5 7 8} against 1-6
        ("excluded_vs_list", "E", 1, 1 / 3, 2 / 3),  # {1 3 6}: the shared 4 goes too
        ("excluded_vs_top", "E", 1, 1 / 3, 0 / 3),  # {1 3 6} against {3 6 9}
        ("excluded_vs_top", "E", 2, 2 / 6, 3 / 6),  # {1 3 6 7 9 10} against {1 3 4 6 7 9}
    ],
)
def test_worked_example(tmp_path, name, representation, k, a, b):
    comparison = run_comparisons(tmp_path, EXAMPLE_SEARCH)[name, representation, k]
    assert comparison.n == 1
    assert comparison.mean_a == a
    assert comparison.mean_b == b
    assert comparison.wins == int(a > b)
    assert comparison.ties == int(a == b)
    assert comparison.losses == int(a < b)


def test_worked_example_chance_level(tmp_path):
    comparison = run_comparisons(tmp_path, EXAMPLE_SEARCH, EXAMPLE_SEARCH)["top_vs_list", "D", 1]
    # Each cluster is first in 1/3 of the permutations: 3/3 - 2/3, 2/4 - 3/4 and 0/3 - 2/3 average -7/36.
    assert comparison.chance_difference == pytest.approx(-7 / 36)
    # In 36ths, a search deviates by 19, -2 or -17. The studentised statistic |x + y| / sqrt(x^2 + y^2) is
    # largest if x = y, as observed, which holds for three of the nine pairs.
    assert comparison.chance_p == pytest.approx(3 / 9, abs=0.01)


def test_list_shorter_than_cutoff_after_exclusion(tmp_path):
    search = make_search("1000", [[1, 2, 3], [2, 3, 4]], D=[1, 2])
    comparison = run_comparisons(tmp_path, search)["excluded_vs_list", "D", 1]
    assert comparison.mean_a == 1
    assert comparison.mean_b == 1 / 3


@pytest.mark.parametrize(
    ("ranks", "eligible_count"),
    [
        ([1, 2, 3, 4], 1),
        ([9, 2, 5, 7], 1),
        ([1, 2, 3, 3], 1),
        ([1, 2, 2, 2], 0),
        ([1, 1, 1, 1], 0),
        ([1, 2, 3, None], 0),
    ],
)
def test_exclusion_measures_require_last_cluster(tmp_path, ranks, eligible_count):
    comparisons = run_comparisons(tmp_path, make_search("1010", [[1], [2], [3], [4]], D=ranks))
    assert {comparison.name: comparison.n for comparison in comparisons.values() if comparison.k == 1} == {
        "top_vs_list": 1,
        "last_vs_list": eligible_count,
        "excluded_vs_list": eligible_count,
        "excluded_vs_top": eligible_count,
    }


def compute_reference_sides(relevant, clusters, ranks, k):
    """Return (a, b) for each measure that is defined."""
    ranked_list = list(range(1, len(relevant) + 1))
    distinct_ranks = sorted({rank for rank in ranks if rank})

    def get_documents(selected_ranks):
        return set().union(
            *(members for members, rank in zip(clusters, ranks, strict=True) if rank in selected_ranks)
        )

    def compute_precision(documents):
        return Fraction(sum(relevant[document - 1] == "1" for document in documents), len(documents))

    top = get_documents(distinct_ranks[:k])
    list_precision = compute_precision(ranked_list[: len(top)])
    sides = {"top_vs_list": (compute_precision(top), list_precision)}
    if all(ranks) and (len(distinct_ranks) == len(ranks) or len(distinct_ranks) > 2):
        last = get_documents(distinct_ranks[-k:])
        sides["last_vs_list"] = (compute_precision(last), compute_precision(ranked_list[-len(last) :]))
        excluded = get_documents(distinct_ranks[-1:])
        retained = [document for document in ranked_list if document not in excluded][: len(top)]
        if retained:
            sides["excluded_vs_list"] = (compute_precision(retained), list_precision)
            sides["excluded_vs_top"] = (compute_precision(retained), compute_precision(top))
    return sides


@st.composite
def search_strategy(draw):
    relevant = draw(st.text("01", min_size=2, max_size=12))
    clusters = draw(st.lists(st.sets(st.integers(1, len(relevant)), min_size=1), min_size=2, max_size=5))
    ranks = st.sampled_from([1, 2, 3, 4, 5, 6, None])
    return make_search(relevant, clusters, D=draw(st.tuples(*[ranks] * len(clusters)).filter(any)))


@settings(max_examples=60)
@given(st.lists(search_strategy(), min_size=1, max_size=4))
def test_comparisons_match_reference(tmp_path_factory, searches):
    comparisons = run_comparisons(tmp_path_factory.mktemp("t"), *searches, max_relevant_percent=100)
    for (name, _, k), comparison in comparisons.items():
        pairs = []
        chance_differences = []
        for relevant, clusters, rankings in searches:
            pair = compute_reference_sides(relevant, clusters, rankings["D"], k).get(name)
            if pair is None:
                continue
            permuted_pairs = [
                compute_reference_sides(relevant, clusters, ranks, k).get(name)
                for ranks in permutations(rankings["D"])
            ]
            pairs.append(pair)
            chance_differences.append(mean(a - b for a, b in filter(None, permuted_pairs)))
        assert comparison.n == len(pairs)
        assert comparison.wins == sum(a > b for a, b in pairs)
        assert comparison.ties == sum(a == b for a, b in pairs)
        if pairs:
            assert comparison.mean_a == pytest.approx(mean(a for a, _ in pairs))
            assert comparison.mean_b == pytest.approx(mean(b for _, b in pairs))
            assert comparison.chance_difference == pytest.approx(mean(chance_differences))


def test_permutations_are_sampled_above_limit(tmp_path):
    # 30 singleton clusters, 10 relevant: two random ones have precision 1/3, and the list's top two have 1.
    search = make_search("1" * 10 + "0" * 20, [[rank] for rank in range(1, 31)], D=list(range(1, 31)))
    comparison = run_comparisons(tmp_path, search)["top_vs_list", "D", 2]
    assert comparison.mean_a == 1
    assert comparison.chance_difference == pytest.approx(1 / 3 - 1, abs=0.02)


def test_random_ranks_are_significant_only_in_wilcoxon(tmp_path):
    comparison = run_comparisons(tmp_path, *generate_study_searches(skilled=False))["excluded_vs_top", "D", 1]
    assert comparison.wilcoxon_p < 0.001
    assert comparison.chance_p > 0.05


def test_permutation_test_detects_skill(tmp_path):
    comparison = run_comparisons(tmp_path, *generate_study_searches(skilled=True))["top_vs_list", "D", 1]
    assert comparison.chance_p < 0.001
    assert comparison.difference > comparison.chance_difference
