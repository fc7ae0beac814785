"""The observations that a study will yield if it fills its quota and no task is missing."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from analysis.inference.observations import ObservationContext
from clusterstudy.common.shuffle import shuffle_by_hash
from study.counterbalancing import DesignCell, assign_topics, list_design_cells, plan_session
from study.definition.document import StudyDocument
from study.steps.base import Step
from study.steps.query import QueryStep
from study.versions.outcome_sources import OutcomeSource
from study.versions.validation import ResolvedStudyDocument

# More participants than this would repeat the design, and select the same model.
_MAX_PLANNED_PARTICIPANTS = 2_000
_MIN_PARTICIPANTS_PER_CONDITION = 24


class PlannedSession(NamedTuple):
    context: ObservationContext
    task_contexts: dict[str, ObservationContext]
    """By the id of the query step. Practice tasks are omitted."""


def plan_sessions(resolved: ResolvedStudyDocument, round_count: int) -> list[PlannedSession]:
    """Assign participants to the design cells evenly, and plan `round_count` sessions for each.

    Without a quota, there are enough participants to fill every cell twice.
    """
    cells = list_design_cells(resolved.conditions)
    cells_by_condition = {
        condition: [cell for cell in cells if cell.condition == condition]
        for condition in resolved.conditions
    }
    condition_count = len(cells_by_condition)
    default_size = max(_MIN_PARTICIPANTS_PER_CONDITION, 2 * max(map(len, cells_by_condition.values())))
    participant_count = min(resolved.base.quota or condition_count * default_size, _MAX_PLANNED_PARTICIPANTS)
    sessions: list[PlannedSession] = []
    for condition_index, (condition, condition_cells) in enumerate(cells_by_condition.items()):
        participant_ids = range(condition_index, participant_count, condition_count)
        # Enrolment draws cells at random, so a quota below the cell count does not fill only the first ones.
        indices = shuffle_by_hash(list(range(len(condition_cells))), condition)
        for number, index in enumerate(islice(cycle(indices), len(participant_ids))):
            sessions += _plan_participant(
                resolved.conditions[condition],
                condition_cells[index],
                participant_ids[number],
                number,
                round_count,
            )
    return sessions


def _plan_participant(
    document: StudyDocument[Step],
    cell: DesignCell,
    participant_id: int,
    index_in_condition: int,
    round_count: int,
) -> Iterator[PlannedSession]:
    tasks = {
        step.id: step for step in document.iter_steps() if isinstance(step, QueryStep) and not step.practice
    }
    used_topic_count = 0
    position = 0
    for round_index in range(round_count):
        step_ids = plan_session(
            document,
            session_number=index_in_condition + round_index + 1,
            order_index=cell.order + round_index,
            seed=participant_id * round_count + round_index,
            is_first_session=round_index == 0,
        )
        topics = assign_topics(document, step_ids, cell.rotation, used_topic_count)
        used_topic_count += len(topics)
        context = ObservationContext(
            str(participant_id), f"{participant_id}.{round_index}", condition=cell.condition
        )
        task_contexts = {}
        for step_id in step_ids:
            if step_id in tasks:
                position += 1
                # Participants' own queries are unknown, and are assumed to differ.
                topic = topics.get(step_id) or tasks[step_id].topic or ""
                task_contexts[step_id] = context._replace(
                    task=f"{context.session} {step_id}", topic=topic, position=position
                )
        yield PlannedSession(context, task_contexts)


def list_contexts(
    sessions: Sequence[PlannedSession], sources: Sequence[OutcomeSource]
) -> list[ObservationContext]:
    """Return one context for each observation that `sources` yield in `sessions`."""
    contexts = []
    for session in sessions:
        for source in sources:
            context = session.task_contexts.get(source.query_step) if source.query_step else session.context
            arms = source.arms
            if context and arms["condition"] == context.condition:
                contexts.append(
                    context._replace(
                        interface=arms["interface"],
                        representation=arms["representation"],
                        block=arms["block"],
                    )
                )
    return contexts
