"""Test lists: result lists with ground truth, against which clusterings are scored."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, isnan

import numpy as np
from more_itertools import chunked, flatten

from analysis.evaluation import cluster_metrics, ranking_metrics
from analysis.evaluation.cluster_metrics import ClusterMembers
from analysis.evaluation.corpus import Corpus
from clustering import Results
from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray
from search.external_clusters import read_external_clusterings
from search.files.input_file import InputFile
from search.snippets import build_snippet
from search.topics import Topic

BUDGET_PERCENTS = (5, 10, 20, 100)
"""The rank cutoffs of average precision, as percentages of the list length."""
RECALL_DEPTHS = (5, 10)
"""The rank cutoffs of subtopic recall."""

# The design of the merge-then-cluster experiment (Zamir, 1999).
MERGED_GROUP_COUNTS = (2, 4, 8)
LISTS_PER_GROUP_COUNT = 20
ELIGIBLE_GROUP_SIZES = range(10, 101)

type ScoresByMeasure = dict[str, float]
"""An undefined measure is omitted."""

_MIN_SUBTOPIC_RESULTS = 2  # Clustering cannot group a subtopic that has one result.
_MAX_ATTEMPTS_PER_LIST = 50  # Bounds rejection sampling when few combinations of groups are valid.
_MAX_BATCH_ELEMENTS = 4_000_000  # Bounds memory: B-cubed has an element per pair of results per clustering.

# The columns of `_compute_measures_from_ranks`.
_RANKING_MEASURES = (
    *(f"ap_{percent}" for percent in BUDGET_PERCENTS),
    "ap_cluster",
    *(f"precision_{level}" for level in ranking_metrics.RECALL_LEVELS),
    *(f"precision_trec_{level}" for level in ranking_metrics.RECALL_LEVELS),
    *(f"length_{target}" for target in range(1, ranking_metrics.MAX_SEARCH_LENGTH_TARGET + 1)),
)


@dataclass(frozen=True)
class TestList:
    """A result list with its relevance and subtopic labels."""

    __test__ = False  # Stops pytest from collecting this class by its name.

    id: str
    results: Results
    information_needs: list[tuple[BoolArray, int]]
    """For each need, a relevance mask of shape (result_count,) and the total number of relevant documents."""
    subtopic_membership: BoolArray
    """Of shape (subtopic_count, result_count), where subtopic_count may be 0."""

    @cached_property
    def is_labelled(self) -> BoolArray:
        """The mask of the results that have a subtopic."""
        return np.asarray(self.subtopic_membership.any(axis=0))

    def score(self, *clusterings: ClusterMembers) -> ScoresByMeasure:
        """Return the mean of each measure over the clusterings for which it is defined."""
        batch_size = max(1, _MAX_BATCH_ELEMENTS // len(self.results) ** 2)
        batches = [self._compute_measures(batch) for batch in chunked(clusterings, batch_size)]
        # Shape (measure_count, clustering_count).
        values = np.hstack([np.array(list(batch.values())) for batch in batches])
        means = _compute_nanmean(values, axis=1).tolist()
        return {measure: mean for measure, mean in zip(batches[0], means, strict=True) if not isnan(mean)}

    def _compute_measures(self, clusterings: Sequence[ClusterMembers]) -> dict[str, FloatArray]:
        """Return an array of shape (clustering_count,) for each measure."""
        clusters = _build_membership_array(clusterings, len(self.results))
        clustered_counts = clusters.any(axis=1).sum(axis=1)
        measures = {
            "clusters": np.array([len(clustering) for clustering in clusterings], float),
            "clustered": clustered_counts / len(self.results),
            "overlap": clusters.sum(axis=(1, 2)) / np.where(clustered_counts, clustered_counts, np.nan),
            **self._compute_ranking_measures(clusters),
        }
        if len(self.subtopic_membership):
            measures |= self._compute_cluster_measures(clusterings, clusters)
        return measures

    def _compute_ranking_measures(self, clusters: BoolArray) -> dict[str, FloatArray]:
        """Average over the information needs, and over skipping and counting duplicates."""
        budgets = [ceil(percent * len(self.results) / 100) for percent in BUDGET_PERCENTS]
        budget_cutoffs = np.tile(budgets, (len(clusters), 1))
        values_by_need = []
        for relevant, total_relevant in self.information_needs:
            *rank_variants, best_cluster_sizes = ranking_metrics.compute_relevant_ranks(clusters, relevant)
            cutoffs = np.column_stack([budget_cutoffs, best_cluster_sizes])
            values_by_need.append(
                [_compute_measures_from_ranks(ranks, total_relevant, cutoffs) for ranks in rank_variants]
            )
        values = np.array(values_by_need)  # (need_count, 2, clustering_count, measure_count)
        measures = dict(zip(_RANKING_MEASURES, _compute_nanmean(values, axis=(0, 1)).T, strict=True))
        # Skipping duplicates gives the upper bound of AP at 10%, and counting them the lower bound.
        upper_bound, lower_bound = values[..., _RANKING_MEASURES.index("ap_10")].mean(axis=0)
        return measures | {"ap_max": upper_bound, "ap_min": lower_bound}

    def _compute_cluster_measures(
        self, clusterings: Sequence[ClusterMembers], clusters: BoolArray
    ) -> dict[str, FloatArray]:
        labelled_clusters = clusters[..., self.is_labelled]
        subtopics = self.subtopic_membership[:, self.is_labelled]
        clustered_proportion = labelled_clusters.any(axis=1).mean(axis=1)
        precision_factor = cluster_metrics.compute_precision_factor(labelled_clusters, subtopics)
        accuracy = cluster_metrics.compute_pairwise_accuracy(labelled_clusters, subtopics)
        precision, recall, f1 = cluster_metrics.compute_b_cubed(labelled_clusters, subtopics)
        measures = {
            "b_precision": precision,
            "b_recall": recall,
            "b_f1": f1,
            "factor": precision_factor,
            "factor_normalised": precision_factor * clustered_proportion,
            "accuracy": accuracy,
            "accuracy_normalised": accuracy * clustered_proportion,
        }
        for depth in RECALL_DEPTHS:
            measures[f"recall_{depth}"] = cluster_metrics.compute_subtopic_recall(
                clusterings, self.subtopic_membership, depth
            )
        measures["rand"] = cluster_metrics.compute_adjusted_rand_index(labelled_clusters, subtopics)
        return measures


def _build_membership_array(clusterings: Sequence[ClusterMembers], result_count: int) -> BoolArray:
    """Return a mask of shape (clustering_count, max_cluster_count, result_count), padded with False."""
    max_cluster_count = max(1, *map(len, clusterings))
    clusters = np.zeros((len(clusterings), max_cluster_count, result_count), bool)
    for membership, clustering in zip(clusters, clusterings, strict=True):
        cluster_indices = [index for index, members in enumerate(clustering) for _ in members]
        membership[cluster_indices, list(flatten(clustering))] = True
    return clusters


def _compute_measures_from_ranks(ranks: IntArray, total_relevant: int, cutoffs: IntArray) -> FloatArray:
    """Return an array of shape (clustering_count, len(_RANKING_MEASURES))."""
    return np.hstack(
        [
            ranking_metrics.compute_average_precision(ranks, total_relevant, cutoffs),
            ranking_metrics.compute_interpolated_precision(ranks, total_relevant),
            ranking_metrics.compute_search_lengths(ranks),
        ]
    )


def _compute_nanmean(values: FloatArray, axis: int | tuple[int, ...]) -> FloatArray:
    """Compute `np.nanmean` without its RuntimeWarning for an all-NaN slice."""
    defined_counts = (~np.isnan(values)).sum(axis=axis)
    mean: FloatArray = np.nansum(values, axis=axis) / np.where(defined_counts, defined_counts, np.nan)
    return mean


def create_test_list(
    list_id: str, results: Results, relevant_ids: set[str], subtopics_by_id: Mapping[str, Sequence[str]]
) -> TestList:
    """Label `results`. Each subtopic with at least two results is an information need.

    If there is no such subtopic, `relevant_ids` defines the only need.
    """
    result_subtopics = [subtopics_by_id.get(document.id, ()) for document in results.documents]
    subtopics = sorted(set(flatten(result_subtopics)))
    rows = [[subtopic in labels for labels in result_subtopics] for subtopic in subtopics]
    membership = np.array(rows, bool).reshape(len(subtopics), len(result_subtopics))
    total_counts = Counter(flatten(subtopics_by_id.values()))
    information_needs = [
        (relevant, total_counts[subtopic])
        for subtopic, relevant in zip(subtopics, membership, strict=True)
        if relevant.sum() >= _MIN_SUBTOPIC_RESULTS
    ]
    if not information_needs:
        relevant = np.array([document.id in relevant_ids for document in results.documents])
        information_needs = [(relevant, len(relevant_ids))]
    return TestList(list_id, results, information_needs, membership)


def get_relevant_ids(topic: Topic) -> set[str]:
    return {document_id for document_id, grade in topic.grades.items() if grade > 0}


def iter_topic_test_lists(corpus: Corpus, top: int) -> Iterator[TestList]:
    """Yield the `top` results of each topic that has a relevant document and at least two results."""
    for topic in corpus.topics:
        relevant_ids = get_relevant_ids(topic)
        if not relevant_ids:
            continue
        results = corpus.retrieve_topic_results(topic, top)
        if len(results) > 1:
            yield create_test_list(topic.id, results, relevant_ids, topic.aspects)


def iter_test_lists_with_given_clusters(
    corpus: Corpus, clusters_file: InputFile, top: int | None
) -> Iterator[TestList]:
    """Yield a test list for each topic that has precomputed clusters in `clusters_file`.

    Its length must equal that of the list that was clustered. In a longer list the clusters would contain
    only top results, and so be credited with the quality of the ranking.
    """
    clusterings = read_external_clusterings([clusters_file])
    for topic in corpus.topics:
        relevant_ids = get_relevant_ids(topic)
        if topic.id not in clusterings or not relevant_ids:
            continue
        clustering = clusterings[topic.id]
        depth = top or clustering.result_count
        if depth is None:
            raise clusters_file.create_error(
                "the number of clustered results is not stated, so --top is required.", clustering.location
            )
        results = corpus.retrieve_topic_results(topic, depth)
        if clustering.result_count not in (None, len(results)):
            raise clusters_file.create_error(
                f"{clustering.result_count} results were clustered, but the list has {len(results)}. "
                "Omit --top.",
                clustering.location,
            )
        if len(results) > 1:
            results = replace(
                results, given_clusters=clustering.resolve_clusters(topic.id, results.documents)
            )
            yield create_test_list(topic.id, results, relevant_ids, topic.aspects)


def convert_to_snippets(test_list: TestList) -> TestList:
    """Replace each abstract with its query-biased snippet, as a web search engine would return it."""
    results = test_list.results
    query_terms = set(results.query_terms)
    documents = []
    for document in results.clustered_documents:
        segments = build_snippet(document.abstract, query_terms, results.analyser)
        documents.append(document.replace_abstract("".join(segment.text for segment in segments)))
    return replace(test_list, results=Results(results.query, documents, results.analyser, results.background))


def iter_merged_test_lists(corpus: Corpus, seed: int) -> Iterator[TestList]:
    """Yield the merge-then-cluster lists: shuffled unions of disjoint groups, each acting as a subtopic."""
    ids_by_group = _group_relevant_documents(corpus.topics)
    eligible_groups = sorted(group for group, ids in ids_by_group.items() if len(ids) in ELIGIBLE_GROUP_SIZES)
    rng = random.Random(seed)
    for group_count in MERGED_GROUP_COUNTS:
        if group_count > len(eligible_groups):
            continue
        used_samples: set[frozenset[str]] = set()
        for _ in range(_MAX_ATTEMPTS_PER_LIST * LISTS_PER_GROUP_COUNT):
            # Sample even when there are enough lists: later lists depend on the state of `rng`.
            sample = rng.sample(eligible_groups, group_count)
            if len(used_samples) >= LISTS_PER_GROUP_COUNT or frozenset(sample) in used_samples:
                continue
            groups_by_id = _label_exclusive_members(sample, ids_by_group)
            group_sizes = Counter(flatten(groups_by_id.values()))
            if any(group_sizes[group] not in ELIGIBLE_GROUP_SIZES for group in sample):
                continue
            used_samples.add(frozenset(sample))
            shuffled_ids = rng.sample(list(groups_by_id), len(groups_by_id))
            results = corpus.load_results("", shuffled_ids)
            if len(results) > 1:
                list_id = f"{group_count} groups, set {len(used_samples)}"
                yield create_test_list(list_id, results, set(groups_by_id), groups_by_id)


def _group_relevant_documents(topics: Sequence[Topic]) -> dict[str, set[str]]:
    """Return the document ids of each subtopic. A topic without subtopics is a single group."""
    ids_by_group: dict[str, set[str]] = {}
    for topic in topics:
        for document_id in topic.aspects or get_relevant_ids(topic):
            for subtopic in topic.aspects.get(document_id, [""]):
                ids_by_group.setdefault(f"{topic.id} {subtopic}", set()).add(document_id)
    return ids_by_group


def _label_exclusive_members(
    groups: Sequence[str], ids_by_group: Mapping[str, set[str]]
) -> dict[str, list[str]]:
    """Label each document with its group, omitting any that belongs to more than one of `groups`."""
    membership_counts = Counter(flatten(ids_by_group[group] for group in groups))
    return {
        document_id: [group]
        for group in groups
        for document_id in sorted(ids_by_group[group])
        if membership_counts[document_id] == 1
    }
