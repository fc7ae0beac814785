"""The facet experiments of Kural (1999, chapters 11 to 14), which test whether clusters match aspects.

An aspect is TREC's term for a subtopic.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from statistics import fmean, median, stdev
from typing import Any, NamedTuple

import numpy as np

from analysis.evaluation.corpus import Corpus
from analysis.evaluation.test_lists import get_relevant_ids
from analysis.stats.fisher import FisherResult, fisher_exact
from clustering import Results
from clustering.algorithms.c3m import C3M
from clustering.features.term_selection import (
    build_incidence_matrix,
    compute_relevance_weight,
    compute_term_selection_value,
)
from clusterstudy.common.arrays import FLOAT_TOLERANCE, IntArray, argsort_descending
from search.passages import compute_bm25_idf
from search.query import Query
from search.text import GAP
from search.topics import Topic

# The parameters of the thesis. A cutoff is the last rank of a band.
RECALL_BAND_CUTOFFS = (50, 100, 200, 400, 700, 1_000)
EXPANSION_BAND_CUTOFFS = (30, 100, 400)
RETRIEVED_RESULT_COUNT = 50
EXPANDED_QUERY_TERM_COUNT = 20
FINAL_C3M_PARAMETERS: dict[str, Any] = {"seed_check": "C", "picker": "TN", "max_percent": 60}

_MIN_ASPECT_DOCUMENTS = 2  # A single document is trivially concentrated in one cluster.
_MIN_EXPANSION_TERM_DF = 2  # An expansion term must occur in this many of the feedback documents.


class AspectContingencyTable(NamedTuple):
    aspects: list[str]
    counts: IntArray
    """Document counts, of shape (aspect_count, cluster_count)."""

    def run_fisher_test(self, seed: int) -> FisherResult | None:
        """Run Fisher's exact test. Return None if fewer than two rows or two columns are non-zero."""
        if min(self.counts.any(axis=0).sum(), self.counts.any(axis=1).sum()) < 2:
            return None
        return _run_cached_fisher_test(tuple(sorted(map(tuple, self.counts.tolist()))), seed)


@lru_cache(maxsize=16)  # Different parameters often produce the same table, and a large one takes seconds.
def _run_cached_fisher_test(rows: tuple[tuple[int, ...], ...], seed: int) -> FisherResult:
    return fisher_exact(rows, seed)


def count_documents_by_aspect(topic: Topic, document_ids: Iterable[str]) -> Counter[str]:
    return Counter(aspect for document_id in document_ids for aspect in topic.aspects.get(document_id, ()))


def build_contingency_table(topic: Topic, ids_by_cluster: Sequence[Iterable[str]]) -> AspectContingencyTable:
    """Cross-tabulate aspects and clusters. A document counts once for each of its (aspect, cluster) pairs."""
    total_counts = count_documents_by_aspect(topic, topic.aspects)
    aspects = sorted(aspect for aspect, count in total_counts.items() if count >= _MIN_ASPECT_DOCUMENTS)
    columns = [count_documents_by_aspect(topic, document_ids) for document_ids in ids_by_cluster]
    counts = np.array([[column[aspect] for column in columns] for aspect in aspects], np.int64)
    return AspectContingencyTable(aspects, counts.reshape(len(aspects), len(ids_by_cluster)))


