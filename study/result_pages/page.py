"""The current state of a live result page: its content and its available actions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from analysis.interactions.votes import is_marked_after
from clusterstudy.common.subset_path import GroupKey
from study.models import Interaction, Result
from study.result_pages.browse_action import BrowseAction
from study.result_pages.config import ResultPageConfig
from study.result_pages.groups import ResultGroup, parse_host

_ALWAYS_ZOOMABLE_VIEW_KINDS = frozenset({"index", "combined"})


@dataclass
class BrowsePage:
    """The page that `latest_interaction` led to. Positions are 1-based, and run on across pages."""

    config: ResultPageConfig
    latest_interaction: Interaction

    def __post_init__(self) -> None:
        self.task = self.latest_interaction.task
        self.view = self.latest_interaction.view
        self.opened_result = self.latest_interaction.result
        self.view_kinds = self.config.list_view_kinds(offers_clusters=self.view.offers_clusters)

    @property
    def remaining_seconds(self) -> float | None:
        if self.task.limit_seconds is None:
            return None
        return self.task.limit_seconds - self.task.get_elapsed_seconds()

    @property
    def is_past_deadline(self) -> bool:
        remaining_seconds = self.remaining_seconds
        return remaining_seconds is not None and remaining_seconds < 0

    @property
    def allows_zoom(self) -> bool:
        """Whether groups have checkboxes, so that their union can be shown in another view."""
        kind = self.view.kind
        return kind in _ALWAYS_ZOOMABLE_VIEW_KINDS or (self.config.zoom and kind != "list")

    @property
    def zoom_view_kinds(self) -> list[str]:
        """The kinds of view in which a subset can be shown."""
        if self.config.zoom or not _ALWAYS_ZOOMABLE_VIEW_KINDS.isdisjoint(self.view_kinds):
            return list(dict.fromkeys(["list", *self.view_kinds]))
        return ["list"]

    @property
    def tab_view_kinds(self) -> list[str]:
        if self.view.parent_id:
            return self.zoom_view_kinds
        return list(dict.fromkeys([*self.view_kinds, self.view.kind]))

    @property
    def follows_empty_zoom(self) -> bool:
        """Whether the latest action was a zoom with no group checked. No other zoom stores its button."""
        button = self.latest_interaction.button
        return bool(button) and BrowseAction.parse(button).verb == "zoom"

    @property
    def allows_dismissal(self) -> bool:
        return self.config.allows_dismissal and self.view.kind == "list"

    @property
    def page_count(self) -> int:
        paginated_items = {"list": self.view.ranks, "sites": self.view.entries}.get(self.view.kind, ())
        return max(1, math.ceil(len(paginated_items) / self.config.page_size))

    @property
    def previous_page_action(self) -> BrowseAction:
        return BrowseAction("page", page_number=self.latest_interaction.page - 1)

    @property
    def next_page_action(self) -> BrowseAction:
        return BrowseAction("page", page_number=self.latest_interaction.page + 1)

    @property
    def result_positions(self) -> range:
        """The positions of the results that this page lists."""
        return self._paginate_positions(len(self.view.ranks)) if self.view.kind == "list" else range(0)

    @property
    def groups_by_position(self) -> dict[int, ResultGroup]:
        """The groups that this page shows. Only sites are paginated."""
        groups = self.view.entries
        if self.view.kind == "sites":
            return {position: groups[position - 1] for position in self._paginate_positions(len(groups))}
        return dict(enumerate(groups, 1))

    @cached_property
    def marks_by_document_id(self) -> dict[str, bool]:
        """For each document that has been opened in this task, whether it is marked."""
        interactions = self.task.interactions.exclude(result=None).order_by("number")
        marks: dict[str, bool] = {}
        for document_id, action in interactions.values_list("result__document__identifier", "action"):
            marks[document_id] = is_marked_after(action, was_marked=marks.get(document_id, False))
        return marks

    def iter_actions(self) -> Iterator[BrowseAction]:
        """Yield the available actions, even past the deadline, to distinguish late ones from invalid ones."""
        yield BrowseAction("next")
        if self.opened_result:
            yield from (BrowseAction("back"), BrowseAction("mark"), BrowseAction("unmark"))
            return
        if self.task.takes_queries:
            yield BrowseAction("search")
        yield from self._iter_navigation_actions()
        yield from (BrowseAction("open", result_position=position) for position in self.result_positions)
        for position, group in self.groups_by_position.items():
            yield self._get_group_action(position)
            yield from filter(None, self._list_title_actions(position, group))

    def get_context(self, *, hide_marks: bool) -> dict[str, Any]:
        marks = {} if hide_marks else self.marks_by_document_id
        if self.opened_result:
            item = _describe_result(self.opened_result, marks)
            if self.latest_interaction.action == "mark":  # Confirmed even if `hide_marks` is set.
                item["is_marked"] = True
            return {"item": item}
        groups = [
            self._describe_group(position, group) for position, group in self.groups_by_position.items()
        ]
        cluster_sizes = [group["size"] for group in groups if group["kind"] == "cluster" and group["label"]]
        return {
            "items": self._describe_listed_results(marks),
            "index_groups": [group for group in groups if group["kind"] == "index"],
            "cards": [group for group in groups if group["kind"] != "index"],
            "has_groups": any(group["label"] for group in self.view.entries),
            "cluster_count": len(cluster_sizes) if self.view.kind != "list" else 0,
            "mean_cluster_size": f"{fmean(cluster_sizes):.1f}" if cluster_sizes else "",
            "marked_count": sum(marks.values()),
        }

    def _iter_navigation_actions(self) -> Iterator[BrowseAction]:
        if self.view.parent_id:
            yield BrowseAction("back")
        for kind in self.tab_view_kinds:
            if kind != self.view.kind:
                yield BrowseAction("view", view_kind=kind)
        for number in range(1, self.page_count + 1):
            yield BrowseAction("page", page_number=number)
        if self.allows_zoom:
            for kind in self.zoom_view_kinds:
                yield BrowseAction("zoom", view_kind=kind)

    def _describe_listed_results(self, marks: dict[str, bool]) -> list[dict[str, Any]]:
        ranks_by_position = {position: self.view.ranks[position - 1] for position in self.result_positions}
        results = self.view.search.results.filter(rank__in=ranks_by_position.values())
        results_by_rank = {result.rank: result for result in results.select_related("document")}
        return [
            {
                **_describe_result(results_by_rank[rank], marks),
                "position": position,
                "button": str(BrowseAction("open", result_position=position)),
            }
            for position, rank in ranks_by_position.items()
        ]

    def _describe_group(self, position: int, group: ResultGroup) -> dict[str, Any]:
        titles = group["summary"].get("titles", ())
        title_buttons = [
            str(action) if action else "" for action in self._list_title_actions(position, group)
        ]
        return {
            **group,
            **group["summary"],
            "position": position,
            "number": str(GroupKey.parse(group["key"]).number),
            "button": str(self._get_group_action(position)),
            "size": len(group["ranks"]),
            "titles_with_buttons": list(zip(titles, title_buttons, strict=False)),
            "is_dismissed": position in self.view.dismissed,
        }

    def _get_group_action(self, position: int) -> BrowseAction:
        if not self.allows_dismissal:
            return BrowseAction("enter", group_position=position)
        if position in self.view.dismissed:
            return BrowseAction("restore", group_position=position)
        return BrowseAction("dismiss", group_position=position)

    def _list_title_actions(self, position: int, group: ResultGroup) -> list[BrowseAction | None]:
        """Return the action of each title in the summary of `group`, or None for a title without a link."""
        is_linked = self.config.linked_titles and self.view.kind != "list" and group["kind"] != "index"
        return [
            BrowseAction("open", group_position=position, result_position=line)
            if rank and is_linked
            else None
            for line, rank in enumerate(group["links"], 1)
        ]

    def _paginate_positions(self, item_count: int) -> range:
        start = (self.latest_interaction.page - 1) * self.config.page_size
        return range(1, item_count + 1)[start : start + self.config.page_size]


def _describe_result(result: Result, marks: dict[str, bool]) -> dict[str, Any]:
    document = result.document.as_document()
    return {
        "document": document,
        "host": parse_host(document.url),
        "passage": result.passage,
        "snippet": result.snippet,
        "was_opened": document.id in marks,
        "is_marked": marks.get(document.id, False),
    }
