"""The `evaluate` and `facets` commands, on a collection and on a directory in AMBIENT format."""

import json
import math
from statistics import fmean, stdev

import pytest

from analysis import ambient
from analysis.evaluation import facets
from analysis.evaluation.experiment import RANDOM_BASELINE, Experiment, run_experiments
from analysis.evaluation.test_lists import create_test_list, iter_merged_test_lists
from analysis.reports.evaluation_report import _build_snippet_table, evaluate
from analysis.reports.facets_report import facet_experiments
from clustering.algorithms.baselines import Random
from clusterstudy.common.errors import InputError
from search.documents import Document
from search.text import TextSettings
from search.topics import Topic
from study.collections.corpus import DatabaseCorpus
from study.collections.importer import import_collection
from tests.support.corpus import WORDS_BY_SUBJECT, generate_corpus

pytestmark = pytest.mark.single_database

SUBJECTS = list(WORDS_BY_SUBJECT)
SUBJECT_BY_ID = {document.id: SUBJECTS[index % 4] for index, document in enumerate(generate_corpus()[:120])}


@pytest.fixture
def aspect_corpus(collection, run_command, write_file):
    """A corpus with one topic, whose four aspects have 30 documents each."""
    qrels = "".join(
        f"1 {SUBJECTS.index(subject) + 1} {document_id} 1\n" for document_id, subject in SUBJECT_BY_ID.items()
    )
    output = run_command(
        "import_topics", "corpus", write_file("1\tlibrary\n", "topics.tsv"), write_file(qrels, "qrels")
    )
    assert "aspects" in output
    return DatabaseCorpus("corpus")


@pytest.fixture
def ambient_directory(tmp_path):
    """One topic with 40 results, which cycle through four subtopics."""
    (tmp_path / "topics.txt").write_text("ID\tdescription\n1\tlibrary\n")
    rows = [
        f'1.{rank}\thttp://example.org/\t"{document.title}\t{document.abstract} &amp;amp;'
        for rank, document in enumerate(generate_corpus()[:40], 1)
    ]
    (tmp_path / "results.txt").write_text("\n".join(["ID\turl\ttitle\tsnippet", *rows[::-1]]))
    qrels = "".join(f"1.{rank % 4}\t1.{rank}\n" for rank in range(1, 41))
    (tmp_path / "STRel.txt").write_text("subTopicID\tresultID\n" + qrels)
    return tmp_path


@pytest.fixture
def long_text_collection(db, run_command, write_file):
    """The collection "long", without aspects, whose subject terms all lie outside the snippets."""
    prefix = "A library is a place. " * 20
    documents = [
        Document(document.id, "Note", prefix + document.abstract.replace("library", ""))
        for document in generate_corpus()[:40]
    ]
    import_collection("long", documents, TextSettings())
    qrels = "".join(f"1 0 {document.id} 1\n" for document in documents[::4])
    run_command("import_topics", "long", write_file("1\tlibrary\n", "topics.tsv"), write_file(qrels, "qrels"))


@pytest.fixture
def results_path(aspect_corpus, run_command, write_file):
    """A file of the topic's top 50 results."""
    [result_list] = run_command("search", "corpus", "--topics", "--json")
    return write_file(json.dumps(result_list), "lists.jsonl")


@pytest.fixture
def clusters_path(results_path, run_command, write_file):
    """A file of the clusters that the `topics` algorithm finds in those results."""
    [clustering] = run_command("cluster", results_path, "--algorithm", "topics", "--json")
    return write_file(json.dumps(clustering), "clusters.jsonl")


def test_perfect_given_clustering_scores_one(db, ambient_directory, run_command, write_file):
    clusters = [
        {"label": "x", "documents": [f"1.{rank}" for rank in range(start, 41, 4)]} for start in range(1, 5)
    ]
    path = write_file(json.dumps({"id": "1", "clusters": clusters}), "given.jsonl")

    [report] = run_command(
        "evaluate", ambient_directory, "--clusters", path, "--top", 40, "--random-runs", 5, "--json"
    )

    given_row, ranked_list_row, random_row = report["tables"]["subtopics"]
    assert given_row["b_cubed_f1"] == 1
    assert given_row["adjusted_rand"] == 1
    assert ranked_list_row["subtopic_recall_at_5"] == 1
    assert abs(random_row["adjusted_rand"]) < 0.1
    # In the ranked list, each subtopic's ten results are at every fourth rank.
    expected_list_ap = sum(count / (4 * count - offset) for offset in range(4) for count in range(1, 11)) / 40
    assert report["tables"]["reading"][0]["at_100"] == 1
    assert report["tables"]["reading"][1]["at_100"] == pytest.approx(expected_list_ap)


