"""C3M against a reference implementation in exact fractions, written from Kural (1999) alone.

As in the thesis, `i` and `j` index documents, and `k` indexes terms.
"""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from clustering.algorithms.c3m import C3M, compute_cover_coefficients, estimate_cluster_count
from clusterstudy.common.errors import InputError
from tests.clustering.lists import make_results

ALL_TERMS = {"min_frequency": 1, "max_percent": 100, "terms": 0}


def format_term(term):
    return f"t{term:02}"


def make_results_from_terms(documents):
    return make_results(" ".join(map(format_term, terms)) for terms in documents)


def count_documents(term, documents):
    return sum(term in document for document in documents)


def run_reference_c3m(documents):
    """Return the members and the seed power of each cluster."""
    indices = range(len(documents))

    def compute_cover(i, j):
        total = sum(Fraction(1, count_documents(term, documents)) for term in documents[i] & documents[j])
        return total / Fraction(len(documents[i]) or 1)

    cover = [[compute_cover(i, j) for j in indices] for i in indices]
    powers = [cover[i][i] * (1 - cover[i][i]) * len(documents[i]) for i in indices]
    cluster_count = max(1, math.floor(sum(cover[i][i] for i in indices)))
    seeds = []
    for i in sorted(indices, key=lambda i: -powers[i]):
        if powers[i] and len(seeds) < cluster_count:
            max_cover = max(cover[i][j] for j in indices if j != i)
            if all(cover[i][seed] != max_cover for seed in seeds):
                seeds.append(i)
    member_lists = []
    for seed in seeds:
        non_seeds = [
            i for i in indices if i not in seeds and 0 < cover[i][seed] == max(cover[i][j] for j in seeds)
        ]
        member_lists.append([seed, *sorted(non_seeds, key=lambda i: -cover[i][seed])])
    return member_lists, [float(powers[seed]) for seed in seeds]


def select_reference_cluster_terms(documents, member_lists):
    half = Fraction(1, 2)
    selections = []
    for members in member_lists:
        member_documents = [documents[member] for member in members]
        cluster_size = len(members)
        other_size = len(documents) - cluster_size
        selection_values = {}
        for term in set().union(*member_documents):
            cluster_df = count_documents(term, member_documents)
            other_df = count_documents(term, documents) - cluster_df
            cluster_odds = (cluster_df + half) / (cluster_size - cluster_df + half)
            other_odds = (other_df + half) / (other_size - other_df + half)
            difference = Fraction(cluster_df, cluster_size) - Fraction(other_df, other_size or 1)
            if cluster_odds > other_odds and difference > 0:
                selection_values[term] = round(math.log10(cluster_odds / other_odds) * difference, 11)
        selections.append(sorted(selection_values, key=lambda term: (-selection_values[term], term))[:10])
    selection_counts = Counter(term for terms in selections for term in terms)
    return [[format_term(term) for term in terms if selection_counts[term] == 1] for terms in selections]


# A small vocabulary makes exact ties common, and ties expose rounding errors.
TERM_SETS = st.integers(2, 30).flatmap(
    lambda max_term: st.lists(st.sets(st.integers(0, max_term), max_size=12), max_size=30)
)


@settings(max_examples=400)
@given(TERM_SETS)
@example([])
@example([set(), set()])
@example([{1, 2}] * 6)
@example([{1}, {2}, {3}])
def test_matches_reference(documents):
    expected_members, expected_powers = run_reference_c3m(documents)
    expected_stems = select_reference_cluster_terms(documents, expected_members)

    clustering = C3M(**ALL_TERMS).cluster(make_results_from_terms(documents))

    clusters = clustering.clusters
    assert [list(cluster.members) for cluster in clusters] == expected_members
    assert [cluster.seed_power for cluster in clusters] == pytest.approx(expected_powers)
    assert [[term.stem for term in cluster.terms] for cluster in clusters] == expected_stems
    for cluster in clusters:
        for term in cluster.terms:
            postings = {index for index, terms in enumerate(documents) if int(term.text[1:]) in terms}
            assert term.cluster_df == len(postings.intersection(cluster.members))
            assert term.result_df == len(postings)
    assert set(clustering.unclustered) == set(range(len(documents))).difference(*expected_members)


def test_cover_coefficients():
    # Columns sum to 2, 2, 1. Row 0: c00 = (1/2 + 1/2) / 2, c01 = c02 = (1/2) / 2. Row 2: c22 = (1/2 + 1) / 2.
    cover = compute_cover_coefficients(np.array([[1.0, 1, 0], [1, 0, 0], [0, 1, 1]]))
    assert cover.tolist() == [[0.5, 0.25, 0.25], [0.5, 0.5, 0], [0.25, 0, 0.75]]
    assert estimate_cluster_count(cover) == 1  # floor(1.75)


