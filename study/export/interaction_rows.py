"""Row sources of the exported tables about live result pages."""

from collections.abc import Iterator

from clusterstudy.common.subset_path import GroupKey, SubsetPath
from study.export.rows import ExportRow, iter_queryset_rows
from study.export.scope import ExportScope
from study.models import BrowseTask, Interaction, ResultView

_VIEW_CHUNK_SIZE = 100  # Below Django's default, since each view has large JSON fields.


def iter_task_rows(scope: ExportScope) -> Iterator[ExportRow]:
    return iter_queryset_rows(
        scope.filter_rows(BrowseTask, "session__participant").order_by("pk"),
        "step",
        "search",
        "interface",
        "goal",
        "limit_seconds",
        "seconds",
        "ending",
        task="pk",
        session="session__number",
    )


def iter_view_rows(scope: ExportScope) -> Iterator[ExportRow]:
    views = scope.filter_rows(ResultView, "task__session__participant").order_by("pk")
    for view in views.iterator(_VIEW_CHUNK_SIZE):
        all_results_group = {"key": "", "label": view.title, "ranks": view.ranks, "summary": {}}
        for group_number, group in enumerate([all_results_group, *view.entries]):
            summary = group["summary"]
            group_keys = [GroupKey.parse(group["key"])] if group["key"] else []
            yield {
                "view": view.pk,
                "entry": group_number,
                "task": view.task_id,
                "search": view.search_id,
                "kind": view.kind,
                "subset": str(SubsetPath.parse(view.subset).select_groups(group_keys)),
                "label": group["label"],
                "ranks": list(map(str, group["ranks"])),
                "titles": "\n".join(summary.get("titles", ())),
                "terms": [*summary.get("terms", ()), *summary.get("words", ())],
                "potential": view.potential,
            }


def iter_interaction_rows(scope: ExportScope) -> Iterator[ExportRow]:
    return iter_queryset_rows(
        scope.filter_rows(Interaction, "task__session__participant").order_by("task", "number"),
        "task",
        "number",
        "action",
        "view",
        "page",
        "subset",
        "subset_place",
        "subset_size",
        "position",
        "seconds",
        "server_ms",
        search="view__search",
        opened="result__document__identifier",
    )


def iter_adjudication_rows(scope: ExportScope) -> Iterator[ExportRow]:
    adjudications = scope.study.adjudications.order_by("topic", "document")
    return iter_queryset_rows(adjudications, "topic", "document", "relevant")
