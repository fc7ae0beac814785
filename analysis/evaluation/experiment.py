"""Evaluation of clustering algorithms and baselines on test lists (Zamir, 1999, chapter 4)."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean

from analysis.evaluation.cluster_metrics import ClusterMembers
from analysis.evaluation.corpus import Corpus
from analysis.evaluation.test_lists import (
    ScoresByMeasure,
    TestList,
    convert_to_snippets,
    iter_merged_test_lists,
)
from clustering import Algorithm, Results
from clustering.algorithms.baselines import Random
from clustering.algorithms.given import Given
from clusterstudy.common.errors import InputError

RANKED_LIST_BASELINE = "ranked list"
RANDOM_BASELINE = "random clusters"
DEFAULT_ALGORITHM_SPECS = (
    "stc",
    "kmeans",
    "buckshot",
    "fractionation",
    "group-average",
    "single-pass",
    "c3m",
    "topics",
)
ZAMIR_ALGORITHM_SPECS = (
    "stc:clusters=10",
    "stc:clusters=10,overlap=false",
    "stc:clusters=10,max_words=1",
    "stc:clusters=10,max_words=2",
    "stc:clusters=10,max_words=3",
    "frequent-sets:clusters=10",
    "kmeans",
    "kmeans:overlap=true",
    "kmeans:phrases=true",
    "buckshot",
    "buckshot:overlap=true",
    "buckshot:phrases=true",
    "fractionation",
    "fractionation:phrases=true",
    "group-average",
    "group-average:phrases=true",
    "single-pass",
    "single-pass:phrases=true",
)
DEFAULT_RESULT_COUNT = 200

# The random baseline is the best of these cluster size distributions. 0 is the uniform distribution.
_LARGEST_CLUSTER_PERCENTS = (0, 30, 50)
# The snippet experiment is informative only if the full texts are this many times as long as the snippets.
_MIN_TEXT_TO_SNIPPET_RATIO = 1.5
_SEED_MODULUS = 2**32  # Keeps derived seeds within the range that algorithms accept.

type ScoresByAlgorithm = dict[str, list[ScoresByMeasure]]
"""For each algorithm or baseline, its scores on each test list."""


@dataclass(frozen=True)
class Experiment:
    test_lists: Sequence[TestList]
    scores_by_algorithm: ScoresByAlgorithm
    random_largest_percent: int = 0
    """The `largest_percent` with which the random baseline scored highest."""


def compute_mean_scores(all_scores: Iterable[ScoresByMeasure]) -> ScoresByMeasure:
    """Average each measure over the elements of `all_scores` that define it."""
    values_by_measure = defaultdict(list)
    for scores in all_scores:
        for measure, value in scores.items():
            values_by_measure[measure].append(value)
    return {measure: fmean(values) for measure, values in values_by_measure.items()}


def run_experiments(
    corpus: Corpus,
    topic_lists: Sequence[TestList],
    algorithms: Mapping[str, Algorithm],
    random_runs: int,
    seed: int,
    report_progress: Callable[[float], None],
) -> dict[str, Experiment]:
    """Run the "lists", "merged" and "snippets" experiments, omitting any that has no test lists."""
    for algorithm in algorithms.values():
        algorithm.prepare()
        for test_list in topic_lists:
            algorithm.validate_input_size(test_list.results)

    # Precomputed clusters apply only to the lists from which they were computed.
    runnable_algorithms = {
        label: algorithm for label, algorithm in algorithms.items() if not isinstance(algorithm, Given)
    }
    snippet_lists = _build_snippet_lists(topic_lists) if runnable_algorithms else []
    merged_lists = list(iter_merged_test_lists(corpus, seed)) if runnable_algorithms else []
    total_count = len(topic_lists) + len(merged_lists) + len(snippet_lists)
    scored_count = 0

    def advance_progress() -> None:
        nonlocal scored_count
        scored_count += 1
        report_progress(scored_count / total_count)

    experiments = {
        "lists": _run_experiment(topic_lists, algorithms, random_runs, seed, advance_progress),
        "merged": _run_experiment(merged_lists, runnable_algorithms, random_runs, seed, advance_progress),
        "snippets": _run_experiment(snippet_lists, runnable_algorithms, 0, seed, advance_progress),
    }
    return {name: experiment for name, experiment in experiments.items() if experiment.test_lists}


def _run_experiment(
    test_lists: Sequence[TestList],
    algorithms: Mapping[str, Algorithm],
    random_runs: int,
    seed: int,
    advance_progress: Callable[[], None],
) -> Experiment:
    scores: ScoresByAlgorithm = defaultdict(list)
    random_scores: dict[int, list[ScoresByMeasure]] = defaultdict(list)
    for test_list, clusterings_by_percent in _iter_with_random_clusterings(test_lists, random_runs, seed):
        for label, algorithm in algorithms.items():
            scores[label].append(_time_and_score_algorithm(test_list, algorithm, label))
        scores[RANKED_LIST_BASELINE].append(_score_ranked_list(test_list))
        for percent, clusterings in clusterings_by_percent.items():
            random_scores[percent].append(test_list.score(*clusterings))
        advance_progress()

    best_percent = 0
    if random_scores:
        best_percent = max(
            random_scores, key=lambda percent: compute_mean_scores(random_scores[percent])["ap_10"]
        )
        scores[RANDOM_BASELINE] = random_scores[best_percent]
    return Experiment(test_lists, dict(scores), best_percent)


def _build_snippet_lists(topic_lists: Sequence[TestList]) -> list[TestList]:
    """Return the lists with snippets as their texts, or no lists if that barely shortens them."""
    snippet_lists = [convert_to_snippets(test_list) for test_list in topic_lists]
    if _MIN_TEXT_TO_SNIPPET_RATIO * _count_characters(snippet_lists) < _count_characters(topic_lists):
        return snippet_lists
    return []


def _count_characters(test_lists: Sequence[TestList]) -> int:
    return sum(
        len(document.abstract)
        for test_list in test_lists
        for document in test_list.results.clustered_documents
    )


def _score_ranked_list(test_list: TestList) -> ScoresByMeasure:
    """Return the measures that are meaningful without clusters."""
    return {
        measure: value
        for measure, value in test_list.score([]).items()
        if measure.startswith(("ap_", "precision_", "length_", "recall_")) and measure != "ap_cluster"
    }


def _time_and_score_algorithm(test_list: TestList, algorithm: Algorithm, label: str) -> ScoresByMeasure:
    # The copy has no cached text analysis or embeddings, so every algorithm is timed from raw text.
    results = replace(test_list.results, stored_texts=None, stored_embeddings=lambda model: None)
    start_time = time.perf_counter()
    try:
        clustering = [cluster.members for cluster in algorithm.cluster(results).clusters]
    except InputError as error:
        raise InputError(f'{label}, on "{test_list.id}": {error}') from None
    seconds = time.perf_counter() - start_time
    return {"seconds": seconds, **test_list.score(clustering)}


def _iter_with_random_clusterings(
    test_lists: Sequence[TestList], run_count: int, seed: int
) -> Iterator[tuple[TestList, dict[int, list[ClusterMembers]]]]:
    """Yield each test list with `run_count` random clusterings for each cluster size distribution.

    These depend only on the length of the list, so consecutive lists of equal length reuse them.
    """
    percents = _LARGEST_CLUSTER_PERCENTS if run_count else ()
    for _, group in groupby(test_lists, lambda test_list: len(test_list.results)):
        equal_length_lists = list(group)
        results = equal_length_lists[0].results
        clusterings_by_percent = {
            percent: _generate_random_clusterings(results, percent, run_count, seed) for percent in percents
        }
        for test_list in equal_length_lists:
            yield test_list, clusterings_by_percent


def _generate_random_clusterings(
    results: Results, largest_percent: int, run_count: int, seed: int
) -> list[ClusterMembers]:
    clusterings: list[ClusterMembers] = []
    for run_index in range(run_count):
        algorithm = Random(largest_percent=largest_percent, seed=(seed + run_index) % _SEED_MODULUS)
        clusterings.append([cluster.members for cluster in algorithm.find_clusters(results)])
    return clusterings
