"""The offline measures, checked against Zamir's (1999) examples, trec_eval and scikit-learn."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from analysis.evaluation import cluster_metrics, ranking_metrics
from analysis.evaluation.corpus import ambient
from analysis.evaluation.experiment import compute_mean_scores
from analysis.evaluation.test_lists import create_test_list, iter_topic_test_lists
from analysis.stats.significance import compute_sign_test_p_value
from tests.clustering.lists import make_results


def make_membership(size, *groups):
    """Return a mask of shape (len(groups), size)."""
    return np.array([[index in group for index in range(size)] for group in groups], bool).reshape(-1, size)


def make_clustering(size, *clusters):
    """Return a batch of one clustering, of shape (1, len(clusters), size)."""
    return make_membership(size, *clusters)[None]


def make_test_list(subtopics_by_id):
    return create_test_list("", make_results([""] * 8), set(subtopics_by_id), subtopics_by_id)


def read_fields(path):
    return [line.split() for line in path.read_text().splitlines()]


def test_reading_order_example():
    clusters = make_clustering(10, {0, 1, 2, 3}, {1, 4, 5})
    [relevant] = make_membership(10, {1, 3, 4, 7})

    *rank_variants, best_cluster_sizes = ranking_metrics.compute_relevant_ranks(clusters, relevant)

    ranks = np.vstack(rank_variants)
    search_lengths = ranking_metrics.compute_search_lengths(ranks)
    assert best_cluster_sizes.tolist() == [3]
    assert ranking_metrics.compute_average_precision(ranks, 4, np.array([6])).tolist() == [[0.625], [0.5]]
    assert search_lengths[:, :4].tolist() == [[0, 0, 3, 4], [0, 0, 4, 5]]
    assert np.isnan(search_lengths[:, 4:]).all()


_CLUSTERINGS = st.lists(
    st.lists(st.lists(st.integers(0, 7), min_size=1, unique=True), max_size=4), min_size=1
)


@given(_CLUSTERINGS, st.sets(st.integers(0, 7)))
def test_relevant_ranks_match_naive_implementation(clusterings, relevant):
    padded = np.vstack(
        [make_clustering(8, *clusters, *[()] * (4 - len(clusters))) for clusters in clusterings]
    )

    without_duplicates, with_duplicates, _ = ranking_metrics.compute_relevant_ranks(
        padded, make_membership(8, relevant)[0]
    )

    for row, clusters in enumerate(clusterings):
        best_first = sorted(
            clusters, key=lambda members: (-len(relevant & set(members)) / len(members), min(members))
        )
        order = [member for members in best_first for member in sorted(members)]
        order += [index for index in range(8) if index not in order]
        unique_order = list(dict.fromkeys(order))
        assert with_duplicates[row].tolist() == sorted(order.index(index) + 1 for index in relevant)
        assert without_duplicates[row].tolist() == sorted(unique_order.index(index) + 1 for index in relevant)


@given(_CLUSTERINGS)
def test_batch_score_is_mean_of_single_scores(clusterings):
    test_list = make_test_list(dict(zip("012346", ["A", "AB", "B", "B", "C", "A"], strict=True)))
    expected = compute_mean_scores(map(test_list.score, clusterings))
    assert test_list.score(*clusterings) == pytest.approx(expected)


def test_score_averages_both_duplicate_rules():
    test_list = create_test_list("", make_results([""] * 10), {"1", "3", "4", "7"}, {})

    scores = test_list.score([[0, 1, 2, 3], [1, 4, 5]])

    assert scores["ap_100"] == pytest.approx(((2 + 3 / 6 + 4 / 8) + (2 + 3 / 7 + 4 / 9)) / 8)
    assert scores["ap_10"] == 0.25
    assert scores["length_3"] == 3.5
    assert scores["overlap"] == 7 / 6
    assert "length_5" not in scores


def test_merge_then_cluster_example():
    scores = make_test_list(dict(zip("01234567", "AAABBBAB", strict=True))).score([[0, 1, 2, 3], [4, 5]])

    assert scores["factor"] == pytest.approx(0.8333, abs=1e-4)
    assert scores["factor_normalised"] == pytest.approx(0.625, abs=1e-4)
    assert scores["accuracy"] == pytest.approx(0.3551, abs=1e-4)
    assert scores["accuracy_normalised"] == pytest.approx(0.2663, abs=1e-4)


_ALTERNATING_SUBTOPICS = make_membership(10, {0, 2, 4, 6, 8}, {1, 3, 5, 7, 9})


def test_pairwise_accuracy_is_clipped_at_zero():
    assert cluster_metrics.compute_pairwise_accuracy(make_clustering(10, {0, 1}), _ALTERNATING_SUBTOPICS) == 0


def test_clustering_without_pairs_scores_zero():
    assert cluster_metrics.compute_pairwise_accuracy(make_clustering(10, ()), _ALTERNATING_SUBTOPICS) == 0
    assert cluster_metrics.compute_precision_factor(make_clustering(10, {0}), _ALTERNATING_SUBTOPICS) == 0


def test_interpolated_precision():
    # Two of three relevant documents are retrieved, at ranks 1 and 4. Recall 0.4 requires the second.
    [precision] = ranking_metrics.compute_interpolated_precision(np.array([[1, 4]]), 3)
    assert precision[:11].tolist() == [1] * 4 + [0.5] * 3 + [0] * 4


def test_sign_test_with_nine_wins_of_ten():
    assert compute_sign_test_p_value(9, 1) == pytest.approx(0.0215, abs=1e-4)


def test_ranked_list_measures_match_trec_eval(test_data):
    relevant_ids = defaultdict(set)
    for topic, _, document_id, grade in read_fields(test_data / "trec_eval/qrels.test"):
        if int(grade) > 0:
            relevant_ids[topic].add(document_id)
    runs = defaultdict(list)
    for topic, _, document_id, _, score, _ in read_fields(test_data / "trec_eval/results.test"):
        runs[topic].append((float(score), document_id))
    expected = {measure: value for measure, _, value in read_fields(test_data / "trec_eval/out.test")}

    values_by_topic = []
    for topic, run in runs.items():
        is_relevant = [document_id in relevant_ids[topic] for _, document_id in sorted(run, reverse=True)]
        ranks = np.flatnonzero(is_relevant)[None] + 1
        total_relevant = len(relevant_ids[topic])
        [average_precision] = ranking_metrics.compute_average_precision(
            ranks, total_relevant, np.array([len(run)])
        )
        [precision] = ranking_metrics.compute_interpolated_precision(ranks, total_relevant)
        values_by_topic.append([*average_precision, *precision[11:]])

    measures = ["map", *(f"iprec_at_recall_{level / 10:.2f}" for level in range(11))]
    actual = [f"{value:.4f}" for value in np.mean(values_by_topic, axis=0)]
    assert actual == [expected[measure] for measure in measures]


def test_b_cubed_counts_multiplicity():
    # Documents 0 and 1 share two clusters but one subtopic, so their precision is 0.5. 2 is a singleton.
    [precision], [recall], [f1] = cluster_metrics.compute_b_cubed(
        make_clustering(3, {0, 1}, {0, 1}), make_membership(3, {0, 1, 2})
    )

    assert precision == pytest.approx((0.5 + 0.5 + 1) / 3)
    assert recall == pytest.approx((2 / 3 + 2 / 3 + 1 / 3) / 3)
    assert f1 == pytest.approx(2 / (1 / precision + 1 / recall))


def test_b_cubed_of_trivial_clusterings_on_ambient(test_data):
    with ambient(test_data / "ambient") as corpus:
        test_lists = list(iter_topic_test_lists(corpus, 100))
        singleton_scores = [test_list.score([])["b_f1"] for test_list in test_lists]
        one_cluster_scores = [test_list.score([range(100)])["b_f1"] for test_list in test_lists]

    # The expected values come from an independent implementation.
    assert np.mean(singleton_scores) == pytest.approx(0.295, abs=0.0005)
    assert np.mean(one_cluster_scores) == pytest.approx(0.436, abs=0.0005)


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 2)), min_size=2, max_size=15))
def test_adjusted_rand_matches_scikit_learn(label_pairs):
    predicted_labels, true_labels = np.array(label_pairs).T
    # The label -1 means unclustered, which scikit-learn must see as a singleton cluster.
    singleton_labels = 10 + np.arange(len(predicted_labels))
    expected = adjusted_rand_score(
        true_labels, np.where(predicted_labels < 0, singleton_labels, predicted_labels)
    )

    [actual] = cluster_metrics.compute_adjusted_rand_index(
        predicted_labels == np.arange(4)[None, :, None], true_labels == np.arange(3)[:, None]
    )

    # scikit-learn returns 1 where the index is undefined.
    assert np.nan_to_num(actual, nan=1) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("clustering", "depth", "expected"),
    [([], 3, 1 / 3), ([[0, 1, 2], [3, 4]], 2, 2 / 3)],
    ids=["ranked list", "round-robin"],
)
def test_subtopic_recall(clustering, depth, expected):
    subtopics = make_membership(6, {0, 1, 2}, {3}, {5})
    assert cluster_metrics.compute_subtopic_recall([clustering], subtopics, depth) == pytest.approx(expected)
