"""The layout of a planned study: the arm and topic of each observation. It loads without SciPy."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

from analysis.plan import Primary

type DesignKind = Literal["one", "between", "within"]
"""One mean, a contrast between participants, or a contrast within participants."""

NO_TASK_POSITION = 0
"""The position of an answer that belongs to the session, and so has no topic."""


class PlannedObservation(NamedTuple):
    arm: int
    """The contrast is arm 0 minus arm 1. Further arms only take part in the model."""
    position: int
    """The position of the task, from 1. Observations of one task have the same position."""
    topic: int | str | None = None
    """An offset into the rotation, the id of a fixed topic, or None for the participant's own topic."""


type Schedule = tuple[PlannedObservation, ...]
"""The observations of one participant."""


class ParticipantGroup(NamedTuple):
    """The participants of one condition. Every schedule is crossed with every rotation of the topics."""

    schedules: tuple[Schedule, ...]
    rotated_topics: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layout:
    """Groups of equal size."""

    groups: tuple[ParticipantGroup, ...]

    @classmethod
    def from_design(cls, kind: DesignKind, task_count: int, topic_count: int = 0) -> Self:
        """Build a counterbalanced layout with `task_count` tasks in each of a participant's arms.

        If `topic_count` is 0, participants bring their own topics.
        """

        def build_schedule(*arms: int) -> Schedule:
            task_arms = [arm for arm in arms for _ in range(task_count)]
            return tuple(PlannedObservation(arm, position) for position, arm in enumerate(task_arms, 1))

        schedules_by_kind: dict[DesignKind, list[tuple[Schedule, ...]]] = {
            "one": [(build_schedule(0),)],
            "between": [(build_schedule(0),), (build_schedule(1),)],
            "within": [(build_schedule(0, 1), build_schedule(1, 0))],
        }
        layout = cls(tuple(map(ParticipantGroup, schedules_by_kind[kind])))
        return layout.replace_topics(topic_count)

    def replace_topics(self, topic_count: int) -> Self:
        """Rotate `topic_count` topics over all tasks or, if it is 0, let participants bring their own."""
        if topic_count == self.topic_count:
            return self

        def rotate(schedule: Schedule) -> Schedule:
            positions = sorted({observation.position for observation in schedule} - {NO_TASK_POSITION})
            offsets = {position: offset for offset, position in enumerate(positions) if topic_count}
            return tuple(
                observation._replace(topic=offsets.get(observation.position)) for observation in schedule
            )

        topics = tuple(map(str, range(topic_count)))
        groups = (ParticipantGroup(tuple(map(rotate, group.schedules)), topics) for group in self.groups)
        return replace(self, groups=tuple(groups))

    @property
    def schedules(self) -> list[Schedule]:
        return [schedule for group in self.groups for schedule in group.schedules]

    @property
    def topic_count(self) -> int:
        """The number of assigned topics."""
        topics: set[str] = set()
        for group in self.groups:
            slots = {observation.topic for schedule in group.schedules for observation in schedule}
            topics.update(slot for slot in slots if isinstance(slot, str))
            if any(isinstance(slot, int) for slot in slots):
                topics.update(group.rotated_topics)
        return len(topics)

    @property
    def task_count(self) -> int:
        """The largest number of tasks that a participant contributes."""
        return max(len({observation.position for observation in schedule}) for schedule in self.schedules)

    @property
    def kind(self) -> DesignKind:
        arm_sets = [{observation.arm for observation in schedule} for schedule in self.schedules]
        if not any(1 in arms for arms in arm_sets):
            return "one"
        return "within" if any(arms >= {0, 1} for arms in arm_sets) else "between"

    @property
    def has_arms_in_one_task(self) -> bool:
        """Whether a task is observed in several arms, as when it is ranked in two representations."""
        return any(
            len({observation.position for observation in schedule}) < len(schedule)
            for schedule in self.schedules
        )


class PlannedTest(NamedTuple):
    """One p-value of the report. A primary test that names no arms can stand for several."""

    primary: Primary
    layout: Layout | None = None
    """None if the options or a pilot determine it."""
    label: str = ""
