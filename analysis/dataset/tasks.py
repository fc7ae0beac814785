"""Reads the tables about browse tasks: tasks.csv, interactions.csv and verdicts.csv."""

from collections.abc import Sequence
from pathlib import Path

from analysis.dataset.csv_reader import ExportTableReader, is_missing
from analysis.dataset.records import InteractionData, TaskData
from analysis.dataset.searches import SearchesById, require_cluster, require_result, require_search
from clusterstudy.common.constants import TASK_GOALS
from clusterstudy.common.errors import InputError
from search.documents import get_id_sort_key

DOCUMENT_ACTIONS = ("open", "mark", "unmark")
CLUSTER_ACTIONS = ("dismiss", "restore")
_ACTIONS = ("start", "search", "view", "page", "zoom", "back", *DOCUMENT_ACTIONS, *CLUSTER_ACTIONS)
_INTERACTION_COLUMNS = (
    "action",
    "search",
    "opened",
    "subset",
    "seconds",
    "server_ms",
    "subset_place",
    "subset_size",
    "position",
)


def read_tasks(directory: Path, searches: SearchesById) -> list[TaskData]:
    tasks: dict[str, TaskData] = {}
    optional = ("limit_seconds", "seconds", "ending")
    reader = ExportTableReader(
        directory / "tasks.csv", "task", "search", "interface", "goal", optional=optional
    )
    for task_id, search_id, interface, goal, limit_seconds, seconds, ending in reader:
        reader.require_nonempty("task", task_id)
        if task_id in tasks:
            raise reader.create_error(f'duplicate row: task "{task_id}" is listed twice.')
        tasks[task_id] = TaskData(
            id=task_id,
            search=require_search(reader, searches, search_id),
            interface=reader.require_nonempty("interface", interface),
            goal=reader.parse_choice("goal", goal, TASK_GOALS),
            limit_seconds=reader.parse_optional_float("limit_seconds", limit_seconds),
            seconds=reader.parse_optional_float("seconds", seconds),
            has_ending=not is_missing(ending),
        )
    if tasks:
        _read_interactions(directory / "interactions.csv", tasks, searches)
    return [tasks[task_id] for task_id in sorted(tasks, key=get_id_sort_key)]


def _read_interactions(path: Path, tasks: dict[str, TaskData], searches: SearchesById) -> None:
    reader = ExportTableReader(path, "task", "number", *_INTERACTION_COLUMNS)
    interactions: dict[tuple[str, int], InteractionData] = {}
    for task_id, number, *cells in reader:
        if task_id not in tasks:
            raise reader.create_error(f'task "{task_id}" is not in tasks.csv.')
        key = (task_id, reader.parse_integer("number", number))
        if key in interactions:
            raise reader.create_error(f'duplicate row: task "{task_id}" has two actions numbered {number}.')
        interactions[key] = _parse_interaction(reader, cells, searches)
    for (task_id, _), interaction in sorted(interactions.items()):
        tasks[task_id].interactions.append(interaction)
    for task in tasks.values():
        if not task.interactions:
            raise InputError(
                f'{path.name} has no row for task "{task.id}". Every task needs its start action.'
            )


def _parse_interaction(
    reader: ExportTableReader, cells: Sequence[str], searches: SearchesById
) -> InteractionData:
    """`cells` are in the order of `_INTERACTION_COLUMNS`."""
    row = dict(zip(_INTERACTION_COLUMNS, cells, strict=True))
    action = reader.parse_choice("action", row["action"], _ACTIONS)
    search = require_search(reader, searches, row["search"])

    # The click distance needs the location of every opened document.
    parse_location = reader.parse_integer if action == "open" else reader.parse_optional_integer
    subset_position = parse_location("subset_place", row["subset_place"]) or 0
    subset_size = parse_location("subset_size", row["subset_size"]) or 0
    position = parse_location("position", row["position"]) or 0
    subset = ""
    if subset_position:
        subset = reader.require_nonempty("subset", " ".join(row["subset"].split()))

    if action in DOCUMENT_ACTIONS:
        require_result(reader, search, row["opened"])
    elif action in CLUSTER_ACTIONS:
        require_cluster(reader, search, str(subset_position))

    seconds = reader.parse_optional_float("seconds", row["seconds"])
    if seconds is None:
        raise reader.create_error("seconds is empty.")
    server_ms = reader.parse_optional_float("server_ms", row["server_ms"]) or 0
    return InteractionData(
        action, search, row["opened"], subset, subset_position, subset_size, position, seconds, server_ms
    )


def read_adjudications(path: Path) -> dict[tuple[str, str], bool]:
    """Return the researcher's relevance decisions, by topic and document id."""
    reader = ExportTableReader(path, "topic", "document", "relevant")
    adjudications = {}
    for topic, document_id, relevant in reader:
        if (topic, document_id) in adjudications:
            raise reader.create_error(
                f'duplicate row: document "{document_id}" of topic "{topic}" is listed twice.'
            )
        is_relevant = reader.parse_boolean("relevant", relevant)
        reader.require_nonempty("topic", topic)
        reader.require_nonempty("document", document_id)
        adjudications[topic, document_id] = is_relevant
    return adjudications
