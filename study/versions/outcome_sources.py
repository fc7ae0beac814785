"""The steps of a study document that yield the outcome of a primary test, and their arms."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from analysis.dataset.records import QuestionData
from analysis.dataset.task_layout import StepPlacement, TaskLayout
from analysis.dataset.task_questions import TaskQuestion, find_task_questions
from analysis.measure_names import GOAL_BY_MEASURE, MARKED_SET_MEASURES
from analysis.plan import ARM_FACTORS, Primary
from study.definition.document import StudyDocument
from study.steps.base import Step
from study.steps.browse import BrowseStep
from study.steps.query import QueryStep

type DocumentsByCondition = Mapping[str, StudyDocument[Step]]


class OutcomeSource(NamedTuple):
    """One observation that each session of a condition yields."""

    query_step: str
    """The id of the task's query step, or "" for an answer that belongs to the session."""
    arms: dict[str, str]
    """By the names in `ARM_FACTORS`. A factor that does not apply has an empty label."""
    comparability_key: tuple[object, ...] = ()


def iter_outcome_sources(primary: Primary, conditions: DocumentsByCondition) -> Iterator[OutcomeSource]:
    layouts = {
        condition_id: TaskLayout.from_document(document.model_dump())
        for condition_id, document in conditions.items()
    }
    questions = {
        condition_id: list(_iter_numeric_questions(document)) for condition_id, document in conditions.items()
    }
    task_questions = find_task_questions(layouts, chain.from_iterable(questions.values()))
    for condition_id, study_document in conditions.items():
        layout = layouts[condition_id]
        steps_by_task = _group_steps_by_task(study_document)
        arms_by_task = {
            query_step: _get_task_arms(condition_id, steps, layout.block_by_query_step.get(query_step, ""))
            for query_step, steps in steps_by_task.items()
        }
        if primary.question:
            session_arms = _get_task_arms(condition_id, (), "")
            for query_step, key in _iter_answer_sources(
                primary, questions[condition_id], task_questions[condition_id], layout, arms_by_task
            ):
                yield OutcomeSource(query_step, arms_by_task.get(query_step, session_arms), key)
        else:
            for query_step, steps in steps_by_task.items():
                for arms in _iter_task_sources(primary, steps):
                    yield OutcomeSource(query_step, arms_by_task[query_step] | arms)


def find_factor(primary: Primary, sources: Sequence[OutcomeSource]) -> str | None:
    """Return the factor that has both arms of `primary`."""
    return next(iter_matching_factors(primary, sources), None)


def iter_matching_factors(primary: Primary, sources: Sequence[OutcomeSource]) -> Iterator[str]:
    for factor in ARM_FACTORS:
        labels = set(primary.get_pair_labels(factor))
        if len(labels) == 2 and labels <= {source.arms[factor] for source in sources}:
            yield factor


def list_numeric_questions(conditions: DocumentsByCondition) -> list[str]:
    questions = (
        question for document in conditions.values() for question in _iter_numeric_questions(document)
    )
    return list(dict.fromkeys(question.name for question in questions))


def list_pooled_question_ids(conditions: DocumentsByCondition, *, gain: bool) -> list[str]:
    """List the ids without a step that yield an answer pooled over tasks or, with `gain`, a gain."""
    question_ids = dict.fromkeys(
        question.id for document in conditions.values() for question in _iter_numeric_questions(document)
    )
    # Unvalidated, since a contrast must name its arms.
    primaries = (Primary.model_construct(question=question_id, gain=gain) for question_id in question_ids)
    return [primary.question for primary in primaries if any(iter_outcome_sources(primary, conditions))]


def _group_steps_by_task(study_document: StudyDocument[Step]) -> dict[str, list[Step]]:
    """Group the steps under the id of the preceding query step. Practice tasks are omitted."""
    steps_by_task: dict[str, list[Step]] = {}
    task_steps: list[Step] = []
    for step in study_document.iter_steps():
        if step.skip:
            continue
        if isinstance(step, QueryStep):
            task_steps = [] if step.practice else steps_by_task.setdefault(step.id, [])
        task_steps.append(step)
    return steps_by_task


def _get_task_arms(condition_id: str, steps: Sequence[Step], block: str) -> dict[str, str]:
    representations = [name for step in steps for name in step.get_ranked_representations()]
    interfaces = {step.name for step in steps if isinstance(step, BrowseStep)}
    return {
        "condition": condition_id,
        "interface": interfaces.pop() if len(interfaces) == 1 else "",
        "representation": f"Rep-{representations[0]}" if len(representations) == 1 else "",
        "block": block,
    }


def _iter_task_sources(primary: Primary, steps: Sequence[Step]) -> Iterator[dict[str, str]]:
    """Yield, for each observation of one task, the arms that are particular to it."""
    has_topic = any(isinstance(step, QueryStep) and step.need == "assigned" for step in steps)
    if primary.measure in MARKED_SET_MEASURES and not has_topic:
        return
    is_judged = any(step.type == "judge" for step in steps)
    for step in steps:
        if primary.measure:
            if isinstance(step, BrowseStep) and GOAL_BY_MEASURE.get(primary.measure, step.goal) == step.goal:
                yield {"interface": step.name}
        elif is_judged:
            for representation in step.get_ranked_representations():
                yield {"representation": f"Rep-{representation}"}


def _iter_answer_sources(
    primary: Primary,
    questions: Sequence[QuestionData],
    task_questions: Sequence[TaskQuestion],
    layout: TaskLayout,
    analysed_query_steps: Collection[str],
) -> Iterator[tuple[str, tuple[object, ...]]]:
    """Yield the query step and the comparability key of each answer to the question, or of each gain."""
    for question in questions:
        if question.name == primary.question and not primary.gain:
            query_step = layout.placements.get(question.step, StepPlacement()).query_step
            yield (query_step if query_step in analysed_query_steps else ""), question.comparability_key
    keys = {
        question.step: question.comparability_key for question in questions if question.id == primary.question
    }
    for query_step, question_id, last_step, baseline_step in task_questions:
        if question_id != primary.question or last_step not in keys:
            continue
        is_analysed = query_step in analysed_query_steps or (primary.gain and not query_step)
        if is_analysed and (not primary.gain or keys.get(baseline_step) == keys[last_step]):
            yield query_step, keys[last_step]


def _iter_numeric_questions(study_document: StudyDocument[Step]) -> Iterator[QuestionData]:
    for step in study_document.iter_steps():
        for question_id, meaning in step.meanings(study_document.translate).items():
            if meaning.is_numeric and not step.skip:
                yield QuestionData(
                    step.id,
                    question_id,
                    meaning.coding,
                    meaning.kind,
                    meaning.options,
                    reverse=meaning.reverse,
                    values=tuple(map(float, meaning.values)),
                )
