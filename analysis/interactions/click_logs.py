"""The interactions with the results of one query, and the measures of Zamir's (1999) log analysis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from more_itertools import unique_everseen

from analysis.dataset.records import InteractionData, SearchData, TaskData
from analysis.dataset.tasks import CLUSTER_ACTIONS, DOCUMENT_ACTIONS
from analysis.interactions.votes import is_marked_after
from analysis.measure_names import RANDOM_CLUSTERING_COUNT
from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray
from clusterstudy.common.subset_path import parse_subset_level

MAX_PAUSE_SECONDS = 200
"""A longer interval before a click is treated as an interruption, which invalidates the query's timings."""
_SUMMARY_TITLE_COUNT = 3
"""The number of titles assumed to be visible in a cluster that the participant has not zoomed into."""
_LAYOUT_RESET_ACTIONS = ("view", *CLUSTER_ACTIONS)
"""These rearrange the page, so positions before and after them are not comparable."""


class ClickDistance(NamedTuple):
    """The numbers of snippets and of clusters that were skipped between two clicks."""

    snippet_count: int
    cluster_count: int


def compute_click_distance(
    previous: InteractionData | None, click: InteractionData, visible_count: int = 0
) -> ClickDistance:
    """Compute the distance from `previous`, whose subset displayed `visible_count` results, to `click`."""
    if previous and previous.subset == click.subset:
        return ClickDistance(_count_between(previous.position, click.position), 0)
    level = parse_subset_level(click.subset)
    snippet_count = click.position - 1
    start_position = 0
    if previous and parse_subset_level(previous.subset) == level:
        snippet_count += max(0, visible_count - previous.position)
        start_position = previous.subset_position
    if level.kind == "index":
        # An index is alphabetical, and is not scanned from the top.
        return ClickDistance(snippet_count, 0)
    return ClickDistance(snippet_count, _count_between(start_position, click.subset_position))


def _count_between(first_position: int, second_position: int) -> int:
    return max(0, abs(second_position - first_position) - 1)


