"""The layout of each primary test of a study document, for the power analysis."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, count

from analysis.measure_names import TOP_VS_LIST, TOP_VS_TOP
from analysis.plan import Primary
from analysis.simulation.layout import (
    NO_TASK_POSITION,
    Layout,
    ParticipantGroup,
    PlannedObservation,
    PlannedTest,
    Schedule,
)
from study.counterbalancing import count_orders, list_rotated_topics, plan_session
from study.definition.document import Block, StudyDocument, walk_step_tree
from study.steps.base import Step
from study.steps.query import QueryStep
from study.versions.outcome_sources import (
    DocumentsByCondition,
    OutcomeSource,
    find_factor,
    iter_outcome_sources,
)

_SAMPLED_ORDER_COUNT = 24
"""For random and alternating blocks. It is a multiple of the usual block sizes."""

type _ArmLookup = Callable[[OutcomeSource], int | None]
"""Returns the index of a source's arm, or None if the test does not use the source."""


def list_planned_tests(
    primary: Primary, conditions: DocumentsByCondition, session_count: int = 1
) -> list[PlannedTest]:
    """List the tests that `primary` adds to the report's primary family."""
    sources = list(iter_outcome_sources(primary, conditions))
    planner = _TestPlanner(primary, conditions, sources, session_count)
    if primary.pair:
        factor = find_factor(primary, sources)
        assert factor, "The study document is validated."
        return [planner.plan_contrast(factor, primary.get_pair_labels(factor))]
    if primary.measure:
        return [
            planner.plan_contrast("interface", pair)
            for pair in combinations(_list_arms(sources, "interface"), 2)
        ]
    if primary.gain:
        return [planner.plan_mean(primary.outcome_name, sources)]
    representations = _list_arms(sources, "representation")
    if primary.comparison == TOP_VS_TOP:
        return [planner.plan_representation_pair(pair) for pair in combinations(representations, 2)]
    if primary.representation:
        representations = [f"Rep-{primary.representation}"]
    return [
        planner.plan_mean(f"{primary.comparison}: {label}", _filter_ranked(sources, label))._replace(
            primary=primary.model_copy(update={"representation": label.removeprefix("Rep-")})
        )
        for label in representations
    ]


@dataclass(frozen=True)
class _TestPlanner:
    primary: Primary
    conditions: DocumentsByCondition
    sources: Sequence[OutcomeSource]
    session_count: int

    def plan_contrast(self, factor: str, pair: Sequence[str]) -> PlannedTest:
        arms = dict.fromkeys([*pair, *_list_arms(self.sources, factor)])
        indices = {arm: index for index, arm in enumerate(arms)}
        layout = self._build_layout(lambda source: indices.get(source.arms[factor]))
        return PlannedTest(self.primary, layout, f"{self.primary.outcome_name}: {' against '.join(pair)}")

    def plan_mean(self, label: str, tested_sources: Sequence[OutcomeSource]) -> PlannedTest:
        layout = self._build_layout(lambda source: 0 if source in tested_sources else None)
        return PlannedTest(self.primary, layout, label)

    def plan_representation_pair(self, pair: tuple[str, str]) -> PlannedTest:
        tasks_a, tasks_b = (set(map(_get_task, _filter_ranked(self.sources, arm))) for arm in pair)
        if common_sources := [source for source in self.sources if _get_task(source) in tasks_a & tasks_b]:
            return self.plan_mean(f"{TOP_VS_TOP}: {' minus '.join(pair)}", common_sources)
        # Representations of different searches are contrasted on top_vs_list.
        primary = Primary(comparison=TOP_VS_LIST, k=self.primary.k, arms=pair)
        return self.plan_contrast("representation", pair)._replace(primary=primary)

    def _build_layout(self, get_arm: _ArmLookup) -> Layout:
        groups = []
        for condition_id, document in self.conditions.items():
            sources = [source for source in self.sources if source.arms["condition"] == condition_id]
            groups.append(_build_group(document, sources, get_arm, self.session_count))
        return Layout(tuple(groups))


def _list_arms(sources: Sequence[OutcomeSource], factor: str) -> list[str]:
    return sorted({source.arms[factor] for source in sources} - {""})


def _filter_ranked(sources: Sequence[OutcomeSource], representation: str) -> list[OutcomeSource]:
    return [source for source in sources if source.arms["representation"] == representation]


def _get_task(source: OutcomeSource) -> tuple[str, str]:
    return source.arms["condition"], source.query_step


def _build_group(
    document: StudyDocument[Step], sources: Sequence[OutcomeSource], get_arm: _ArmLookup, session_count: int
) -> ParticipantGroup:
    arms_by_step: dict[str, set[int]] = {}
    for source in sources:
        if (arm := get_arm(source)) is not None:
            arms_by_step.setdefault(source.query_step, set()).add(arm)
    order_count = count_orders(document)
    blocks = (node for _, node in walk_step_tree(document.steps) if isinstance(node, Block))
    if any(block.order in ("random", "alternating") for block in blocks):
        order_count = math.lcm(order_count, _SAMPLED_ORDER_COUNT)
    schedules: list[Schedule] = [
        tuple(_iter_observations(document, arms_by_step, order_index, session_count))
        for order_index in range(order_count)
    ]
    # Orders that do not affect this outcome would only enlarge the design.
    distinct_schedules = list(dict.fromkeys(schedules))
    if len({schedules.count(schedule) for schedule in distinct_schedules}) == 1:
        schedules = distinct_schedules
    return ParticipantGroup(tuple(schedules), tuple(list_rotated_topics(document)))


def _iter_observations(
    document: StudyDocument[Step], arms_by_step: dict[str, set[int]], order_index: int, session_count: int
) -> Iterator[PlannedObservation]:
    query_steps = {step.id: step for step in document.iter_steps() if isinstance(step, QueryStep)}
    rotation_offsets = count()
    positions = count(1)
    for session_index in range(min(session_count, document.sessions)):
        step_ids = plan_session(
            document,
            session_number=order_index + session_index + 1,
            order_index=order_index,
            seed=order_index * session_count + session_index,
            is_first_session=not session_index,
        )
        for step in (query_steps[step_id] for step_id in step_ids if step_id in query_steps):
            # A practice task uses a topic of the rotation too.
            topic = next(rotation_offsets) if step.uses_rotated_topic else step.topic
            if not step.practice:
                position = next(positions)
                for arm in sorted(arms_by_step.get(step.id, ())):
                    yield PlannedObservation(arm, position, topic)
    for arm in sorted(arms_by_step.get("", ())):
        yield PlannedObservation(arm, NO_TASK_POSITION)