@dataclass
class TopicClustering:
    """A C3M clustering of a set of documents for one topic."""

    topic: Topic
    results: Results
    algorithm: C3M

    def __post_init__(self) -> None:
        self.document_ids = [document.id for document in self.results.documents]
        self.clusters = self.algorithm.find_validated_clusters(self.results)
        self.document_ids_by_cluster = [
            [self.document_ids[member] for member in cluster.members] for cluster in self.clusters
        ]
        self.terms = self.algorithm.select_clustering_terms(self.results) if self.document_ids else []

    @cached_property
    def contingency_table(self) -> AspectContingencyTable:
        return build_contingency_table(self.topic, self.document_ids_by_cluster)

    def compute_concentrations(self) -> dict[str, tuple[int, float]]:
        """Return each aspect's document count in the set, and the largest proportion of it in one cluster."""
        document_counts = count_documents_by_aspect(self.topic, self.document_ids)
        table = self.contingency_table
        return {
            aspect: (document_counts[aspect], row.max(initial=0) / document_counts[aspect])
            for aspect, row in zip(table.aspects, table.counts, strict=True)
            if document_counts[aspect] >= _MIN_ASPECT_DOCUMENTS
        }

    def compute_tuning_measures(self) -> dict[str, float | None]:
        """Return the statistics of the tuning table by column key. An undefined one is None."""
        sizes = [len(document_ids) for document_ids in self.document_ids_by_cluster]
        incidence = build_incidence_matrix(self.results, self.terms)
        membership_counts = Counter(chain.from_iterable(self.document_ids_by_cluster))
        # The first member of a cluster is its seed, whose coverage of itself is excluded.
        coverages = [value for cluster in self.clusters for value in (cluster.coverage or ())[1:]]
        measures: dict[str, float | None] = {
            "clusters": len(sizes),
            "largest": max(sizes, default=None),
            "sd_of_sizes": stdev(sizes) if len(sizes) > 1 else None,
            "coverage": fmean(coverages) if coverages else None,
            "overlap_rate": sum(count > 1 for count in membership_counts.values()) / len(self.document_ids),
            "ragbag": len(self.document_ids) - len(membership_counts),
        }
        for name, counts in (
            ("terms_per_document", incidence.sum(axis=1)),
            ("documents_per_term", incidence.sum(axis=0)),
        ):
            measures[f"mean_{name}"] = fmean(counts) if len(counts) else None
            measures[f"median_{name}"] = float(median(counts)) if len(counts) else None
        return measures


def rank_relevant_documents(corpus: Corpus, topic: Topic) -> tuple[list[str], list[int]]:
    """Return the ids of all relevant documents, the retrieved ones first, and the ranks of the retrieved."""
    relevant_ids = get_relevant_ids(topic)
    ranking = corpus.search(topic.query, RECALL_BAND_CUTOFFS[-1])
    ranks = [rank for rank, document_id in enumerate(ranking, 1) if document_id in relevant_ids]
    retrieved_ids = [ranking[rank - 1] for rank in ranks]
    return retrieved_ids + sorted(relevant_ids.difference(ranking)), ranks


def cluster_relevant(topic: Topic, results: Results, c3m_parameters: Mapping[str, Any]) -> TopicClustering:
    """Cluster a topic's relevant documents (TREC-REL). As in the thesis, larger sets use more terms."""
    if len(results) < 30:
        term_count = 40
    elif len(results) < 50:
        term_count = 50
    else:
        term_count = 60
    return TopicClustering(topic, results, C3M(terms=term_count, **c3m_parameters))


def cluster_retrieved(corpus: Corpus, topic: Topic) -> TopicClustering:
    """Cluster the top results of a topic's query (TREC-USER)."""
    results = corpus.load_results(topic.query, corpus.search(topic.query, RETRIEVED_RESULT_COUNT))
    return TopicClustering(topic, results, C3M(terms=60, **FINAL_C3M_PARAMETERS))


def assign_unretrieved_documents(corpus: Corpus, clustering: TopicClustering) -> tuple[list[list[str]], int]:
    """Assign each unretrieved relevant document to the cluster with the highest sum of relevance weights.

    A tie assigns it to all of the tied clusters. Return the ids assigned to each cluster, and the number of
    documents that have no positive score and so stay unassigned.
    """
    unretrieved_ids = sorted(get_relevant_ids(clustering.topic).difference(clustering.document_ids))
    unretrieved = corpus.load_results(clustering.topic.query, unretrieved_ids)
    if not clustering.clusters or not len(unretrieved):
        return [[] for _ in clustering.clusters], len(unretrieved)

    # Document frequencies and weights have shape (cluster_count, term_count).
    incidence = build_incidence_matrix(clustering.results, clustering.terms)
    cluster_df = np.array([incidence[list(cluster.members)].sum(axis=0) for cluster in clustering.clusters])
    complement_df = incidence.sum(axis=0) - cluster_df
    cluster_sizes = np.array([[len(cluster.members)] for cluster in clustering.clusters], float)
    weights = compute_relevance_weight(
        cluster_df, cluster_sizes, complement_df, len(incidence) - cluster_sizes
    )
    weights[cluster_df == 0] = 0

    # Scores have shape (cluster_count, unretrieved_count).
    scores = weights @ build_incidence_matrix(unretrieved, clustering.terms).T
    is_assigned = (scores >= scores.max(axis=0) - FLOAT_TOLERANCE) & (scores > FLOAT_TOLERANCE)
    assigned_ids = [[unretrieved.documents[index].id for index in row.nonzero()[0]] for row in is_assigned]
    return assigned_ids, int((~is_assigned.any(axis=0)).sum())