@dataclass
class ClickLog:
    """The interactions with one search. A click is the first opening of a document."""

    search: SearchData
    interactions: Sequence[InteractionData]

    @cached_property
    def click_indices(self) -> list[int]:
        """The indices of the clicks in `interactions`."""
        indices = (
            index for index, interaction in enumerate(self.interactions) if interaction.action == "open"
        )
        return list(unique_everseen(indices, key=lambda index: self.interactions[index].document))

    @cached_property
    def inter_click_seconds(self) -> list[float]:
        """The time before each click, minus server time. Empty if the participant paused before one."""
        durations: list[float] = []
        for start, end in pairwise([0, *self.click_indices]):
            elapsed_seconds = self.interactions[end].seconds - self.interactions[start].seconds
            if elapsed_seconds > MAX_PAUSE_SECONDS:
                return []
            server_ms = sum(interaction.server_ms for interaction in self.interactions[start + 1 : end + 1])
            durations.append(elapsed_seconds - server_ms / 1_000)
        return durations

    @cached_property
    def click_distances(self) -> list[ClickDistance]:
        distances = []
        click_indices = set(self.click_indices)
        zoomed_subsets = set()
        previous: InteractionData | None = None
        for index, interaction in enumerate(self.interactions):
            if interaction.action == "zoom":
                zoomed_subsets.add(interaction.subset)
            elif interaction.action in _LAYOUT_RESET_ACTIONS:
                previous = None
            elif index in click_indices:
                visible_count = previous.subset_size if previous else 0
                if previous and previous.subset not in zoomed_subsets:
                    visible_count = min(visible_count, _SUMMARY_TITLE_COUNT)
                distances.append(compute_click_distance(previous, interaction, visible_count))
                previous = interaction
        return distances

    @property
    def cumulative_subset_counts(self) -> list[int]:
        """The number of clusters clicked in, after each click. Empty if all clicks were in the full list."""
        subsets = [self.interactions[index].subset for index in self.click_indices]
        if not any(subsets):
            return []
        return [len(set(subsets[: index + 1]) - {""}) for index in range(len(subsets))]

    def replay_clicks(self, rng: np.random.Generator) -> tuple[IntArray, FloatArray]:
        """Count the clusters that the clicks would have followed, cumulatively.

        Returns
        -------
        observed_counts : ndarray of shape (click_count,)
            In the clustering of the search.
        chance_counts : ndarray of shape (click_count,)
            The mean over random clusterings with the same cluster sizes.
        """
        result_indices = {document_id: index for index, document_id in enumerate(self.search.results)}
        # The last column is a pseudo-cluster of the unclustered results.
        membership = np.zeros((len(result_indices), len(self.search.clusters) + 1), bool)
        for column, cluster in enumerate(self.search.clusters.values()):
            membership[[result_indices[document_id] for document_id in cluster.members], column] = True
        membership[:, -1] = ~membership.any(axis=1)

        clicks = [result_indices[self.interactions[index].document] for index in self.click_indices]
        # Random clicks in the real clustering are equivalent to the real clicks in a random clustering.
        permutations = rng.permuted(
            np.tile(np.arange(len(result_indices)), (RANDOM_CLUSTERING_COUNT, 1)), axis=1
        )
        sequences = np.vstack([clicks, permutations[:, : len(clicks)]]).astype(np.int64)
        counts = _count_followed_clusters(membership, sequences)
        return counts[0], counts[1:].mean(axis=0)

    @cached_property
    def dismissed_cluster_ids(self) -> set[str]:
        """The clusters that were still dismissed at the end."""
        last_actions = {
            interaction.subset_position: interaction.action
            for interaction in self.interactions
            if interaction.action in CLUSTER_ACTIONS
        }
        return {str(position) for position, action in last_actions.items() if action == "dismiss"}

    @cached_property
    def marked_before_dismissal(self) -> set[str]:
        """The ids of the documents that were already marked at the last dismissal, and so were not lost."""
        dismissal_indices = (
            index for index, interaction in enumerate(self.interactions) if interaction.action == "dismiss"
        )
        return set(get_active_marks(self.interactions[: max(dismissal_indices, default=0)]))

    @property
    def removed_document_ids(self) -> set[str]:
        return {
            document_id
            for cluster_id in self.dismissed_cluster_ids
            for document_id in self.search.clusters[cluster_id].members
        }


def _count_followed_clusters(membership: BoolArray, sequences: IntArray) -> IntArray:
    """Count the clusters followed after each click. A click outside them adds its first cluster.

    Parameters
    ----------
    membership : ndarray of shape (result_count, cluster_count)
    sequences : ndarray of shape (sequence_count, click_count)
        The indices of the clicked results.

    Returns
    -------
    ndarray of shape (sequence_count, click_count)
    """
    is_followed = np.zeros((len(sequences), membership.shape[1]), bool)
    counts = np.zeros(sequences.shape, np.int64)
    for click_index, result_indices in enumerate(sequences.T):
        needs_new_cluster = ~(membership[result_indices] & is_followed).any(axis=1)
        first_clusters = membership[result_indices[needs_new_cluster]].argmax(axis=1)
        is_followed[needs_new_cluster, first_clusters] = True
        counts[:, click_index] = is_followed.sum(axis=1)
    return counts


def get_active_marks(interactions: Sequence[InteractionData]) -> dict[str, InteractionData]:
    """Return the latest mark action of each document that is still marked, by document id."""
    marks: dict[str, InteractionData] = {}
    for interaction in interactions:
        if interaction.action not in DOCUMENT_ACTIONS:
            continue
        if not is_marked_after(interaction.action, was_marked=interaction.document in marks):
            marks.pop(interaction.document, None)
        elif interaction.action == "mark":
            marks[interaction.document] = interaction
    return marks


def iter_click_logs(task: TaskData) -> Iterator[ClickLog]:
    for search, interactions in groupby(task.interactions, key=lambda interaction: interaction.search):
        yield ClickLog(search, list(interactions))
