import math

import pytest

from clustering import (
    ALGORITHMS,
    REPRESENTATIONS,
    Cluster,
    Display,
    Results,
    Summary,
    Term,
    cluster_and_describe,
    clustering_potential,
)
from clustering.clusters import ClusterFeatures
from clustering.features.centrality import assign_missing_seeds
from clustering.features.term_selection import find_surface_forms
from clustering.negative_feedback import rerank_with_negative_feedback
from search.documents import Document
from tests.clustering.lists import make_results_from_titles

TITLES = [
    "Seed",
    "Libraries, libraries, libraries",
    "libraries, Libraries, libraries.",
    "Automation of a library catalog",
    "Automation and the catalog",
]


def make_automation_results(titles=TITLES):
    return make_results_from_titles(titles, "automation", abstract="Some text.")


def build_summary(representation, titles=TITLES, **display_settings):
    results = make_automation_results(titles)
    stems = ("librari", "catalogu")
    surface_forms = find_surface_forms(results, set(stems))
    cluster = Cluster((0, 1, 2, 4, 3), [Term(surface_forms[stem], stem=stem) for stem in stems])
    return REPRESENTATIONS[representation](results, cluster, Display(**display_settings))


def test_rep_d_orders_distinct_titles_by_coverage():
    assert build_summary("D").titles == [TITLES[0], TITLES[1], TITLES[4]]


def test_rep_e_orders_titles_by_title_score():
    # The scores are 0, 1, 1, 3, 2.
    assert build_summary("E").titles == [TITLES[3], TITLES[4], TITLES[1]]


@pytest.mark.parametrize("representation", "DE")
def test_terms_use_most_frequent_surface_form(representation):
    assert build_summary(representation).terms == ["libraries", "catalog"]


def test_thesis_display_settings():
    summary = build_summary("D", written_forms=False, skip_repeated_titles=False)
    assert summary.titles == TITLES[:3]
    assert summary.terms == ["librari", "catalogu"]


def test_untitled_document_displays_first_words():
    assert build_summary("D", ["", *TITLES[1:]]).titles[0] == "Some text. …"


def test_rep_e_counts_words_of_phrases():
    cluster = Cluster((0, 1, 4, 3), [Term("library catalogs")])
    summary = REPRESENTATIONS["E"](make_automation_results(), cluster, Display())
    assert summary.titles == [TITLES[3], TITLES[4], TITLES[1]]


def test_missing_seed_is_most_central_member():
    results = make_results_from_titles(["ant bee", "cat dog", "bee cat", "elk"])
    [cluster] = assign_missing_seeds(results, [Cluster([1, 0, 2])])
    # "bee" and "cat" have weight ln 3, and "ant" and "dog" ln 5.
    cosine = math.log(3) / math.hypot(math.log(3), math.log(5)) / math.sqrt(2)
    assert cluster.members == [2, 0, 1]
    assert cluster.coverage == pytest.approx([1, cosine, cosine])


def test_clustering_potential():
    results = make_results_from_titles(["ant", "ant", "bee", "bee", ""])
    # Two of the ten pairs have cosine 1: both pairs of the true clusters, and one of three in {0, 1, 2}.
    assert clustering_potential(results, [Cluster([0, 1]), Cluster([2, 3])]) == pytest.approx(5)
    assert clustering_potential(results, [Cluster([0, 1, 2])]) == pytest.approx(5 / 3)
    assert clustering_potential(results, [Cluster([0])]) is None


@pytest.mark.parametrize(
    ("cluster_size", "title_count"), [(13, 3), (12, 3), (16, 3), (9, 2), (1, 1), (30, 6)]
)
@pytest.mark.parametrize("representation", "ABC")
def test_rep_a_to_c_display_seed_plus_15_percent(representation, cluster_size, title_count):
    titles = [f"Title {index}" for index in range(cluster_size)]
    cluster = Cluster(range(cluster_size), [])
    summary = REPRESENTATIONS[representation](make_automation_results(titles), cluster, Display())
    assert summary.titles == titles[:title_count]
    assert summary.names_seed is True


