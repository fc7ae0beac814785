"""The measures of each browse task."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from analysis.dataset.records import SearchData, TaskData
from analysis.dataset.tasks import DOCUMENT_ACTIONS
from analysis.interactions.click_logs import ClickLog, get_active_marks, iter_click_logs
from analysis.interactions.votes import TopicDocumentKey, count_votes
from analysis.measure_names import GOAL_BY_MEASURE
from analysis.sample import Sample
from clusterstudy.common.constants import ParticipantKind

CENSORED_MEASURES = ("seconds_to_find", "seconds_to_first")
"""A task without a find has its censoring time as its value, so the mean is the restricted mean time."""


@dataclass
class TaskOutcome:
    task: TaskData
    click_logs: list[ClickLog]
    find_times: list[float]
    """The time in seconds at which each relevant document was marked, in ascending order."""
    mark_grades: list[int]
    """The relevance grade of each marked document, in order of marking."""
    ideal_grades: Sequence[int] | None
    """Those of the topic's relevant documents, descending. None if the need is the participant's own."""
    censoring_seconds: float

    @property
    def participant_id(self) -> str:
        return self.task.search.session.participant

    @cached_property
    def measures(self) -> dict[str, float]:
        """The value of each measure in `TASK_MEASURES` that is defined for this task."""
        first_find_seconds = self.find_times[0] if self.find_times else self.censoring_seconds
        observations: dict[str, Sequence[float]] = {
            "success": [1 if self.find_times else 0],
            "seconds_to_find": [first_find_seconds],
            "finds": [len(self.find_times)],
            "seconds_to_first": [first_find_seconds],
            **{measure: [value] for measure, value in self._measure_marked_set().items()},
            "documents_followed": [len(log.click_indices) for log in self.click_logs],
            "seconds_per_document": [
                seconds for log in self.click_logs for seconds in log.inter_click_seconds
            ],
            "click_distance": [sum(distance) for log in self.click_logs for distance in log.click_distances],
        }
        return {
            measure: fmean(values)
            for measure, values in observations.items()
            if values and GOAL_BY_MEASURE.get(measure, self.task.goal) == self.task.goal
        }

    def _measure_marked_set(self) -> dict[str, float]:
        """Return the measures that penalise marking everything, which the number of finds rewards."""
        if self.ideal_grades is None:
            return {}
        find_count = len(self.find_times)
        measures: dict[str, float] = {"false_marks": len(self.mark_grades) - find_count}
        if self.mark_grades:
            measures["precision"] = find_count / len(self.mark_grades)
        if self.ideal_grades:
            measures["recall"] = find_count / len(self.ideal_grades)
            measures["ndcg"] = _compute_dcg(self.mark_grades) / _compute_dcg(self.ideal_grades)
        return measures


class InteractionAnalysis:
    def __init__(self, sample: Sample) -> None:
        self._adjudications = sample.study.adjudications
        self._is_real = sample.kind == ParticipantKind.REAL
        self._votes = count_votes(
            (task.search.session.participant, task.search.topic, interaction.document, interaction.action)
            for task in sample.voting_tasks
            for interaction in task.interactions
            if interaction.action in DOCUMENT_ACTIONS
        )
        self._ideal_grades_by_topic = self._pool_relevance_grades(sample.voting_tasks)
        self._longest_task_seconds = max(map(_get_task_seconds, sample.voting_tasks), default=0)
        self.unadjudicated_keys: set[TopicDocumentKey] = set()
        self.outcomes = [self._measure_task(task) for task in sample.tasks]
        self.outcomes_by_interface: dict[str, list[TaskOutcome]] = {}
        for outcome in sorted(self.outcomes, key=lambda outcome: outcome.task.interface):
            self.outcomes_by_interface.setdefault(outcome.task.interface, []).append(outcome)

    def needs_adjudication(self, measure: str) -> bool:
        """Whether `measure` cannot be tested until the undecided marks are adjudicated.

        An interface that spreads participants over more documents has more such marks, which would bias it.
        """
        return bool(self.unadjudicated_keys) and measure in GOAL_BY_MEASURE

    def _measure_task(self, task: TaskData) -> TaskOutcome:
        marks = sorted(get_active_marks(task.interactions).values(), key=lambda mark: mark.seconds)
        grades = []
        for mark in marks:
            grade = self._resolve_grade(mark.search, mark.document)
            if grade is None:
                self.unadjudicated_keys.add((mark.search.topic, mark.document))
            grades.append(grade or 0)
        return TaskOutcome(
            task=task,
            click_logs=list(iter_click_logs(task)),
            find_times=[mark.seconds for mark, grade in zip(marks, grades, strict=True) if grade],
            mark_grades=grades,
            ideal_grades=self._ideal_grades_by_topic.get(task.search.topic),
            censoring_seconds=task.limit_seconds or self._longest_task_seconds,
        )

    def _pool_relevance_grades(self, tasks: Sequence[TaskData]) -> dict[str, list[int]]:
        """List, by topic, the grades of the relevant documents that any task retrieved."""
        grades_by_topic: dict[str, dict[str, int]] = {}
        for task in tasks:
            if not task.search.topic:
                continue
            grades = grades_by_topic.setdefault(task.search.topic, {})
            for search in dict.fromkeys(interaction.search for interaction in task.interactions):
                for document_id, result in search.results.items():
                    if result.known_grade:
                        grades[document_id] = result.known_grade
            for mark in get_active_marks(task.interactions).values():
                if grade := self._resolve_grade(mark.search, mark.document):
                    grades[mark.document] = grade
        return {topic: sorted(grades.values(), reverse=True) for topic, grades in grades_by_topic.items()}

    def _resolve_grade(self, search: SearchData, document_id: str) -> int | None:
        """Grade a marked document by qrels, then majority vote, then adjudication. None means undecided."""
        known_grade = search.results[document_id].known_grade
        if known_grade is not None:
            return known_grade
        if not search.topic:
            return 1  # The information need is the participant's, so their mark decides.
        key = (search.topic, document_id)
        is_relevant = self._votes[key].majority
        if is_relevant is None:
            # The marks of simulated participants are never adjudicated.
            is_relevant = self._adjudications.get(key, None if self._is_real else True)
        return None if is_relevant is None else int(is_relevant)


def _get_task_seconds(task: TaskData) -> float:
    return max(task.seconds or 0, task.interactions[-1].seconds)


def _compute_dcg(grades: Sequence[int]) -> float:
    """Compute the discounted cumulative gain, with the grade as the gain."""
    return float(np.sum(np.array(grades) / np.log2(np.arange(len(grades)) + 2)))