@pytest.mark.parametrize(
    ("file_name", "line", "pattern"),
    [
        ("results.txt", "\n1.1\tu\tt\ts", r'results\.txt, line 42: .*"1\.1"'),
        ("results.txt", "\n2.1\tu\tt\ts", r"results\.txt, line 42: .*topic"),
        ("STRel.txt", "1.1\t1.99", r'STRel\.txt, line 42: .*"1\.99"'),
        ("STRel.txt", "1.1,1.2", r"STRel\.txt, line 42: .*tab"),
    ],
    ids=["duplicate result", "unknown topic", "unknown result", "wrong delimiter"],
)
def test_invalid_ambient_line_is_located(db, ambient_directory, run_command, file_name, line, pattern):
    with (ambient_directory / file_name).open("a") as stream:
        stream.write(line)
    with pytest.raises(InputError, match=pattern):
        run_command("evaluate", ambient_directory)


def test_merged_lists_shuffle_disjoint_groups(aspect_corpus):
    memberships = [test_list.subtopic_membership for test_list in iter_merged_test_lists(aspect_corpus, 0)]

    # Four groups give six pairs and one set of four.
    assert [len(membership) for membership in memberships] == [2] * 6 + [4]
    for membership in memberships:
        assert set(membership.sum(axis=0)) == {1}
        assert set(membership.sum(axis=1)) == {30}
        assert membership[0, :30].sum() not in (0, 30)


@pytest.mark.slow
def test_thesis_variants_produce_report(aspect_corpus, run_command, tmp_path):
    output_directory = tmp_path / "out"

    [report] = run_command(
        "evaluate", "corpus", "--thesis", "--random-runs", 2, "--json", "--files", output_directory
    )

    precision_factors = {row["method"]: row["precision_factor"] for row in report["tables"]["merged_purity"]}
    assert precision_factors["group-average"] == 1
    assert precision_factors["random clusters"] < 0.7
    file_names = {path.name for path in output_directory.iterdir()}
    assert {"overview.pdf", "merged_reading.tex", "scores.csv"} <= file_names


def test_snippets_score_below_full_text(long_text_collection, run_command):
    [report] = run_command("evaluate", "long", "--algorithm", "group-average", "--random-runs", 0, "--json")

    [row] = report["tables"]["snippets"]
    assert row["full_text"] > 2 * row["snippets"]


def test_facets_requires_aspect_judgements(long_text_collection, run_command):
    with pytest.raises(InputError, match="no aspect"):
        run_command("facets", "long")


def test_facet_experiments_detect_distinct_aspects(aspect_corpus, run_command, tmp_path):
    [report] = run_command("facets", "corpus", "--json", "--report", tmp_path / "report.html")

    [relevant_row] = report["tables"]["relevant"]
    assert relevant_row["relevant"] == 120
    assert relevant_row["aspects"] == 4
    assert relevant_row["p"] < 0.001
    [retrieved_row] = report["tables"]["retrieved"]
    assert retrieved_row["retrieved_relevant"] == 50
    assert retrieved_row["unretrieved"] == 70
    assert retrieved_row["p_unretrieved"] < 0.001
    assert list(report["tables"]["recall"][0].values()) == ["1", 50, 50, 20, 0, 0, 0, 1]
    assert len(report["tables"]["tuning"]) == 8
    assert "and down for 0" in report["findings"][-1]


_ASPECT_TOPIC = Topic("1", "", aspects={"a": ["x", "y"], "b": ["x"], "c": ["y", "singleton"]})


def test_contingency_table_omits_singleton_aspects():
    table = facets.build_contingency_table(_ASPECT_TOPIC, [["a", "b"], ["a", "c", "d"]])

    assert table.aspects == ["x", "y"]
    assert table.counts.tolist() == [[2, 1], [1, 2]]


