"""The cluster orderings and the measures beyond Kural's four, against naive reference implementations."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations
from statistics import mean

import ir_measures
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import analyse
from analysis.comparisons.batches import build_batches
from analysis.dataset.loader import load_study_data
from tests.analysis.tables import EXAMPLE_SEARCH, add_column, make_search, write_tables


def run_further_comparisons(directory, **options):
    report = analyse(directory, max_relevant_percent=100, **options)
    return {
        (comparison.name, comparison.representation or comparison.order, comparison.k): comparison
        for comparison in report.further_comparisons
    }


@st.composite
def search_strategy(draw):
    relevant = draw(st.text("01", min_size=2, max_size=10))
    clusters = draw(st.lists(st.sets(st.integers(1, len(relevant)), min_size=1), min_size=2, max_size=5))
    ranks = st.tuples(*[st.sampled_from([1, 2, 3, 5, None])] * len(clusters)).filter(any)
    return make_search(relevant, clusters, D=draw(ranks), E=draw(ranks))


def compute_precision(relevant, documents):
    return Fraction(sum(relevant[document - 1] == "1" for document in documents), len(documents))


def get_top_documents(clusters, ranks, k):
    best_ranks = sorted({rank for rank in ranks if rank})[:k]
    return set().union(
        *(members for members, rank in zip(clusters, ranks, strict=True) if rank in best_ranks)
    )


def compute_best_precision_and_cutoff(relevant, clusters, k):
    """Average over every way to break ties among the k most precise clusters."""
    k = min(k, len(clusters))
    precisions = [compute_precision(relevant, members) for members in clusters]
    unions = [
        set().union(*(clusters[index] for index in indices))
        for indices in combinations(range(len(clusters)), k)
        if sorted(precisions[index] for index in indices) == sorted(precisions)[-k:]
    ]
    mean_size = mean(Fraction(len(union)) for union in unions)
    mean_relevant_count = mean(compute_precision(relevant, union) * len(union) for union in unions)
    return mean_relevant_count / mean_size, math.floor(mean_size + Fraction(1, 2))


def compute_reading_order(relevant, clusters, ranks):
    sort_keys = [(0, rank) if rank else (1, index) for index, rank in enumerate(ranks)]
    order = []
    for current_key in sorted(set(sort_keys)):
        tied_clusters = [
            members for members, key in zip(clusters, sort_keys, strict=True) if key == current_key
        ]
        order += sorted(set().union(*tied_clusters))
    return list(dict.fromkeys([*order, *range(1, len(relevant) + 1)]))


def compute_depth_to_half_recall(relevant, order):
    depths = [depth for depth, document in enumerate(order, 1) if relevant[document - 1] == "1"]
    return depths[math.ceil(len(depths) / 2) - 1]


@settings(max_examples=60)
@given(search_strategy(), st.integers(1, 4))
def test_top_clusters_match_reference(tmp_path_factory, search, k):
    relevant, clusters, rankings = search
    ranked_list = list(range(1, len(relevant) + 1))
    seed_documents = set().union(*clusters[:k])
    best_precision, cutoff = compute_best_precision_and_cutoff(relevant, clusters, k)
    expected_sides = {
        ("top_vs_list", "seed"): (
            compute_precision(relevant, seed_documents),
            compute_precision(relevant, ranked_list[: len(seed_documents)]),
        ),
        ("top_vs_list", "precision"): (best_precision, compute_precision(relevant, ranked_list[:cutoff])),
        ("top_vs_top", "D against E"): (
            compute_precision(relevant, get_top_documents(clusters, rankings["D"], k)),
            compute_precision(relevant, get_top_documents(clusters, rankings["E"], k)),
        ),
    }
    ranks = rankings["D"]
    if all(ranks) and len(set(ranks)) >= min(3, len(ranks)):
        last_documents = get_top_documents(clusters, [-rank for rank in ranks], 1)
        retained = [document for document in ranked_list if document not in last_documents][:cutoff]
        if retained:
            expected_sides["top_vs_excluded", "D"] = (best_precision, compute_precision(relevant, retained))

    comparisons = run_further_comparisons(write_tables(tmp_path_factory.mktemp("t"), search), levels=[k])

    assert comparisons["top_vs_excluded", "D", k].n == int(("top_vs_excluded", "D") in expected_sides)
    for key, (a, b) in expected_sides.items():
        comparison = comparisons[*key, k]
        assert comparison.mean_a == float(a), key
        assert comparison.mean_b == float(b), key
        assert comparison.wins == int(a > b), key
        assert comparison.ties == int(a == b), key
    assert comparisons["top_vs_top", "D against E", k].chance_difference == 0


@settings(max_examples=60)
@given(search_strategy())
def test_depth_to_half_recall_matches_reference(tmp_path_factory, search):
    relevant, clusters, rankings = search
    comparisons = run_further_comparisons(write_tables(tmp_path_factory.mktemp("t"), search))
    if "1" not in relevant:
        assert comparisons["reading_vs_list", "D", None].n == 0
        assert comparisons["ndcg_vs_list", "D", None].n == 0
        return

    def compute_cluster_depth(ranks):
        return compute_depth_to_half_recall(relevant, compute_reading_order(relevant, clusters, ranks))

    list_depth = compute_depth_to_half_recall(relevant, range(1, len(relevant) + 1))
    ranks_by_ordering = {
        "D": rankings["D"],
        "seed": range(1, len(clusters) + 1),
        "precision": [2 - compute_precision(relevant, members) for members in clusters],
    }
    for ordering, ranks in ranks_by_ordering.items():
        comparison = comparisons["reading_vs_list", ordering, None]
        assert comparison.mean_a == compute_cluster_depth(ranks), ordering
        assert comparison.mean_b == list_depth, ordering
    chance_depth = mean(map(compute_cluster_depth, permutations(rankings["D"])))
    assert comparisons["reading_vs_list", "D", None].chance_difference == pytest.approx(
        chance_depth - list_depth
    )


def test_graded_ndcg_matches_trec_eval(tmp_path):
    grades = {"d1": 2, "d2": 3, "d3": 1, "d4": 2, "d7": 3, "d10": 1}
    write_tables(tmp_path, EXAMPLE_SEARCH)
    add_column(tmp_path / "judgements.csv", "grade", lambda row: grades.get(row["document"], 0))

    def compute_ndcg(order):
        run = {"1": {f"d{document}": -float(index) for index, document in enumerate(order)}}
        return ir_measures.calc_aggregate([ir_measures.nDCG], {"1": grades}, run)[ir_measures.nDCG]

    comparison = run_further_comparisons(tmp_path)["ndcg_vs_list", "E", None]

    assert comparison.mean_a == pytest.approx(compute_ndcg([3, 6, 9, 1, 4, 7, 2, 5, 8, 10]))
    assert comparison.mean_b == pytest.approx(compute_ndcg(range(1, 11)))


def test_random_clusterings_keep_sizes_with_least_overlap(tmp_path):
    dense_search = make_search("1" * 10, [range(1, 8), range(2, 9), range(1, 10)], D=[1, 2, 3])
    sparse_search = make_search("1" * 10, [[1, 2, 3], [3, 4, 5], [6]], D=[1, 2, 3])
    study = load_study_data(write_tables(tmp_path, dense_search, sparse_search))
    [batch] = build_batches(study.searches, ["D"], seed=0)

    dense, sparse = batch.build_real_and_random_clusterings()[:, 1:]

    assert (dense.sum(axis=2) == [7, 7, 9]).all()
    assert (sparse.sum(axis=2) == [3, 3, 1]).all()
    # The 10 results share 23 memberships in the dense search, and 7 in the sparse one.
    assert set(dense.sum(axis=1).ravel()) == {2, 3}
    assert set(sparse.sum(axis=1).ravel()) == {0, 1}
    assert np.abs(sparse.sum(axis=1).mean(axis=0) - 0.7).max() < 0.15


def test_best_cluster_against_random_clusterings(tmp_path):
    # In two random pairs from 1100, the relevant results are together 1/3 of the time: the best averages 2/3.
    write_tables(tmp_path, *[make_search("1100", [[1, 2], [3, 4]], D=[1, 2])] * 30)

    comparisons = run_further_comparisons(tmp_path)

    assert comparisons["top_vs_random", "precision", 1].mean_b == pytest.approx(2 / 3, abs=0.02)
    assert comparisons["top_vs_list", "precision", 1].chance_difference == pytest.approx(-1 / 3, abs=0.02)
    assert analyse(tmp_path).table("best_gain")[0]["lead"] == pytest.approx(0.5, abs=0.04)


def test_best_and_worst_cluster_choice_counts(tmp_path):
    clusters = [[1, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, 12]]  # The precisions are 1, 2/3, 1/3 and 0.
    rankings = [
        (1, 2, 3, 4),
        (2, 1, 3, 4),
        (4, 1, 2, 3),
        (2, 3, 1, 4),
        (4, 3, 2, 1),
        (1, 1, 2, 2),
        (1, 2, 3, None),
    ]
    report = analyse(
        write_tables(tmp_path, *(make_search("111110100000", clusters, D=ranks) for ranks in rankings))
    )

    def get_column(table, column):
        return [row[column] for row in report.table(table) if row["order"] == "Rep-D"]

    assert get_column("first_cluster", "searches") == [2, 1, 1, 1, 1, 1]
    # Six rankings have one first cluster, any of four. If it is the second best, the best is next in 1/3.
    assert get_column("first_cluster", "by_chance") == pytest.approx([1.5, 0.5, 1, 1.5, 1.5, 1])
    assert get_column("last_cluster", "searches") == [3, 2]
    assert get_column("last_cluster", "by_chance") == pytest.approx([1.25, 3.75])
    assert get_column("strongest_seeds", "searches") == [3, 3, 1]


@settings(max_examples=25)
@given(st.lists(search_strategy(), min_size=1, max_size=5))
def test_three_way_winners_match_reference(tmp_path_factory, searches):
    expected = Counter()
    for relevant, clusters, rankings in searches:
        top_d = get_top_documents(clusters, rankings["D"], 1)
        top_e = get_top_documents(clusters, rankings["E"], 1)
        precisions = {
            "Rep-D": compute_precision(relevant, top_d),
            "Rep-E": compute_precision(relevant, top_e),
        }
        cutoff = len(top_e if precisions["Rep-E"] > precisions["Rep-D"] else top_d)
        precisions["the list"] = compute_precision(relevant, range(1, cutoff + 1))
        winners = [label for label, precision in precisions.items() if precision == max(precisions.values())]
        expected["all three" if len(winners) == 3 else " and ".join(winners).lower()] += 1

    report = analyse(
        write_tables(tmp_path_factory.mktemp("t"), *searches), levels=[1], max_relevant_percent=100
    )

    counts = {row["outcome"].lower(): row["searches"] for row in report.table("three_way") if row["searches"]}
    assert counts == expected
    assert sum(row["searches"] for row in report.table("three_way_random")) == len(searches)


def test_list_wins_before_and_after_exclusion(tmp_path):
    # E ranks {3 6 9} first, with none relevant. The list has 2 of 3, and 1 of 3 after the exclusion.
    rows = analyse(write_tables(tmp_path, EXAMPLE_SEARCH), levels=[1]).table("list_wins")
    assert [row["before"] for row in rows] == [0, 1]
    assert [row["after"] for row in rows] == [0, 1]
