"""The click model of a simulated participant on a live result page."""

from dataclasses import dataclass, field
from datetime import timedelta
from statistics import NormalDist

import numpy as np
from django.db.models import F

from analysis.simulation.behaviour import rank_clusters
from clusterstudy.common.arrays import FloatArray
from study.models import BrowseTask
from study.result_pages.browse_action import BrowseAction
from study.result_pages.page import BrowsePage

# These values are assumptions. They are not fitted to data.
_MEDIAN_SCAN_SECONDS = 6.0
_MEDIAN_READ_SECONDS = 14.0
_LOG_DURATION_SD = 0.4
_OPEN_RELEVANT_PROBABILITY = 0.7
_OPEN_NONRELEVANT_PROBABILITY = 0.2
_STOP_PROBABILITY = 0.07
_MAX_VISITED_GROUPS = 4
_MAX_DISMISSED_GROUPS = 2


@dataclass
class BrowsePolicy:
    """Visit groups by perceived precision, scan each list from the top, and mark what seems relevant."""

    rng: np.random.Generator
    skill: FloatArray
    duration_factor: float
    effect: float
    """Added to the sensitivity (d') with which relevant results are chosen for opening."""
    true_relevance: list[bool]
    judged_relevance: list[bool]
    """Like `true_relevance`, indexed by rank - 1."""
    examined_ranks: set[int] = field(default_factory=set)
    visited_group_positions: set[int] = field(default_factory=set)
    group_order_by_view_pk: dict[int, list[int]] = field(default_factory=dict)
    """The group positions of each view, in descending order of perceived precision."""

    def simulate_action(self, page: BrowsePage) -> BrowseAction:
        """Return the next action, and backdate the start of the task by the time that it would take."""
        is_reading = page.latest_interaction.action == "open"
        median_seconds = _MEDIAN_READ_SECONDS if is_reading else _MEDIAN_SCAN_SECONDS
        duration = timedelta(
            seconds=median_seconds * self.duration_factor * self.rng.lognormal(0, _LOG_DURATION_SD)
        )
        BrowseTask.objects.filter(pk=page.task.pk).update(started_at=F("started_at") - duration)
        page.task.started_at -= duration
        return BrowseAction("next") if page.is_past_deadline else self._choose_action(page)

    def _choose_action(self, page: BrowsePage) -> BrowseAction:
        view = page.view
        if page.opened_result:
            return self._choose_document_action(page, page.opened_result.rank)
        if page.allows_dismissal and len(view.dismissed) < min(_MAX_DISMISSED_GROUPS, len(view.entries) - 1):
            remaining_positions = [
                position for position in self._rank_groups(page) if position not in view.dismissed
            ]
            return BrowseAction("dismiss", group_position=remaining_positions[-1])
        if view.kind == "list":
            return self._choose_list_action(page)
        return self._choose_group_action(page)

    def _choose_document_action(self, page: BrowsePage, rank: int) -> BrowseAction:
        if page.latest_interaction.action == "open" and self.judged_relevance[rank - 1]:
            return BrowseAction("mark")
        if page.task.goal != "find_one" and self.rng.random() < _STOP_PROBABILITY:
            return BrowseAction("next")
        return BrowseAction("back")

    def _choose_group_action(self, page: BrowsePage) -> BrowseAction:
        unvisited_positions = [
            position for position in self._rank_groups(page) if position not in self.visited_group_positions
        ]
        if not unvisited_positions or len(self.visited_group_positions) == _MAX_VISITED_GROUPS:
            return BrowseAction("next")
        self.visited_group_positions.add(unvisited_positions[0])
        return BrowseAction("enter", group_position=unvisited_positions[0])

    def _choose_list_action(self, page: BrowsePage) -> BrowseAction:
        for position in page.result_positions:
            rank = page.view.ranks[position - 1]
            if rank in self.examined_ranks:
                continue
            self.examined_ranks.add(rank)
            if self.rng.random() < self._compute_open_probability(rank):
                return BrowseAction("open", result_position=position)
        if page.latest_interaction.page < page.page_count:
            return page.next_page_action
        return BrowseAction("back" if page.view.parent_id else "next")

    def _compute_open_probability(self, rank: int) -> float:
        normal = NormalDist()
        if self.true_relevance[rank - 1]:
            return normal.cdf(normal.inv_cdf(_OPEN_RELEVANT_PROBABILITY) + self.effect / 2)
        return normal.cdf(normal.inv_cdf(_OPEN_NONRELEVANT_PROBABILITY) - self.effect / 2)

    def _rank_groups(self, page: BrowsePage) -> list[int]:
        if page.view.pk not in self.group_order_by_view_pk:
            precisions = [
                np.mean([self.true_relevance[rank - 1] for rank in group["ranks"]])
                for group in page.groups_by_position.values()
            ]
            [group_ranks] = rank_clusters(np.array([precisions]), self.skill, self.rng)
            self.group_order_by_view_pk[page.view.pk] = [
                position for _, position in sorted(zip(group_ranks, page.groups_by_position, strict=True))
            ]
        return self.group_order_by_view_pk[page.view.pk]
