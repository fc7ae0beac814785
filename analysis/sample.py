"""The analysis sample: its exclusion criteria, and the applicable plan (Kural, 1999, chapter 10)."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from analysis.dataset.records import SearchData, SessionData, StudyData, TaskData, VersionData
from analysis.plan import Plan, Primary
from clusterstudy.common.constants import (
    ANALYSABLE_STATUSES,
    PARTICIPANT_KINDS,
    ParticipantKind,
    SessionStatus,
)
from clusterstudy.common.errors import InputError


@dataclass
class Sample:
    """A session is in scope if its kind, version and condition are requested. Exclusions apply after that."""

    study: StudyData
    requested_kind: str | None = None
    versions: Collection[str] = ()
    conditions: Collection[str] = ()
    requested_max_relevant_percent: int | None = None
    include_excluded: bool = False
    """Include every search with complete data, overriding the researcher's and the plan's exclusions."""
    exclude_flagged: bool = False
    completers_only: bool = False

    def __post_init__(self) -> None:
        sessions = self.study.sessions
        _validate_filter("version", self.versions, {session.version for session in sessions})
        _validate_filter("condition", self.conditions, {session.condition for session in sessions})

    @cached_property
    def kind(self) -> str:
        """The one participant kind that is analysed. Real and simulated participants are never pooled."""
        if self.requested_kind:
            return self.requested_kind
        session_kinds = {session.kind for session in self.study.sessions}
        return next((kind for kind in PARTICIPANT_KINDS if kind in session_kinds), PARTICIPANT_KINDS[0])

    @cached_property
    def started_sessions(self) -> list[SessionData]:
        """Every session in scope, regardless of its status."""
        return [session for session in self.study.sessions if self._is_in_scope(session)]

    @cached_property
    def used_versions(self) -> list[VersionData]:
        numbers = {session.version for session in self.started_sessions}
        versions = [version for version in self.study.versions if version.number in numbers]
        return versions or self.study.versions

    @cached_property
    def governing_version(self) -> VersionData | None:
        """The version of the first real participant, since a later plan could be fitted to the data.

        Without real participants, it is the latest version.
        """
        if not self.used_versions:
            return None
        if self.kind == ParticipantKind.REAL and self.started_sessions:
            return self.used_versions[0]
        return self.used_versions[-1]

    @cached_property
    def plan(self) -> Plan:
        return self.governing_version.plan if self.governing_version else Plan()

    @property
    def max_relevant_percent(self) -> int:
        if self.requested_max_relevant_percent is None:
            return self.plan.max_relevant_percent
        return self.requested_max_relevant_percent

    @property
    def follows_plan(self) -> bool:
        all_conditions = {session.condition for session in self.study.sessions if session.kind == self.kind}
        has_all_conditions = not self.conditions or all_conditions <= set(self.conditions)
        return has_all_conditions and self.max_relevant_percent == self.plan.max_relevant_percent

    @property
    def primary_tests(self) -> tuple[Primary, ...]:
        """The preregistered tests. If the sample deviates from the plan, every test is exploratory."""
        return self.plan.primary if self.follows_plan else ()

    @cached_property
    def exclusion_reasons(self) -> dict[SearchData, str | None]:
        """Why each search is excluded from the comparisons of rankings, or None if it is included."""
        ranking_sessions = {search.session for search in self.study.searches if search.rankings}
        if self.study.tasks and not ranking_sessions:
            return {}
        browse_only_sessions = {task.search.session for task in self.study.tasks} - ranking_sessions
        return {
            search: self._get_search_exclusion_reason(search)
            for search in self.study.searches
            if search.session not in browse_only_sessions
        }

    @cached_property
    def voting_tasks(self) -> list[TaskData]:
        """The tasks whose relevance votes are pooled, regardless of `versions` and `conditions`.

        `completers_only` and `exclude_flagged` do not remove votes either: that would change the relevance
        of documents along with the sample, and leave ties that the researcher was never asked to adjudicate.
        """
        voters = replace(self, completers_only=False, exclude_flagged=False)
        return [
            task
            for task in self.study.tasks
            if task.search.session.kind == self.kind
            and voters._is_analysable(task.search.session)
            and task.is_finished
            and not task.search.practice
        ]

    @cached_property
    def tasks(self) -> list[TaskData]:
        return [
            task
            for task in self.voting_tasks
            if self._is_in_scope(task.search.session) and self._is_analysable(task.search.session)
        ]

    @cached_property
    def exclusion_counts(self) -> dict[str, int]:
        return dict(Counter(filter(None, self.exclusion_reasons.values())).most_common())

    @cached_property
    def searches(self) -> list[SearchData]:
        return [search for search, reason in self.exclusion_reasons.items() if reason is None]

    @cached_property
    def sessions(self) -> list[SessionData]:
        """The sessions whose answers are analysed.

        An unfinished session is included if it has an analysed search or task.
        As in the thesis, a session is excluded if `max_relevant_percent` leaves it with no search.
        """
        excluded_sessions = {
            search.session
            for search, reason in self.exclusion_reasons.items()
            if reason == self._relevance_ceiling_reason
        }
        excluded_sessions -= {search.session for search in self.searches}
        sessions_with_data = {search.session for search in self.searches}
        sessions_with_data |= {task.search.session for task in self.tasks}
        return [
            session
            for session in self.started_sessions
            if self._is_analysable(session)
            and session not in excluded_sessions
            and (session.status == SessionStatus.COMPLETED or session in sessions_with_data)
        ]

    @cached_property
    def representations(self) -> list[str]:
        searches = (search for search in self.study.searches if self._is_in_scope(search.session))
        return sorted({representation for search in searches for representation in search.rankings})

    @property
    def _relevance_ceiling_reason(self) -> str:
        return f"over {self.max_relevant_percent}% relevant"

    def _is_in_scope(self, session: SessionData) -> bool:
        return self._get_out_of_scope_reason(session) is None

    def _is_analysable(self, session: SessionData) -> bool:
        return not (self._get_status_exclusion_reason(session) or self._get_session_exclusion_reason(session))

    def _get_status_exclusion_reason(self, session: SessionData) -> str | None:
        if session.status not in ANALYSABLE_STATUSES and not self.include_excluded:
            return "screened out"
        if self.completers_only and session.status != SessionStatus.COMPLETED:
            return "unfinished session"
        return None

    def _get_out_of_scope_reason(self, session: SessionData) -> str | None:
        if session.kind != self.kind:
            return f"{session.kind} session"
        if self.versions and session.version not in self.versions:
            return "another version"
        if self.conditions and session.condition not in self.conditions:
            return "another condition"
        return None

    def _get_session_exclusion_reason(self, session: SessionData) -> str | None:
        if session.exclusion_reason and not self.include_excluded:
            return "excluded by the researcher"
        if session.flags and self.exclude_flagged:
            return "flagged"
        return None

    def _get_search_exclusion_reason(self, search: SearchData) -> str | None:
        if reason := self._get_out_of_scope_reason(search.session):
            return reason
        if search.practice:
            return "practice"
        if reason := self._get_session_exclusion_reason(search.session):
            return reason
        if reason := _get_missing_data_reason(search):
            return reason
        if reason := self._get_status_exclusion_reason(search.session):
            return reason
        if self.include_excluded:
            return None
        if 100 * search.relevant_count > self.max_relevant_percent * len(search.results):
            return self._relevance_ceiling_reason
        return None


def _validate_filter(column: str, requested: Collection[str], available: set[str]) -> None:
    if unknown := set(requested) - available:
        choices = ", ".join(sorted(filter(None, available))) or "none"
        raise InputError(f'No session has {column} "{min(unknown)}" (available: {choices}).')


def _get_missing_data_reason(search: SearchData) -> str | None:
    if not search.final:
        return "not the session's final query"
    if len(search.clusters) < 2:
        return "fewer than two clusters"
    if all(rank is None for ranking in search.rankings.values() for rank in ranking.ranks.values()):
        return "no ranking"
    if any(result.relevant is None for result in search.results.values()):
        return "incomplete judgements"
    return None