def test_tied_and_uncovered_documents():
    documents = [{1, 2, 3}, {1, 2, 3}, {4, 5, 6}, {4, 5, 6}, {1, 4}, set()]
    clustering = C3M(min_frequency=1).cluster(make_results_from_terms(documents))
    # 1 and 3 have the same seed power as 0 and 2, but each is covered best by a seed.
    assert [cluster.members for cluster in clustering.clusters] == [[0, 1, 4], [2, 3, 4]]
    assert clustering.unclustered == (5,)


def test_rejects_too_many_results():
    with pytest.raises(InputError, match=r"5,000 results.*5,001"):
        C3M().cluster(make_results_from_terms([set()] * 5001))


def run_reference_variant(documents, *, weighted, overlap, epsilon):
    """Return (seed, members, seed power) for each cluster. The seed check is NC unless `epsilon` is None."""
    matrix = [Counter(terms if weighted else set(terms)) for terms in documents]
    indices = range(len(matrix))
    terms = set().union(*matrix)
    alpha = [Fraction(1, row.total() or 1) for row in matrix]
    beta = {k: Fraction(1, sum(row[k] for row in matrix)) for k in terms}
    cover = [
        [alpha[i] * sum(matrix[i][k] * beta[k] * matrix[j][k] for k in terms) for j in indices]
        for i in indices
    ]
    term_decoupling = {k: beta[k] * sum(alpha[i] * matrix[i][k] ** 2 for i in indices) for k in terms}
    term_weights = {k: term_decoupling[k] * (1 - term_decoupling[k]) if weighted else 1 for k in terms}
    powers = [
        cover[i][i] * (1 - cover[i][i]) * sum(matrix[i][k] * term_weights[k] for k in terms) for i in indices
    ]

    def is_rejected_by_seed(i, j):
        if epsilon is None:
            return cover[i][j] == max(cover[i][other] for other in indices if other != i)
        differences = [
            powers[i] - powers[j],
            cover[i][i] - cover[j][j],
            cover[i][i] - cover[i][j],
            cover[j][j] - cover[j][i],
            cover[i][j] - cover[j][i],
        ]
        return all(abs(difference) <= epsilon for difference in differences)

    cluster_count = max(1, math.floor(sum(cover[i][i] for i in indices)))
    seeds = []
    for i in sorted(indices, key=lambda i: -powers[i]):
        if powers[i] and len(seeds) < cluster_count and not any(is_rejected_by_seed(i, j) for j in seeds):
            seeds.append(i)

    def get_assigned_seeds(i):
        if i in seeds:
            return [i]
        tied_seeds = [seed for seed in seeds if 0 < cover[i][seed] == max(cover[i][j] for j in seeds)]
        return tied_seeds if overlap else tied_seeds[:1]

    return [
        (seed, {i for i in indices if seed in get_assigned_seeds(i)}, float(powers[seed])) for seed in seeds
    ]


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.integers(0, 9), max_size=7), min_size=1, max_size=14),
    st.booleans(),
    st.booleans(),
    st.sampled_from([None, Fraction(1, 100), Fraction(1, 4)]),
)
def test_variants_match_reference(documents, weighted, overlap, epsilon):
    seed_check = {} if epsilon is None else {"seed_check": "NC", "epsilon": float(epsilon)}
    algorithm = C3M(**ALL_TERMS, weighted=weighted, overlap=overlap, **seed_check)
    actual = [
        (cluster.members[0], set(cluster.members), pytest.approx(cluster.seed_power))
        for cluster in algorithm.cluster(make_results_from_terms(documents)).clusters
    ]
    assert actual == run_reference_variant(documents, weighted=weighted, overlap=overlap, epsilon=epsilon)


@pytest.mark.parametrize(
    ("parameters", "expected"), [({}, ["t01", "t02", "t03"]), ({"picker": "TN"}, ["t01", "t02", "t09"])]
)
def test_term_pickers(parameters, expected):
    # By document frequency: 1, 2, 3, 4, 9. Round-robin selection takes 9 from the last result.
    results = make_results_from_terms([{1, 2, 3, 4}, {1, 2, 3, 4}, {1, 2, 3}, {1, 2}, {1}, {9}])
    algorithm = C3M(min_frequency=1, max_percent=100, terms=3, **parameters)
    assert algorithm.select_clustering_terms(results) == expected