def test_rep_b_displays_terms_first():
    expected = Summary(TITLES[:2], ["libraries", "catalog"], terms_first=True, names_seed=True)
    assert build_summary("B") == expected


def test_rep_c_displays_only_titles():
    assert build_summary("C") == Summary([TITLES[0], TITLES[3]], [], names_seed=True)


def test_rep_a_orders_terms_by_relevance_weight():
    # Of 4 members and 8 others, "ant" is in 3 and 1, and "bee" in 2 and 0. Their odds ratios are 11.7 and 17.
    results = make_automation_results(["ant bee", "ant bee", "ant", "cat", "ant", *["cat"] * 7])
    cluster = Cluster(range(4), [], features=ClusterFeatures(["ant", "bee", "cat", "dog"]))
    assert REPRESENTATIONS["A"](results, cluster, Display()).terms == ["bee", "ant", "cat"]


def test_grouper_summary():
    titles = [
        "red fox. ant",
        "red fox. bee",
        "red fox. ant",
        "red fox. bee. ant",
        "red fox. bee. den",
        "owl. den",
        "owl",
        "owl. ant",
    ]
    results = make_results_from_titles(titles, "owl")
    features = ClusterFeatures(
        phrase_term_ids=[sorted(results.tokens.extract_term_ids("bee"))],
        is_stopped=results.tokens.build_vocabulary_mask(set()),
    )
    cluster = Cluster([3, 1, 0, 2, 4, 5, 6, 7], [Term("red fox", 5, 5)], features=features)
    [seeded_cluster] = assign_missing_seeds(results, [cluster])

    summary = REPRESENTATIONS["grouper"](results, seeded_cluster, Display())

    assert summary.terms == ["red fox (63%)"]  # 62.5% rounds up.
    # "bee" is in an undisplayed phrase, "owl" in the query, and "den" in under 30% of the members.
    assert summary.words == ["ant (50%)"]
    assert summary.titles == [titles[3], titles[1], titles[0]]


def build_excerpt_summary(representation):
    filler = "Nothing happens in this one at all. " * 4
    abstracts = [
        filler,
        f"{filler}Automation changes the catalog, e.g. its cards. {filler}",
        "A catalog. The end.",
    ]
    documents = [Document(str(index), "Title", abstract) for index, abstract in enumerate(abstracts)]
    results = Results.from_documents("automation", documents)
    return REPRESENTATIONS[representation](results, Cluster([0, 1, 2], [Term("catalog")]), Display(titles=2))


def test_key_sentences():
    expected = ["Automation changes the catalog, e.g. its cards.", "A catalog."]
    assert build_excerpt_summary("sentences").titles == expected


def test_query_in_context():
    segments = build_excerpt_summary("context").pieces[0]
    assert [segment.text for segment in segments if segment.matches] == ["Automation"]


FEEDBACK_TITLES = ["spam offer", "spam offer", "kept", "spam news", "other", "last"]


def test_negative_feedback_demotes_similar_results():
    results = make_automation_results(FEEDBACK_TITLES)
    assert rerank_with_negative_feedback(results, [6, 5, 4, 3.9, 3.8, 1], {0, 1}) == [2, 4, 3, 5]


def test_negative_feedback_without_terms_keeps_order():
    results = make_automation_results(FEEDBACK_TITLES)
    assert rerank_with_negative_feedback(results, [1, 9, 2, 8, 3, 7], {2}) == [0, 1, 3, 4, 5]


def test_representations_argument_accepts_iterator():
    results = make_automation_results(TITLES * 8)
    clustering = cluster_and_describe(results, ALGORITHMS["random"](clusters=3), iter(["D", "E"]))
    assert [list(cluster["representations"]) for cluster in clustering["clusters"]] == [["D", "E"]] * 3