def test_fisher_test_requires_two_nonzero_columns():
    assert facets.build_contingency_table(_ASPECT_TOPIC, [["a", "b"], ["d"]]).run_fisher_test(0) is None


def test_tuning_measures(aspect_corpus):
    clustering = facets.cluster_retrieved(aspect_corpus, aspect_corpus.topics[0])

    measures = clustering.compute_tuning_measures()

    sizes = [len(document_ids) for document_ids in clustering.document_ids_by_cluster]
    assert measures["largest"] == max(sizes)
    assert measures["sd_of_sizes"] == stdev(sizes)
    assert measures["ragbag"] == 50 - len(set().union(*clustering.document_ids_by_cluster))
    assert measures["mean_terms_per_document"] * 50 == pytest.approx(
        measures["mean_documents_per_term"] * len(clustering.terms)
    )


def test_unretrieved_documents_join_matching_cluster(aspect_corpus):
    clustering = facets.cluster_retrieved(aspect_corpus, aspect_corpus.topics[0])

    assigned_ids, unassigned_count = facets.assign_unretrieved_documents(aspect_corpus, clustering)

    seed_subjects = {SUBJECT_BY_ID[document_ids[0]] for document_ids in clustering.document_ids_by_cluster}
    unretrieved_ids = SUBJECT_BY_ID.keys() - clustering.document_ids
    assert unassigned_count == sum(
        SUBJECT_BY_ID[document_id] not in seed_subjects for document_id in unretrieved_ids
    )
    for member_ids, new_ids in zip(clustering.document_ids_by_cluster, assigned_ids, strict=True):
        member_subjects = {SUBJECT_BY_ID[document_id] for document_id in member_ids}
        assert {SUBJECT_BY_ID[document_id] for document_id in new_ids} <= member_subjects


def test_query_expansion_uses_relevance_weights(db):
    texts = ["ant bee", "ant bee cat", "cat dog", "bee elk", "ant elk", *["fox gnu"] * 5]
    import_collection(
        "tiny", [Document(str(index), text) for index, text in enumerate(texts)], TextSettings()
    )
    results = DatabaseCorpus("tiny").load_results("cat", ["0", "1"])

    # "ant" and "bee" occur in both feedback documents and in 1 of the other 8; "cat" in 1 and 1.
    expected_weights = {
        "cat": math.log10(1.5 * 7.5 / (1.5 * 1.5)),
        **dict.fromkeys(["ant", "bee"], math.log10(2.5 * 7.5 / (0.5 * 1.5))),
    }
    assert facets.compute_expansion_weights(results, [0, 1]) == pytest.approx(expected_weights)
    # With idf weights, the document that contains the rarer "cat" would rank first.
    assert facets.search_with_expanded_query(DatabaseCorpus("tiny"), results, [0, 1]) == ["3", "4", "2"]


def test_band_transitions():
    old_ids_by_rank = {30: "falls", 31: "rises", 101: "stays", 400: "drops"}
    new_ids_by_rank = {1: "rises", 31: "falls", 100: "enters", 400: "stays"}
    old_ranking = [old_ids_by_rank.get(rank, "") for rank in range(1, 401)]
    new_ranking = [new_ids_by_rank.get(rank, "") for rank in range(1, 401)]

    transitions = facets.count_band_transitions(
        old_ranking, new_ranking, ["falls", "rises", "stays", "drops", "enters", "absent"]
    )

    assert transitions == facets.BandTransitions(rises=1, entries=1, falls=1, drop_outs=1, stays=2)
    assert transitions.gain == 0


def test_algorithm_ties_with_its_saved_clusters(clusters_path, run_command):
    [report] = run_command(
        "evaluate",
        "corpus",
        "--clusters",
        clusters_path,
        "--algorithm",
        "topics",
        "--random-runs",
        0,
        "--json",
    )

    given_row, algorithm_row, _ = report["tables"]["reading"]
    assert given_row == algorithm_row | {"method": "given"}