def compute_expansion_weights(results: Results, members: Sequence[int]) -> dict[str, float]:
    """Return the relevance weight of each term of the expanded query, with `members` as relevance feedback.

    The query keeps its original terms, and gains those with the highest positive term selection value.
    """
    assert results.background
    df_by_term = Counter(term for member in members for term in results.term_sets[member])
    query_terms = list(dict.fromkeys(results.query_terms))
    candidate_terms = sorted(
        term
        for term, count in df_by_term.items()
        if count >= _MIN_EXPANSION_TERM_DF and term != GAP and term not in query_terms
    )
    terms = query_terms + candidate_terms

    feedback_df = np.array([df_by_term[term] for term in terms], float)
    complement_df = np.maximum(np.array(results.background.document_frequencies(terms)) - feedback_df, 0)
    complement_size = results.background.size - len(members)
    selection_values = compute_term_selection_value(feedback_df, len(members), complement_df, complement_size)
    weights = compute_relevance_weight(feedback_df, len(members), complement_df, complement_size)

    candidate_values = selection_values[len(query_terms) :]
    expansion_terms = [
        candidate_terms[index]
        for index in argsort_descending(candidate_values)
        if candidate_values[index] > 0
    ]
    max_expansion_terms = max(0, EXPANDED_QUERY_TERM_COUNT - len(query_terms))
    weight_by_term = dict(zip(terms, weights.tolist(), strict=True))
    return {term: weight_by_term[term] for term in query_terms + expansion_terms[:max_expansion_terms]}


def search_with_expanded_query(corpus: Corpus, results: Results, members: Sequence[int]) -> list[str]:
    """Run query expansion (TREC-EXP), with relevance weights replacing idf.

    Return the residual ranking, which excludes the feedback documents `members`.
    """
    assert results.background
    weights = {
        term: weight for term, weight in compute_expansion_weights(results, members).items() if weight > 0
    }
    if not weights:
        return []
    document_frequencies = results.background.document_frequencies(list(weights))
    # The engine multiplies by idf, so each boost divides by it.
    boosts = tuple(
        (term, weight / compute_bm25_idf(frequency, results.background.size))
        for (term, weight), frequency in zip(weights.items(), document_frequencies, strict=True)
    )
    feedback_ids = {results.documents[member].id for member in members}
    depth = EXPANSION_BAND_CUTOFFS[-1]
    ranking = corpus.rank(Query("", "", (), (), (), boosts), depth + len(feedback_ids))
    return [document_id for document_id in ranking if document_id not in feedback_ids][:depth]


class BandTransitions(NamedTuple):
    """Counts of documents by how their rank band differs between two rankings."""

    rises: int
    entries: int
    falls: int
    drop_outs: int
    stays: int

    @property
    def gain(self) -> int:
        return self.rises + self.entries - self.falls - self.drop_outs


def get_rank_bands(ranking: Sequence[str], document_ids: Iterable[str]) -> list[int]:
    """Return each document's zero-based band, which is `len(EXPANSION_BAND_CUTOFFS)` if it is in none."""
    ranks = {document_id: rank for rank, document_id in enumerate(ranking, 1)}
    return [
        bisect_left(EXPANSION_BAND_CUTOFFS, ranks.get(document_id, np.inf)) for document_id in document_ids
    ]


def count_band_transitions(
    old_ranking: Sequence[str], new_ranking: Sequence[str], document_ids: Sequence[str]
) -> BandTransitions:
    old_bands = get_rank_bands(old_ranking, document_ids)
    new_bands = get_rank_bands(new_ranking, document_ids)
    transitions = list(zip(old_bands, new_bands, strict=True))
    unranked = len(EXPANSION_BAND_CUTOFFS)
    return BandTransitions(
        rises=sum(new < old < unranked for old, new in transitions),
        entries=sum(new < old == unranked for old, new in transitions),
        falls=sum(old < new < unranked for old, new in transitions),
        drop_outs=sum(old < new == unranked for old, new in transitions),
        stays=sum(old == new for old, new in transitions),
    )
