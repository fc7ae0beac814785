"""The information needs of simulated participants, and the ground-truth relevance for each need."""

from functools import cache
from typing import NamedTuple

import numpy as np

from clusterstudy.common.arrays import BoolArray
from search.text import GAP
from study.collections import document_store
from study.collections.topics import load_stored_topics
from study.models import CollectionVersion, Search, StudyVersion

_TITLE_SAMPLE_SIZE = 200

# The assumed parameters of synthetic relevance, which is used where there are no qrels.
_RELEVANT_PROPORTION_RANGE = (0.2, 0.6)
_MEAN_EXEMPLAR_RANK = 10
_TOP_RANK_BONUS = 0.25
_SCORE_NOISE_SD = 0.2


class InformationNeed(NamedTuple):
    query: str
    topic_id: str = ""
    """The id of a judged topic of the collection, or "" if the need has none."""


class InformationNeedPool:
    def __init__(self, version: StudyVersion) -> None:
        collections = {collection.collection.name: collection for collection in version.collections.all()}
        self._topics_by_collection = {
            name: {topic.id: topic for topic in load_stored_topics(collection)}
            for name, collection in collections.items()
        }
        self._get_sampled_titles = cache(lambda name: _sample_titles(collections[name]))

    def list_candidates(
        self, collection_name: str, suggestions: tuple[str, ...], fixed_queries: tuple[str, ...]
    ) -> list[InformationNeed]:
        """Return the needs to sample from, preferring topics that have relevant documents in the qrels.

        If `fixed_queries` is not empty, the collection has fixed result lists for those queries only.
        """
        topics = [
            topic
            for topic in self._topics_by_collection[collection_name].values()
            if not fixed_queries or topic.query in fixed_queries
        ]
        judged_needs = [
            InformationNeed(topic.query, topic.id)
            for topic in topics
            if any(grade > 0 for grade in topic.grades.values())
        ]
        queries = (
            fixed_queries
            or [topic.query for topic in topics]
            or [*suggestions, *self._get_sampled_titles(collection_name)]
        )
        return judged_needs or [InformationNeed(query) for query in queries]

    def get_true_relevance(self, collection_name: str, search: Search, rng: np.random.Generator) -> BoolArray:
        """Look up the relevance of each result in the qrels, or simulate it if the topic has none.

        Returns
        -------
        ndarray of shape (result_count,)
            In rank order.
        """
        results = search.results.order_by("rank")
        topic = self._topics_by_collection[collection_name].get(search.judged_as)
        if topic and topic.grades:
            document_ids = results.values_list("document__identifier", flat=True)
            return np.array([topic.grades.get(document_id, 0) > 0 for document_id in document_ids])
        if search.topic:
            # Seeded by the topic, so that all participants with that topic share one information need.
            rng = np.random.default_rng(list(search.topic.encode()))
        term_sets = [
            set(terms.split()) - {GAP} for terms in results.values_list("document__terms", flat=True)
        ]
        return _simulate_relevance(term_sets, rng)


def _sample_titles(collection: CollectionVersion) -> list[str]:
    """Return the titles of a systematic sample of `collection`."""
    last_number = (collection.size or 1) - 1
    document_numbers = np.unique(np.linspace(0, last_number, _TITLE_SAMPLE_SIZE).astype(int)).tolist()
    documents_by_number = document_store.fetch_documents(collection.pk, document_numbers)
    return [documents_by_number[number][1].heading for number in sorted(documents_by_number)]


def _simulate_relevance(term_sets: list[set[str]], rng: np.random.Generator) -> BoolArray:
    """Label as relevant the results that are most similar to an exemplar drawn from near the top of the list.

    Parameters
    ----------
    term_sets : list of length result_count
        The terms of each result, in rank order.
    rng : Generator

    Returns
    -------
    ndarray of shape (result_count,)
    """
    result_count = len(term_sets)
    exemplar_rank = min(result_count, int(rng.geometric(1 / _MEAN_EXEMPLAR_RANK)))
    exemplar_terms = sorted(term_sets[exemplar_rank - 1])
    # Shape (result_count, exemplar_term_count).
    incidence = np.array([[term in terms for term in exemplar_terms] for terms in term_sets])
    inverse_document_frequency = np.log(result_count / incidence.sum(axis=0))
    length_norms = np.sqrt([len(terms) + 1 for terms in term_sets])
    similarities = incidence @ inverse_document_frequency / length_norms
    similarity_quantiles = similarities.argsort(kind="stable").argsort() / result_count
    scores = similarity_quantiles + np.linspace(_TOP_RANK_BONUS, 0, result_count)
    scores += rng.normal(0, _SCORE_NOISE_SD, result_count)
    relevant_proportion = rng.uniform(*_RELEVANT_PROPORTION_RANGE)
    is_relevant: BoolArray = scores > np.quantile(scores, 1 - relevant_proportion)
    return is_relevant