def test_top_must_match_clustered_list_length(clusters_path, run_command):
    with pytest.raises(InputError, match=r"50 results.* 80\b.*--top"):
        run_command("evaluate", "corpus", "--clusters", clusters_path, "--top", 80)


def test_clusters_without_list_length_require_top(aspect_corpus, clusters_path, write_file):
    clusters = json.loads(clusters_path.read_text())["clusters"]
    path = write_file(json.dumps({"id": "1", "clusters": clusters}), "bare.jsonl")

    with pytest.raises(InputError, match="--top is required"):
        evaluate(aspect_corpus, clusters=path)


def test_cluster_command_rejects_unused_clusters_file(results_path, clusters_path, run_command):
    with pytest.raises(InputError, match=r"(?=.*stc)(?=.*--clusters)"):
        run_command("cluster", results_path, "--clusters", clusters_path, "--algorithm", "stc")


def test_unchanged_ranking_has_no_expansion_gain(aspect_corpus, monkeypatch):
    def search_without_expansion(corpus, results, members):
        feedback_ids = {results.documents[member].id for member in members}
        return [
            document_id
            for document_id in corpus.search(results.query, 450)
            if document_id not in feedback_ids
        ]

    monkeypatch.setattr(facets, "search_with_expanded_query", search_without_expansion)

    report = facet_experiments(aspect_corpus)

    rows = report.table("expansions")
    assert sum(row["gain"] for row in rows) > 0
    assert {row["gain_from_expansion"] for row in rows} == {0}
    assert "up for 0 and down for 0" in report.findings[-1]


@pytest.mark.parametrize(("document_count", "expected_terms"), [(29, 40), (30, 50), (49, 50), (50, 60)])
def test_term_count_grows_with_relevant_set(aspect_corpus, document_count, expected_terms):
    results = aspect_corpus.load_results("library", list(SUBJECT_BY_ID)[:document_count])
    assert facets.cluster_relevant(aspect_corpus.topics[0], results, {}).algorithm.terms == expected_terms


def score_random_clusterings(test_list, largest_percent, seeds):
    """Return the mean AP at 10% of the `random` algorithm, scoring one clustering at a time."""
    scores = []
    for seed in seeds:
        clusters = Random(largest_percent=largest_percent, seed=seed).find_clusters(test_list.results)
        scores.append(test_list.score([cluster.members for cluster in clusters])["ap_10"])
    return fmean(scores)


# Each seed makes a different distribution the best, so no fixed choice passes.
@pytest.mark.parametrize(("seed", "expected_percent"), [(1, 0), (2, 30), (3, 50)])
def test_random_baseline_uses_best_distribution(ambient_directory, seed, expected_percent):
    run_count = 3
    with ambient(ambient_directory) as corpus:
        [topic] = corpus.topics
        # Two lengths, so that the second list cannot reuse the random clusterings of the first.
        test_lists = [
            create_test_list(
                topic.id, corpus.retrieve_topic_results(topic, top), set(topic.grades), topic.aspects
            )
            for top in (40, 30)
        ]
        experiment = run_experiments(corpus, test_lists, {}, run_count, seed, lambda progress: None)["lists"]

    seeds = range(seed, seed + run_count)
    expected_scores = {
        percent: [score_random_clusterings(test_list, percent, seeds) for test_list in test_lists]
        for percent in (0, 30, 50)
    }
    best_scores = expected_scores.pop(expected_percent)
    assert fmean(best_scores) > max(map(fmean, expected_scores.values()))
    assert experiment.random_largest_percent == expected_percent
    actual_scores = [scores["ap_10"] for scores in experiment.scores_by_algorithm[RANDOM_BASELINE]]
    assert actual_scores == pytest.approx(best_scores)


def test_snippet_comparison_is_two_sided():
    def make_experiment(precisions, seconds):
        return Experiment([], {"stc": [{"ap_10": precision, "seconds": seconds} for precision in precisions]})

    [row] = _build_snippet_table(
        make_experiment([0.6, 0.7, 0.8], 3), make_experiment([0.1, 0.2, 0.3], 1)
    ).rows

    # Of the 20 ways to split six values into two groups of three, 2 are this extreme.
    assert row["Mann-Whitney p"].text == "0.100"
    assert row["Times as fast"].text == "3.0"
