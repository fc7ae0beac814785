"""Numeric answers as observations: by step, pooled over tasks, and as gains."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, partial
from typing import NamedTuple

from analysis.dataset.records import QuestionData, SessionData
from analysis.inference.contrasts import Outcome
from analysis.inference.observations import ObservationContext, Observations
from analysis.measure_names import GAIN_PREFIX
from analysis.outcomes.contexts import ContextIndex
from analysis.sample import Sample

type _ComparabilityKey = tuple[object, ...]


class _AnswerRow(NamedTuple):
    name: str
    question: QuestionData
    context: ObservationContext
    value: float
    baseline: float | None = None
    """For a gain, the answer before the task."""


class AnswerObservations(NamedTuple):
    by_outcome: dict[Outcome, Observations]
    baselines: dict[Outcome, list[float]]
    """For each gain, the earlier answer of each row."""
    questions: dict[Outcome, QuestionData]
    """For each outcome, one of the comparable questions that it rests on."""


def collect_answer_observations(
    sample: Sample, contexts: ContextIndex, planned_names: Collection[str]
) -> AnswerObservations:
    """Pool a question over tasks if several task steps ask it, or if `planned_names` has its id."""
    rows_by_name: dict[str, dict[_ComparabilityKey, list[_AnswerRow]]] = {
        question.name: defaultdict(list) for question in sample.study.questions if question.is_numeric
    }
    for session in sample.sessions:
        for row in _iter_session_rows(session, contexts):
            rows_by_name.setdefault(row.name, defaultdict(list))[row.question.comparability_key].append(row)

    variant_numbers = _enumerate_variants(sample, contexts, rows_by_name)
    answers = AnswerObservations({}, {}, {})
    for name, rows_by_variant in rows_by_name.items():
        for key, rows in rows_by_variant.items():
            is_pooled = name == rows[0].question.id
            if is_pooled and name not in planned_names and len({row.question.step for row in rows}) == 1:
                continue
            baselines = [row.baseline for row in rows if row.baseline is not None]
            outcome = Outcome(
                "gain" if baselines else "answer", name, "answer", variant=variant_numbers[name][key]
            )
            answers.by_outcome[outcome] = Observations.from_contexts(
                [row.context for row in rows], [row.value for row in rows]
            )
            answers.questions[outcome] = rows[0].question
            if baselines:
                answers.baselines[outcome] = baselines
    return answers


def _enumerate_variants(
    sample: Sample, contexts: ContextIndex, names: Collection[str]
) -> dict[str, dict[_ComparabilityKey, int]]:
    """Enumerate each name's variants over all started sessions, so that exclusions never renumber them."""
    answered_questions = {question for session in sample.started_sessions for question in session.answers}
    pooled_steps = {(question.last_step, question.id) for question in contexts.iter_task_questions()}
    numbers: dict[str, dict[_ComparabilityKey, int]] = {name: {} for name in names}
    for question in sample.study.questions:
        if not (question.is_numeric and question in answered_questions):
            continue
        is_pooled = (question.step, question.id) in pooled_steps
        pooled_names = {question.id, GAIN_PREFIX + question.id} if is_pooled else set()
        for name in numbers.keys() & {question.name, *pooled_names}:
            numbers[name].setdefault(question.comparability_key, len(numbers[name]) + 1)
    return numbers


def _iter_session_rows(session: SessionData, contexts: ContextIndex) -> Iterator[_AnswerRow]:
    session_context = contexts.get_session_context(session)
    find_task_context = cache(partial(contexts.find_task_context, session))
    rows: dict[tuple[str, str], _AnswerRow] = {}
    for question, value in session.answers.items():
        if not isinstance(value, str):
            query_step = contexts.get_placement(session, question.step).query_step
            context = find_task_context(query_step) or session_context
            rows[question.step, question.id] = _AnswerRow(question.name, question, context, value)
    yield from rows.values()

    for task_question in contexts.get_task_questions(session):
        row = rows.get((task_question.last_step, task_question.id))
        if row is None or (task_question.query_step and not row.context.task):
            continue
        if task_question.query_step:
            yield row._replace(name=task_question.id)
        baseline = rows.get((task_question.baseline_step, task_question.id))
        if baseline and baseline.question.comparability_key == row.question.comparability_key:
            yield row._replace(
                name=GAIN_PREFIX + task_question.id, value=row.value - baseline.value, baseline=baseline.value
            )
