"""Simulated studies as arrays, with no database and no text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import special

from analysis import random_streams
from analysis.comparisons.batches import SearchBatch
from analysis.simulation.behaviour import Behaviour, rank_clusters
from analysis.stats.significance import create_rng
from clusterstudy.common.arrays import IntArray

# Kural (1999), Table 10-1: the number of searches with each cluster count.
_CLUSTER_COUNT_FREQUENCIES = {4: 15, 5: 28, 6: 12, 7: 2}
_RESULT_COUNT = 50
"""Kural clustered the top 50 results."""
_CLUSTER_SIZE_CONCENTRATION = 6
"""The parameter of the symmetric Dirichlet distribution of cluster sizes. Higher is more even."""
_MIN_CLUSTER_SIZE = 2


class SearchGenerator(Protocol):
    def generate_batches(self, search_count: int, rng: np.random.Generator) -> Iterator[SearchBatch]:
        """Yield `search_count` searches in total, with their true relevance and no rankings."""


@dataclass(frozen=True)
class KuralSearchGenerator:
    """A logistic model of relevance, with random effects for the search and the cluster.

    The defaults approximate the precision of Kural's second group, and its decline with rank.
    """

    mean_log_odds: float = -0.42
    """The log odds that a result in the middle of the list is relevant."""
    between_search_sd: float = 0.75
    between_cluster_sd: float = 0.45
    log_odds_decline: float = 1.9
    """From the top of the list to the bottom."""

    def generate_batches(self, search_count: int, rng: np.random.Generator) -> Iterator[SearchBatch]:
        frequencies = np.array(list(_CLUSTER_COUNT_FREQUENCIES.values()))
        cluster_counts = rng.choice(
            list(_CLUSTER_COUNT_FREQUENCIES), search_count, p=frequencies / frequencies.sum()
        )
        for cluster_count in np.unique(cluster_counts).tolist():
            yield self._generate_batch(np.flatnonzero(cluster_counts == cluster_count), cluster_count, rng)

    def _generate_batch(
        self, search_indices: IntArray, cluster_count: int, rng: np.random.Generator
    ) -> SearchBatch:
        search_count = len(search_indices)
        labels = _sample_cluster_labels(search_count, cluster_count, rng)
        search_effects = rng.normal(self.mean_log_odds, self.between_search_sd, (search_count, 1))
        cluster_effects = rng.normal(0, self.between_cluster_sd, (search_count, cluster_count))
        rank_effects = self.log_odds_decline * np.linspace(0.5, -0.5, _RESULT_COUNT)
        log_odds = search_effects + np.take_along_axis(cluster_effects, labels, axis=1) + rank_effects
        relevant = rng.random(log_odds.shape) < special.expit(log_odds)
        membership = labels[:, None] == np.arange(cluster_count)[:, None]
        return SearchBatch(search_indices, relevant, relevant.astype(float), membership, rankings={})


def _sample_cluster_labels(search_count: int, cluster_count: int, rng: np.random.Generator) -> IntArray:
    """Return the cluster index of each result, of shape (search_count, _RESULT_COUNT)."""
    proportions = rng.dirichlet(np.full(cluster_count, _CLUSTER_SIZE_CONCENTRATION), search_count)
    boundaries = proportions.cumsum(axis=1)[:, None, :-1]
    labels: IntArray = (rng.random((search_count, _RESULT_COUNT, 1)) > boundaries).sum(axis=2)
    reserved_count = _MIN_CLUSTER_SIZE * cluster_count
    labels[:, :reserved_count] = np.arange(reserved_count) % cluster_count
    return rng.permuted(labels, axis=1)


@dataclass(frozen=True)
class BootstrapSearchGenerator:
    """Samples the searches of a pilot study with replacement. Its judgements are the true relevance."""

    batches: Sequence[SearchBatch]

    def generate_batches(self, search_count: int, rng: np.random.Generator) -> Iterator[SearchBatch]:
        pilot_indices = rng.integers(sum(batch.search_count for batch in self.batches), size=search_count)
        start = 0
        for batch in self.batches:
            end = start + batch.search_count
            search_indices = np.flatnonzero((pilot_indices >= start) & (pilot_indices < end))
            yield replace(batch[pilot_indices[search_indices] - start], search_indices=search_indices)
            start = end


def simulate_searches(
    search_generator: SearchGenerator,
    behaviour: Behaviour,
    participant_count: int,
    mean_skills: Mapping[str, float],
    max_relevant_percent: int,
    seed: int,
) -> tuple[list[SearchBatch], IntArray]:
    """Simulate one search per completed session.

    `mean_skills` is keyed by representation. For a fixed `seed`, only the ranks depend on its values.

    Returns
    -------
    batches : list of SearchBatch
        The searches that do not exceed `max_relevant_percent`.
    participant_indices : ndarray of shape (search_count,)
        The participant of every search, including the excluded ones.
    """
    rng = create_rng(seed, random_streams.SIMULATION)
    session_counts = behaviour.sample_completed_session_counts(participant_count, rng)
    participant_indices = np.repeat(np.arange(participant_count), session_counts)
    skill_offsets = behaviour.sample_skill_offsets(participant_count, rng)[participant_indices]
    batches = []
    for ground_truth in search_generator.generate_batches(len(participant_indices), rng):
        judgements = behaviour.simulate_judgements(ground_truth.relevant, rng)
        offsets = skill_offsets[ground_truth.search_indices]
        rankings = {
            representation: rank_clusters(ground_truth.precisions, mean_skill + offsets, rng)
            for representation, mean_skill in mean_skills.items()
        }
        batch = replace(
            ground_truth, relevant=judgements, grades=judgements.astype(float), rankings=rankings, seed=seed
        )
        is_included = 100 * judgements.sum(axis=1) <= max_relevant_percent * batch.result_count
        batches.append(batch[is_included])
    return batches, participant_indices
