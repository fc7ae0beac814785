"""Typed records of a study's tables. A field is None or empty if its optional table or column is absent."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from analysis.plan import Plan
from clusterstudy.common.constants import SessionStatus

NUMERIC_KINDS = ("number", "slider", "scale", "tick", "menu", "score")


class QuestionData(NamedTuple):
    """Answers are pooled across versions and conditions only if all of these fields are equal."""

    step: str
    id: str
    coding: str = ""
    kind: str = ""
    options: tuple[str, ...] = ()
    scales: tuple[str, ...] = ()
    reverse: bool = False
    values: tuple[float, ...] = ()
    """The value of each of a scale's `options`. Empty if they are 1..n."""

    @property
    def point_values(self) -> tuple[float, ...]:
        return self.values or tuple(range(1, len(self.options) + 1))

    @property
    def value_range(self) -> str:
        """Such as "from 1 to 7" for a rating scale, a score or a slider, and otherwise ""."""
        if self.kind == "scale" and self.point_values:
            return f"from {min(self.point_values):g} to {max(self.point_values):g}"
        # The coding of a score starts with its range, and that of a slider ends with it.
        parts = self.coding.split("; ")
        text = {"score": parts[0], "slider": parts[-1]}.get(self.kind, "")
        return text if text.startswith("from ") else ""

    @property
    def name(self) -> str:
        return f"{self.step}.{self.id}"

    @property
    def is_numeric(self) -> bool:
        return self.kind in NUMERIC_KINDS

    @property
    def comparability_key(self) -> tuple[object, ...]:
        """Variants of a question have comparable answers if this is equal. A scale's labels may differ."""
        if self.kind == "scale":
            return self.kind, tuple(sorted(self.point_values)), self.reverse
        return self.kind, self.coding


@dataclass(eq=False, slots=True)
class SessionData:
    id: str
    participant: str
    status: str = "completed"
    kind: str = "real"
    version: str = ""
    condition: str = ""
    round: int | None = None
    last_step: str = ""
    flags: str = ""
    exclusion_reason: str = ""
    seconds_by_step: dict[str, float] = field(default_factory=dict)
    answers: dict[QuestionData, str | float] = field(default_factory=dict)
    """The answer to a skipped question is the empty string."""
    codes: dict[QuestionData, list[str]] = field(default_factory=dict)


@dataclass(slots=True)
class ResultData:
    rank: int
    score: float | None = None
    position: int | None = None
    year: int | None = None
    known_grade: int | None = None
    judged: bool = False
    relevant: bool | None = None
    grade: int = 0


@dataclass(slots=True)
class ClusterData:
    members: dict[str, float | None] = field(default_factory=dict)
    """The coverage of each member, by document id."""
    seed: str = ""
    seed_power: float | None = None
    term_counts: str = ""
    has_duplicate_title: dict[str, bool] = field(default_factory=dict)
    """By representation."""


@dataclass(slots=True)
class RankingData:
    """A participant's ranking of the clusters in one representation. The keys are cluster ids."""

    ranks: dict[str, int | None] = field(default_factory=dict)
    positions: dict[str, int | None] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    presentation_order: int | None = None


@dataclass(eq=False, slots=True)
class SearchData:
    id: str
    session: SessionData
    results: dict[str, ResultData] = field(default_factory=dict)
    """By document id, in ranked-list order."""
    clusters: dict[str, ClusterData] = field(default_factory=dict)
    """By cluster id, in display order."""
    rankings: dict[str, RankingData] = field(default_factory=dict)
    query: str = ""
    topic: str = ""
    final: bool = True
    practice: bool = False
    step: str = ""
    """The id of the query step."""
    is_partial: bool = False
    """Whether the engine omitted a source or a shard."""

    @property
    def relevant_count(self) -> int:
        return sum(result.relevant is True for result in self.results.values())


class InteractionData(NamedTuple):
    action: str
    search: SearchData
    document: str = ""
    subset: str = ""
    """The path of the cluster or index entry, such as "index 2 / cluster 3". Empty for the full list."""
    subset_position: int = 0
    """The position of the subset on its page, from 1."""
    subset_size: int = 0
    position: int = 0
    """The position of the document in the subset, from 1."""
    seconds: float = 0
    server_ms: float = 0


@dataclass(eq=False, slots=True)
class TaskData:
    id: str
    search: SearchData
    """The task's first search, which identifies the session and the topic."""
    interface: str
    goal: str
    interactions: list[InteractionData] = field(default_factory=list)
    limit_seconds: float | None = None
    seconds: float | None = None
    has_ending: bool = False

    @property
    def is_finished(self) -> bool:
        return self.has_ending or self.search.session.status == SessionStatus.COMPLETED


class VersionData(NamedTuple):
    number: str
    plan: Plan
    document: dict[str, Any]
    conditions: dict[str, dict[str, Any]]
    collections: list[dict[str, Any]]
    digest: str = ""
    """The SHA-256 hash that the version's preregistration states."""


@dataclass
class StudyData:
    searches: list[SearchData]
    sessions: list[SessionData]
    """Without searches.csv, each search has a placeholder session and participant."""
    has_session_table: bool
    questions: dict[QuestionData, str] = field(default_factory=dict)
    """The latest wording of each question, in presentation order."""
    versions: list[VersionData] = field(default_factory=list)
    erased_count: int = 0
    tasks: list[TaskData] = field(default_factory=list)
    adjudications: dict[tuple[str, str], bool] = field(default_factory=dict)
    """The researcher's relevance decisions, by topic and document id."""
