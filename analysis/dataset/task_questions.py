"""Which steps give a question's answer for each task, and its gain."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from analysis.dataset.records import QuestionData
from analysis.dataset.task_layout import TaskLayout


class TaskQuestion(NamedTuple):
    """The steps are fixed by the design, so an earlier answer never substitutes for a missing one."""

    query_step: str
    """The task's query step, or "" for a gain over the whole session."""
    id: str
    last_step: str
    """The last step of the task that asks the question."""
    baseline_step: str
    """The first step that asks it before the task, if `last_step` is after the task. Otherwise ""."""


def find_task_questions[Key](
    layouts: Mapping[Key, TaskLayout], questions: Iterable[QuestionData]
) -> dict[Key, list[TaskQuestion]]:
    """List the questions that can be pooled over tasks or give a gain, for each layout of one study."""
    ids_by_step: dict[str, dict[str, None]] = defaultdict(dict)
    for question in questions:
        ids_by_step[question.step][question.id] = None
    candidates = {key: _list_candidates(layout, ids_by_step) for key, layout in layouts.items()}

    def is_before_task(key: Key, question: TaskQuestion) -> bool:
        return layouts[key].placements[question.last_step].timing == "before"

    in_tasks = [(key, question) for key in layouts for question in candidates[key] if question.query_step]
    post_task_ids = {question.id for key, question in in_tasks if not is_before_task(key, question)}
    task_gain_ids = {question.id for _, question in in_tasks if question.baseline_step}

    def is_poolable(key: Key, question: TaskQuestion) -> bool:
        """Never pool pre-task with post-task answers, nor a session's gain with those of tasks."""
        if question.query_step:
            return not (is_before_task(key, question) and question.id in post_task_ids)
        return bool(question.baseline_step) and question.id not in task_gain_ids

    return {key: [question for question in candidates[key] if is_poolable(key, question)] for key in layouts}


def describe_pooled_timing(layouts: Iterable[TaskLayout], step_ids: Collection[str]) -> str:
    """Say which answer is pooled over tasks, for a question that the steps in `step_ids` ask."""
    is_post_task = any(
        step_id in step_ids and placement.query_step and placement.timing != "before"
        for layout in layouts
        for step_id, placement in layout.placements.items()
    )
    return "after the task" if is_post_task else "before the task"


def _list_candidates(layout: TaskLayout, ids_by_step: Mapping[str, Collection[str]]) -> list[TaskQuestion]:
    steps_by_question: dict[tuple[str, str], list[str]] = defaultdict(list)
    for step_id, placement in layout.placements.items():
        for question_id in ids_by_step.get(step_id, ()):
            steps_by_question[placement.query_step, question_id].append(step_id)
    candidates = []
    for (query_step, question_id), steps in steps_by_question.items():
        timings = (layout.placements[steps[0]].timing, layout.placements[steps[-1]].timing)
        baseline_step = steps[0] if timings == ("before", "after") else ""
        candidates.append(TaskQuestion(query_step, question_id, steps[-1], baseline_step))
    return candidates
