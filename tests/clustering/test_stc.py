"""STC and frequent sets against the examples of Zamir (1999), and against brute-force references."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustering.algorithms import frequent_sets
from clustering.algorithms.frequent_sets import FrequentSets
from clustering.algorithms.stc import STC
from clustering.dynamic_index import build_dynamic_index, find_greedy_independent_set, select_index_phrases
from clustering.phrases.base_clusters import BaseClusters
from clustering.phrases.selection import select_display_phrases
from tests.clustering.lists import make_results

THESIS_TEXTS = ["cat ate cheese", "mouse ate cheese too", "cat ate mouse too"]
UNFILTERED = {"min_documents": 2, "stoplist": False, "max_percent": 100, "trim": False, "drop_percent": 0}


def format_sentences(text):
    """Return the terms of `text`, with "/" between sentences."""
    tokens = make_results([text]).tokens
    parts = []
    for position, term_id in enumerate(tokens.term_ids):
        if position and not tokens.continues_sentence[position]:
            parts.append("/")
        parts.append(tokens.vocabulary[term_id])
    return " ".join(parts)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Post-retrieval studies (of 50 classes) help Clinton's users, thus.",
            "post retrieval study help clinton user / thus / of class",
        ),
        ("a (b (c) d) e “f g” h", "a e h / f g / c / b d"),
        ('a ( b " c ) d <br/> e < f', "a d / e f / b / c"),
        (
            "’Tis rock’n’roll: ﬁsh’s ''dogs'' --gas virus axis others",
            "tis rock'n'roll / fish dog gas virus axis others",
        ),
        (" ".join("w" * 21), " ".join("w" * 20) + " / w"),
    ],
)
def test_sentence_splitting(text, expected):
    assert format_sentences(text) == expected


class BaseCluster(NamedTuple):
    phrase: str
    members: set[int]
    score: float


def list_base_clusters(algorithm, results):
    term_weights = algorithm.compute_term_weights(results.tokens, results.background)
    base_clusters = algorithm.find_base_clusters(results, term_weights)
    return [
        BaseCluster(
            " ".join(results.tokens.vocabulary[term_id] for term_id in term_ids), set(row.nonzero()[0]), score
        )
        for term_ids, row, score in zip(
            base_clusters.phrase_term_ids, base_clusters.incidence_matrix, base_clusters.scores, strict=True
        )
    ]


def test_base_clusters_of_thesis_example():
    base_clusters = list_base_clusters(STC(**UNFILTERED), make_results(THESIS_TEXTS))
    assert [(phrase, members, round(score, 4)) for phrase, members, score in base_clusters] == [
        ("ate cheese", {0, 1}, 6.4378),
        ("cat ate", {0, 2}, 6.4378),
        ("ate", {0, 1, 2}, 1.0397),
        ("cheese", {0, 1}, 0.9163),
        ("mouse", {1, 2}, 0.9163),
        ("too", {1, 2}, 0.9163),
    ]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        (UNFILTERED | {"alpha": 0.7}, [("12", 7.3540), ("13", 6.4378), ("23", 1.8326), ("123", 1.0397)]),
        (UNFILTERED, [("123", 16.6641)]),
        (UNFILTERED | {"stop_words": "ate"}, [("12", 1.8326), ("23", 1.8326), ("13", 0.9163)]),
        (UNFILTERED | {"stop_words": "ate", "trim": True}, [("23", 1.8326), ("13", 0.9163), ("12", 0.9163)]),
        (UNFILTERED | {"drop_percent": 20}, [("123", 15.7478)]),
        ({}, [("12", 1.8326), ("13", 0.9163), ("23", 0.9163)]),
    ],
)
def test_merged_clusters_of_thesis_example(parameters, expected):
    clusters = STC(**parameters).cluster(make_results(THESIS_TEXTS)).clusters
    # The thesis numbers documents from 1.
    actual = [
        ("".join(str(member + 1) for member in sorted(cluster.members)), round(cluster.score, 4))
        for cluster in clusters
    ]
    assert actual == expected


def test_phrase_selection_of_thesis_table_5_2():
    coverage_by_phrase = {
        "earth summit": 60,
        "vice president of the united states of america": 30,
        "president of the united states of": 40,
        "united states of america": 50,
        "united states": 65,
        "greenhouse gas emissions forecast": 40,
        "reducing emissions of greenhouse gas": 30,
        "greenhouse gas": 45,
    }
    phrases = [tuple(phrase.split()) for phrase in coverage_by_phrase]
    selected = select_display_phrases(phrases, list(coverage_by_phrase.values()), 100, {"of", "the"}, ())
    assert [index + 1 for index in selected] == [5, 1, 6, 2]


def test_label_uses_most_frequent_surface_form():
    texts = ["Cross-lingual parsers", "cross-lingual parser", "cross-lingual parser", *["other"] * 7]
    assert STC().cluster(make_results(texts)).clusters[0].label == "cross-lingual parser"


@pytest.mark.parametrize(("alpha", "cluster_count"), [(0.6, 2), (0.59, 1)])
def test_merge_threshold_is_exclusive(alpha, cluster_count):
    # The two base clusters share 3 of their 5 documents.
    texts = ["ant", "ant", *["ant. bee"] * 3, "bee", "bee"]
    assert len(STC(**UNFILTERED, alpha=alpha).cluster(make_results(texts)).clusters) == cluster_count


def test_background_sets_idf_and_max_df():
    results = make_results(["ant. bee", "ant. bee", "cat", "dog", "elk"])
    results.background = SimpleNamespace(
        size=1_000, document_frequencies=lambda terms: [50 if term == "ant" else 51 for term in terms]
    )
    assert list_base_clusters(STC(), results) == [("ant", {0, 1}, pytest.approx(2 * 0.5 * math.log(21)))]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [({}, [[0, 1, 2, 3], [3, 4, 5, 6]]), ({"overlap": False}, [[0, 1, 2, 3], [4, 5, 6]])],
)
def test_overlap_parameter(parameters, expected):
    texts = ["ant", "ant", "ant", "ant. ant. bee", "bee", "bee", "bee"]
    clusters = STC(**UNFILTERED, **parameters).cluster(make_results(texts)).clusters
    assert [sorted(cluster.members) for cluster in clusters] == expected


STOP_WORDS = {"the", "of"}
# A document is a list of sentences, and a sentence is a list of words.
DOCUMENTS = st.lists(
    st.lists(
        st.lists(st.sampled_from(["ant", "bee", "cat", "dog", "elk", "fox", "the", "of"]), max_size=6),
        max_size=2,
    ),
    min_size=1,
    max_size=12,
)


def rank_reference_base_clusters(documents, postings, max_percent):
    """Score the phrases or itemsets in `postings`, and drop the lowest 20%."""
    term_frequencies = [Counter(word for sentence in document for word in sentence) for document in documents]
    document_frequencies = Counter(word for counter in term_frequencies for word in counter)
    max_df = max(max_percent * len(documents) / 100, 2)
    scores = {}
    for phrase, members in postings.items():
        words = [
            word for word in phrase if word not in STOP_WORDS and 2 <= document_frequencies[word] <= max_df
        ]
        total_weight = sum(
            (1 + math.log(term_frequencies[member][word]))
            * math.log(1 + len(documents) / document_frequencies[word])
            for word in words
            for member in members
        )
        if words:
            length_factor = 0.5 if len(words) == 1 else min(len(words), 6)
            scores[phrase] = round(total_weight * length_factor, 9)
    ranked_phrases = sorted(scores, key=lambda phrase: (-scores[phrase], -len(postings[phrase]), phrase))
    return [
        BaseCluster(" ".join(phrase), postings[phrase], scores[phrase])
        for phrase in ranked_phrases[: len(scores) - len(scores) // 5]
    ]


def find_reference_phrases(documents, max_length, trim):
    """Return the postings of the maximal phrases that are in at least two documents."""
    postings = defaultdict(set)
    for index, document in enumerate(documents):
        for words in document:
            for start, end in combinations(range(len(words) + 1), 2):
                if end - start <= max_length and not (trim and {words[start], words[end - 1]} & STOP_WORDS):
                    postings[tuple(words[start:end])].add(index)
    return {
        phrase: members
        for phrase, members in postings.items()
        if len(members) >= 2
        and not any(
            other != phrase == other[: len(phrase)] and postings[other] == members for other in postings
        )
    }


def merge_reference_base_clusters(base_clusters):
    """Return the members of each connected component, in descending order of score."""

    def is_adjacent(index, other):
        members = base_clusters[index].members
        other_members = base_clusters[other].members
        return Fraction(len(members & other_members), max(len(members), len(other_members))) > Fraction(3, 5)

    def get_sort_key(component):
        return -round(sum(base_clusters[index].score for index in component), 7), min(component)

    components = []
    for index in range(len(base_clusters)):
        adjacent = [
            component for component in components if any(is_adjacent(index, other) for other in component)
        ]
        components = [component for component in components if component not in adjacent]
        components.append({index}.union(*adjacent))
    components.sort(key=get_sort_key)
    return [set().union(*(base_clusters[index].members for index in component)) for component in components]


def make_results_from_sentences(documents):
    return make_results([". ".join(map(" ".join, document)) for document in documents])


def wrap_scores_in_approx(base_clusters):
    return [(phrase, members, pytest.approx(score)) for phrase, members, score in base_clusters]


@settings(max_examples=300)
@given(DOCUMENTS, st.sampled_from([1, 2, 20]), st.booleans(), st.sampled_from([40, 100]))
def test_stc_matches_brute_force(documents, max_length, trim, max_percent):
    postings = find_reference_phrases(documents, max_length, trim)
    expected = rank_reference_base_clusters(documents, postings, max_percent)
    algorithm = STC(max_words=max_length, trim=trim, max_percent=max_percent)
    results = make_results_from_sentences(documents)

    assert list_base_clusters(algorithm, results) == wrap_scores_in_approx(expected)
    member_sets = [set(cluster.members) for cluster in algorithm.cluster(results).clusters]
    assert member_sets == merge_reference_base_clusters(expected)[:15]


@settings(max_examples=100)
@given(DOCUMENTS)
def test_frequent_sets_match_brute_force(documents):
    word_sets = [{word for sentence in document for word in sentence} - STOP_WORDS for document in documents]
    vocabulary = sorted(set().union(*word_sets))
    frequent = {}
    for size in range(1, 7):
        for itemset in combinations(vocabulary, size):
            members = {index for index, words in enumerate(word_sets) if words >= set(itemset)}
            if len(members) >= 2:
                frequent[itemset] = members
    maximal = {
        itemset: members
        for itemset, members in frequent.items()
        if not any(set(other) > set(itemset) for other in frequent)
    }
    expected = rank_reference_base_clusters(documents, maximal, 100)

    actual = list_base_clusters(FrequentSets(max_percent=100), make_results_from_sentences(documents))

    assert actual == wrap_scores_in_approx(expected)


def test_itemset_limit_collapses_near_duplicates(monkeypatch):
    monkeypatch.setattr(frequent_sets, "MAX_ITEMSETS_PER_SIZE", 20)
    long_text = " ".join(f"w{number}" for number in range(10))
    texts = [f"{long_text} ant", f"{long_text} ant", "ant", "bee", "bee", *["x"] * 5]
    base_clusters = list_base_clusters(FrequentSets(), make_results(texts))
    assert [(phrase, members) for phrase, members, _ in base_clusters] == [
        ("bee", {3, 4}),
        ("ant", {0, 1, 2}),
    ]


def test_independent_set_of_thesis_example():
    algorithm = STC(**UNFILTERED)
    results = make_results(THESIS_TEXTS)
    base_clusters = algorithm.find_base_clusters(results, algorithm.compute_term_weights(results.tokens))
    selected = find_greedy_independent_set(base_clusters.build_adjacency_matrix(0.7))
    assert list(map(base_clusters.format_phrase, selected)) == ["ate cheese", "cat ate", "ate", "mouse"]
    assert base_clusters.scores[selected].sum() == pytest.approx(14.8315, abs=5e-5)


def test_dynamic_index_of_thesis_example():
    index_phrases = build_dynamic_index(make_results(THESIS_TEXTS), STC(**UNFILTERED))
    assert [entry.phrase for entry in index_phrases] == ["ate", "ate cheese", "cat ate", "mouse"]


def make_base_clusters(incidence):
    scores = np.arange(len(incidence), 0, -1)
    return BaseClusters([()] * len(scores), scores, np.array(incidence, np.float32), str)


def test_dynamic_index_has_at_most_35_phrases():
    assert select_index_phrases(make_base_clusters(np.eye(50))) == list(range(35))


def test_dynamic_index_prefers_coverage_to_score():
    # The top 35 phrases share most of their documents. Selecting them all would exclude the last phrase.
    overlapping_rows = [[1] * 8 + [row == column for column in range(35)] + [0] * 45 for row in range(35)]
    assert select_index_phrases(make_base_clusters([*overlapping_rows, [0] * 8 + [1] * 80])) == [0, 35]
