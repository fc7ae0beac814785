"""Counterbalancing: assignment to design cells, and the step order and topic rotation of each cell."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from random import Random, SystemRandom
from typing import Any, NamedTuple

from clusterstudy.common.shuffle import shuffle_by_hash
from study.definition.document import Block, StepConfig, StudyDocument, walk_step_tree

type AnyStudyDocument = StudyDocument[Any]
type _StepTreeNode = Block[StepConfig] | StepConfig

_SYSTEM_RNG = SystemRandom()


class DesignCell(NamedTuple):
    condition: str
    order: int = 0
    """The row of the Latin or Williams squares."""
    rotation: int = 0
    """The offset of the topic rotation."""


def build_latin_square(size: int) -> list[list[int]]:
    return [[(row + column) % size for column in range(size)] for row in range(size)]


def build_williams_square(size: int) -> list[list[int]]:
    """Build a Williams design: a Latin square that is balanced for first-order carryover effects.

    Each item follows each other item equally often. An odd `size` also needs the reverse of every row.
    """
    # 0, 1, size - 1, 2, size - 2, ...
    first_row = [(column + 1) // 2 if column % 2 else -(column // 2) % size for column in range(size)]
    rows = [[(item + offset) % size for item in first_row] for offset in range(size)]
    if size % 2 and size > 1:
        rows += [row[::-1] for row in rows]
    return rows


_SQUARE_BUILDERS = {"latin": build_latin_square, "williams": build_williams_square}


def count_orders(study_document: AnyStudyDocument) -> int:
    """Return the least common multiple of the row counts of all Latin and Williams squares."""
    row_counts = []
    for _, node in walk_step_tree(study_document.steps):
        if isinstance(node, Block) and node.order in _SQUARE_BUILDERS:
            size = len(_filter_enabled_steps(node.steps)) or 1
            row_counts.append(len(_SQUARE_BUILDERS[node.order](size)))
    return math.lcm(*row_counts)


def list_rotated_topics(study_document: AnyStudyDocument) -> list[str]:
    """Return the ids of the topics that are rotated across tasks: those that are not fixed to a step."""
    steps = list(study_document.iter_steps())
    if not any(step.uses_rotated_topic for step in steps):
        return []
    fixed_topic_ids = {getattr(step, "topic", None) for step in steps}
    return [topic.id for topic in study_document.topics if topic.id not in fixed_topic_ids]


def list_design_cells(documents_by_condition: Mapping[str, AnyStudyDocument]) -> list[DesignCell]:
    """Cross every order with every rotation, which balances task, position and topic pairwise.

    A Graeco-Latin square does the same, but none exists for two or six tasks.
    """
    return [
        DesignCell(condition, order, rotation)
        for condition, study_document in documents_by_condition.items()
        for order in range(count_orders(study_document))
        for rotation in range(len(list_rotated_topics(study_document)) or 1)
    ]


def draw_cell(
    cells: Sequence[DesignCell], counts_by_cell: Mapping[DesignCell, int], rng: Random = _SYSTEM_RNG
) -> DesignCell:
    """Randomly assign one of the least-filled conditions, and then one of its least-filled cells."""
    counts_by_condition: Counter[str] = Counter()
    for cell in cells:
        counts_by_condition[cell.condition] += counts_by_cell.get(cell, 0)
    condition = _draw_least_filled(counts_by_condition, rng)
    return _draw_least_filled(
        {cell: counts_by_cell.get(cell, 0) for cell in cells if cell.condition == condition}, rng
    )


def plan_session(
    study_document: AnyStudyDocument,
    *,
    session_number: int,
    order_index: int,
    seed: int,
    is_first_session: bool,
) -> list[str]:
    """Return the step ids of a session, in order.

    `session_number` counts the sessions of the condition from 1, in order of start, and orders alternating
    blocks. `order_index` is the row of Latin and Williams squares. `seed` shuffles random blocks.
    """

    def order_children(block: Block[StepConfig], child_count: int, path: str) -> list[int]:
        if block.order == "fixed":
            return list(range(child_count))
        if block.order == "random":
            return shuffle_by_hash(list(range(child_count)), f"{seed} {path}")
        rows = _SQUARE_BUILDERS.get(block.order, build_latin_square)(child_count)
        row_index = session_number - 1 if block.order == "alternating" else order_index
        return rows[row_index % len(rows)]

    def iter_ordered_steps(nodes: Sequence[_StepTreeNode], parent_path: str) -> Iterator[StepConfig]:
        for index, node in enumerate(nodes):
            if not isinstance(node, Block):
                yield node
            elif children := _filter_enabled_steps(node.steps):
                path = f"{parent_path} {index}"  # Part of the shuffle seed, so its format must not change.
                for child_index in order_children(node, len(children), path):
                    yield from iter_ordered_steps([children[child_index]], f"{path} {child_index}")

    return [
        step.id
        for step in iter_ordered_steps(study_document.steps, "")
        if not step.skip and (is_first_session or not step.first_session_only)
    ]


def assign_topics(
    study_document: AnyStudyDocument, plan: Sequence[str], rotation: int, used_topic_count: int
) -> dict[str, str]:
    """Return the rotated topic ids by step id. `used_topic_count` counts those of previous sessions."""
    topic_ids = list_rotated_topics(study_document)
    rotating_step_ids = {step.id for step in study_document.iter_steps() if step.uses_rotated_topic}
    step_ids = [step_id for step_id in plan if step_id in rotating_step_ids]
    offset = rotation + used_topic_count
    return {step_id: topic_ids[(offset + index) % len(topic_ids)] for index, step_id in enumerate(step_ids)}


def _draw_least_filled[T](counts: Mapping[T, int], rng: Random) -> T:
    min_count = min(counts.values())
    return rng.choice([key for key, count in counts.items() if count == min_count])


def _filter_enabled_steps(nodes: Sequence[_StepTreeNode]) -> list[_StepTreeNode]:
    """Return the steps that are not skipped, and the blocks that contain one."""
    return [
        node
        for node in nodes
        if (_filter_enabled_steps(node.steps) if isinstance(node, Block) else not node.skip)
    ]
