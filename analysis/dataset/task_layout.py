"""Which task each step belongs to, according to the blocks of an exported study document."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

type FrozenConfigDict = dict[str, Any]
"""A study document, or a part of one, as exported in datapackage.json."""


class StepPlacement(NamedTuple):
    query_step: str = ""
    """The query step of the task that the step belongs to, or "" if it belongs to the session."""
    timing: Literal["before", "during", "after"] = "during"
    """Relative to that task's query or, for a step of the session, to all of its tasks."""


@dataclass
class TaskLayout:
    """A block with exactly one query step is a task. So is a study with only one, apart from practice."""

    placements: dict[str, StepPlacement] = field(default_factory=dict)
    """By step id, in document order."""
    block_by_query_step: dict[str, str] = field(default_factory=dict)
    """The id of the innermost named block of each task."""

    @classmethod
    def from_document(cls, document: FrozenConfigDict) -> Self:
        layout = cls()
        steps = list(iter_enabled_steps(document))
        layout._add_placements(steps, "")
        for block in (document, *(step for step in steps if step["type"] == "block")):
            block_steps = list(iter_enabled_steps(block))
            query_steps = _list_query_steps(block_steps)
            if len(query_steps) == 1:
                layout._add_placements(block_steps, query_steps[0])
                if block.get("id"):
                    layout.block_by_query_step[query_steps[0]] = block["id"]
        return layout

    def _add_placements(self, steps: list[FrozenConfigDict], owner_query_step: str) -> None:
        step_ids = [step["id"] for step in steps if step["type"] != "block"]
        query_indices = [step_ids.index(step_id) for step_id in _list_query_steps(steps)]
        if not query_indices:
            return
        for index, step_id in enumerate(step_ids):
            placement = StepPlacement(owner_query_step)
            if index < query_indices[0]:
                placement = StepPlacement(owner_query_step, "before")
            elif index > query_indices[-1]:
                placement = StepPlacement(owner_query_step, "after")
            self.placements[step_id] = placement


def iter_enabled_steps(config: FrozenConfigDict) -> Iterator[FrozenConfigDict]:
    """Yield the steps and blocks of a document or a block in document order, except skipped steps."""
    for step in config["steps"]:
        if not step.get("skip"):
            yield step
        if step["type"] == "block":
            yield from iter_enabled_steps(step)


def _list_query_steps(steps: list[FrozenConfigDict]) -> list[str]:
    """Return the ids of the query steps. Practice steps count only if there is no other."""
    query_steps = [step for step in steps if step["type"] == "query"]
    return [step["id"] for step in [step for step in query_steps if not step.get("practice")] or query_steps]
