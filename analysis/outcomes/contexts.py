"""The participant, topic, position and arms of each search, task and answer."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

from analysis.dataset.records import SearchData, SessionData, StudyData, TaskData, VersionData
from analysis.dataset.task_layout import StepPlacement, TaskLayout
from analysis.dataset.task_questions import TaskQuestion, find_task_questions
from analysis.inference.observations import ObservationContext

# The other settings, such as the quota and the analysis plan, do not change what a participant does.
_TREATMENT_SETTINGS = ("collection", "language", "steps", "topics", "wording")

type _TaskKey = tuple[SessionData, str]
"""A session and the id of a query step or, in tables without steps, of a search."""


class ContextIndex:
    def __init__(self, study: StudyData) -> None:
        self._layouts = {
            (version.number, condition): TaskLayout.from_document(document)
            for version in study.versions
            for condition, document in version.conditions.items()
        }
        numeric_questions = (question for question in study.questions if question.is_numeric)
        self._task_questions = find_task_questions(self._layouts, numeric_questions)
        first_version_by_settings: dict[str, str] = {}
        self._settings_by_version = {
            version.number: first_version_by_settings.setdefault(_serialise_settings(version), version.number)
            for version in study.versions
        }
        self._browse_tasks: dict[_TaskKey, list[TaskData]] = defaultdict(list)
        for task in study.tasks:
            self._browse_tasks[_get_task_key(task.search)].append(task)
        task_searches = {task.search for task in study.tasks}
        self._searches: dict[_TaskKey, SearchData] = {}
        for search in study.searches:
            if not search.practice and (search.final or search in task_searches):
                self._searches[_get_task_key(search)] = search
        task_counts: Counter[str] = Counter()
        self._positions: dict[_TaskKey, int] = {}
        for key, search in self._searches.items():
            task_counts[search.session.participant] += 1
            self._positions[key] = task_counts[search.session.participant]

    @property
    def layouts(self) -> list[TaskLayout]:
        """Those of every version and condition."""
        return list(self._layouts.values())

    def get_session_context(self, session: SessionData) -> ObservationContext:
        return ObservationContext(
            participant=session.participant,
            session=session.id,
            version=session.version,
            settings=self._settings_by_version.get(session.version, session.version),
            condition=session.condition,
        )

    def get_search_context(self, search: SearchData) -> ObservationContext:
        key = _get_task_key(search)
        interfaces = {task.interface for task in self._browse_tasks.get(key, ())}
        return self.get_session_context(search.session)._replace(
            task=search.id,
            topic=search.topic or " ".join(search.query.casefold().split()),
            interface=interfaces.pop() if len(interfaces) == 1 else "",
            representation=f"Rep-{next(iter(search.rankings))}" if len(search.rankings) == 1 else "",
            block=self._get_layout(search.session).block_by_query_step.get(search.step, ""),
            position=self._positions.get(key, 0),
            is_partial=search.is_partial,
        )

    def get_task_context(self, task: TaskData) -> ObservationContext:
        return self.get_search_context(task.search)._replace(
            interface=task.interface,
            is_partial=any(interaction.search.is_partial for interaction in task.interactions),
        )

    def get_placement(self, session: SessionData, step_id: str) -> StepPlacement:
        return self._get_layout(session).placements.get(step_id, StepPlacement())

    def get_task_questions(self, session: SessionData) -> list[TaskQuestion]:
        return self._task_questions.get((session.version, session.condition), [])

    def iter_task_questions(self) -> Iterator[TaskQuestion]:
        """Yield those of every version and condition."""
        return chain.from_iterable(self._task_questions.values())

    def find_task_context(self, session: SessionData, query_step: str) -> ObservationContext | None:
        """Return None unless the session ran `query_step` as a task that is not practice."""
        search = self._searches.get((session, query_step))
        if search is None:
            return None
        context = self.get_search_context(search)
        if browse_tasks := self._browse_tasks.get((session, query_step)):
            # New queries may have followed, but the task is identified by its first.
            first = self.get_task_context(browse_tasks[0])
            return context._replace(task=first.task, topic=first.topic, is_partial=first.is_partial)
        return context

    def _get_layout(self, session: SessionData) -> TaskLayout:
        return self._layouts.get((session.version, session.condition)) or TaskLayout()


def _get_task_key(search: SearchData) -> _TaskKey:
    return search.session, search.step or search.id


def _serialise_settings(version: VersionData) -> str:
    settings = {
        condition: [document.get(name) for name in _TREATMENT_SETTINGS]
        for condition, document in version.conditions.items()
    }
    return json.dumps([settings, version.collections], sort_keys=True)
