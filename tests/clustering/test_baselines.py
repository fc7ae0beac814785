"""The vector space algorithms of Zamir (1999), against reference implementations on dense vectors."""

import math
import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from clustering.algorithms.baselines import Buckshot, Fractionation, GroupAverage, KMeans, Random, SinglePass
from clustering.algorithms.linkage import merge_by_average_linkage
from tests.clustering.lists import make_results

WORDS = ["ant", "bee", "cat", "dog", "elk", "fox", "gnu", "hen"]


def normalise_vector(vector):
    return vector / (np.linalg.norm(vector) or 1)


def compute_centroid(vectors, members):
    return normalise_vector(vectors[members].sum(axis=0))


def build_reference_vectors(documents, max_terms):
    document_frequencies = Counter(word for words in documents for word in set(words))
    rows = []
    for words in documents:
        weights = {
            word: (1 + math.log(frequency)) * math.log(1 + len(documents) / document_frequencies[word])
            for word, frequency in Counter(words).items()
            if document_frequencies[word] > 1
        }
        top_words = sorted(weights, key=lambda word: (-round(weights[word], 9), word))[:max_terms]
        rows.append(normalise_vector(np.array([weights[word] if word in top_words else 0 for word in WORDS])))
    return np.array(rows)


def run_reference_linkage(vectors, groups, cluster_count, min_similarity):
    groups = sorted(groups)
    while len(groups) > cluster_count:
        similarities = {
            (first, second): round((vectors[groups[first]] @ vectors[groups[second]].T).mean(), 9)
            for first, second in combinations(range(len(groups)), 2)
        }
        target, source = max(similarities, key=similarities.get)
        if similarities[target, source] < min_similarity:
            break
        groups[target] = sorted(groups[target] + groups.pop(source))
    return groups


def run_reference_kmeans(vectors, groups, overlap):
    centroids = [compute_centroid(vectors, members) for members in groups]
    for is_last_pass in (False, False, True):
        groups = [[] for _ in centroids]
        for index, vector in enumerate(vectors):
            cosines = [round(vector @ centroid, 9) for centroid in centroids]
            for cluster_index, cosine in enumerate(cosines):
                if is_last_pass and overlap:
                    is_member = cosine >= round(0.8 * max(cosines), 9)
                else:
                    is_member = cluster_index == cosines.index(max(cosines))
                if is_member and cosine > 0:
                    groups[cluster_index].append(index)
        centroids = [
            compute_centroid(vectors, members) if members else previous_centroid
            for members, previous_centroid in zip(groups, centroids, strict=True)
        ]
    return groups


def run_reference_fractionation(vectors, groups, cluster_count):
    bucket_size = 2 * cluster_count
    while len(groups) > bucket_size:
        groups.sort(key=lambda members: (vectors[members].sum(axis=0).round(9).argmax(), members))
        buckets = [groups[start : start + bucket_size] for start in range(0, len(groups), bucket_size)]
        groups = []
        for bucket in buckets:
            groups += run_reference_linkage(vectors, bucket, math.ceil(len(bucket) / 2), 0)
    return run_reference_linkage(vectors, groups, cluster_count, 0.05)


def run_reference_single_pass(vectors):
    groups = []
    for index, vector in enumerate(vectors):
        cosines = [round(vector @ compute_centroid(vectors, members), 9) for members in groups]
        if max(cosines, default=0) > 0.15:
            groups[cosines.index(max(cosines))].append(index)
        else:
            groups.append([index])
    return groups


def run_reference_algorithm(algorithm, vectors):
    document_count = len(vectors)
    cluster_count = min(algorithm.clusters, document_count)
    singletons = [[index] for index in range(document_count)]
    match algorithm:
        case Buckshot():
            sample_size = min(document_count, math.ceil(math.sqrt(cluster_count * document_count)))
            sample = random.Random(0).sample(singletons, sample_size)
            initial_groups = run_reference_linkage(vectors, sample, cluster_count, 0)
            return run_reference_kmeans(vectors, initial_groups, algorithm.overlap)
        case KMeans():
            initial_groups = random.Random(0).sample(singletons, cluster_count)
            return run_reference_kmeans(vectors, initial_groups, algorithm.overlap)
        case Fractionation():
            return run_reference_fractionation(vectors, singletons, cluster_count)
        case SinglePass():
            return run_reference_single_pass(vectors)
        case GroupAverage():
            return run_reference_linkage(vectors, singletons, cluster_count, 0.05)


@pytest.mark.parametrize(
    ("algorithm_class", "parameters"),
    [
        (KMeans, {}),
        (KMeans, {"overlap": True}),
        (Buckshot, {}),
        (GroupAverage, {}),
        (Fractionation, {}),
        (SinglePass, {}),
    ],
)
@settings(max_examples=80)
@given(
    st.lists(st.lists(st.sampled_from(WORDS), max_size=5), min_size=1, max_size=20),
    st.integers(1, 4),
    st.sampled_from([2, 64]),
)
def test_matches_reference(algorithm_class, parameters, documents, cluster_count, max_terms):
    algorithm = algorithm_class(clusters=cluster_count, words=max_terms, max_percent=100, **parameters)
    vectors = build_reference_vectors(documents, max_terms)
    nonzero_rows = np.flatnonzero(vectors.any(axis=1))
    groups = run_reference_algorithm(algorithm, vectors[nonzero_rows]) if len(nonzero_rows) else []
    expected = [nonzero_rows[group].tolist() for group in groups if len(group) > 1]
    expected.sort(key=lambda members: (-len(members), members[0]))

    clusters = algorithm.cluster(make_results(map(" ".join, documents))).clusters

    assert [cluster.members for cluster in clusters] == expected[:cluster_count]


def test_average_linkage_matches_scipy_without_ties():
    points = np.random.default_rng(0).random((60, 5))
    assignments = fcluster(linkage(points, "average", "cosine"), 7, "maxclust")
    points /= np.linalg.norm(points, axis=1, keepdims=True)

    groups = merge_by_average_linkage(points @ points.T, [[index] for index in range(60)], 7, 0)

    assert groups == sorted(np.flatnonzero(assignments == label).tolist() for label in set(assignments))


def test_phrase_features_distinguish_word_order():
    results = make_results(["venetian blind"] * 3 + ["blind venetian"] * 3 + ["other"] * 14)
    assert len(SinglePass(threshold=0.7).cluster(results).clusters) == 1
    clusters = SinglePass(threshold=0.7, phrases=True).cluster(results).clusters
    assert [cluster.members for cluster in clusters] == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    ("largest_percent", "expected"), [(0, [0.1, 0.1]), (30, [0.3, 0.7 / 9]), (50, [0.5, 0.5 / 9])]
)
def test_random_cluster_sizes(largest_percent, expected):
    clusters = Random(largest_percent=largest_percent).find_clusters(make_results([""] * 10_000))
    proportions = [len(cluster.members) / 10_000 for cluster in clusters[:2]]
    assert proportions == pytest.approx(expected, abs=0.015)
