"""The primary tests of a study, with the model that its planned design selects for each.

The analysis's own estimator is run on placeholder values, so that its rules are not repeated here.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from analysis.comparisons.measures import MEASURES
from analysis.inference.contrasts import ArmComparison, Outcome, estimate_mean
from analysis.inference.observations import ObservationContext, Observations
from analysis.measure_names import TOP_VS_LIST, TOP_VS_TOP, UNIT_BY_TASK_MEASURE
from analysis.outcomes.arms import ACROSS_TASKS_TABLE, INTERFACES_TABLE, select_arms
from analysis.plan import Primary
from analysis.results import select_primary_margin
from analysis.stats.significance import Estimate, create_rng
from study.preregistration.planned_design import PlannedSession, list_contexts, plan_sessions
from study.versions.outcome_sources import OutcomeSource, iter_outcome_sources
from study.versions.validation import ResolvedStudyDocument


class PlannedTest(NamedTuple):
    """One member of the primary Holm family."""

    primary: Primary
    outcome: Outcome
    representation: str = ""
    """For the mean of a ranking measure: the representation, or the two that are compared."""
    factor: str = ""
    """Empty in a test of one mean."""
    arms: tuple[str, ...] = ()
    estimate: Estimate | None = None
    """Of placeholder values, so only its model and counts are meaningful. None if there will be no data."""
    margin: float | None = None

    @property
    def key(self) -> tuple[object, ...]:
        return self.outcome, self.representation, self.factor, frozenset(self.arms)


def list_planned_tests(resolved: ResolvedStudyDocument, round_count: int = 1) -> list[PlannedTest]:
    """Expand the plan's entries into tests. A test that several entries name is listed once."""
    plan = resolved.base.analysis
    sessions = plan_sessions(resolved, round_count) if plan.primary else []
    tests_by_key: dict[object, list[PlannedTest]] = defaultdict(list)
    for index, primary in enumerate(plan.primary):
        sources = list(iter_outcome_sources(primary, resolved.conditions))
        expanded_tests = list(_iter_tests(primary, sessions, sources))
        if not expanded_tests:
            tests_by_key[index].append(PlannedTest(primary, get_outcome(primary)))
        for test in expanded_tests:
            tests_by_key[test.key].append(test)
    tests = []
    for duplicates in tests_by_key.values():
        # An entry that names the arms sets the sign of their difference, and takes precedence for the margin.
        duplicates.sort(key=lambda test: not test.primary.pair)
        entries = [test.primary for test in duplicates]
        margin = select_primary_margin(duplicates[0].outcome, entries, plan.equivalence_points / 100)
        tests.append(duplicates[0]._replace(margin=margin))
    return tests


def get_outcome(primary: Primary) -> Outcome:
    if primary.question:
        return Outcome("gain" if primary.gain else "answer", primary.outcome_name, "answer")
    if primary.measure:
        return Outcome("task", primary.measure, UNIT_BY_TASK_MEASURE[primary.measure])
    return Outcome("ranking", primary.comparison, MEASURES[primary.comparison].unit, primary.level)


def _iter_tests(
    primary: Primary, sessions: Sequence[PlannedSession], sources: Sequence[OutcomeSource]
) -> Iterator[PlannedTest]:
    keys = dict.fromkeys(source.comparability_key for source in sources)
    for variant, key in enumerate(keys, 1):
        outcome = get_outcome(primary)._replace(variant=variant)
        contexts = list_contexts(sessions, [source for source in sources if source.comparability_key == key])
        if not contexts:
            continue
        if primary.pair or primary.measure:
            yield from _iter_contrasts(primary, outcome, contexts, INTERFACES_TABLE)
        elif primary.gain:
            yield _plan_mean_test(primary, outcome, "", contexts)
        elif primary.comparison == TOP_VS_TOP:
            # If no search is ranked in two representations, they are contrasted across tasks instead.
            yield from list(_iter_representation_pairs(primary, outcome, contexts)) or _iter_contrasts(
                primary, outcome._replace(name=TOP_VS_LIST), contexts, ACROSS_TASKS_TABLE
            )
        else:
            for label, rows in _group_by_representation(contexts).items():
                if not primary.representation or label == f"Rep-{primary.representation}":
                    yield _plan_mean_test(primary, outcome, label, rows)


def _iter_contrasts(
    primary: Primary, outcome: Outcome, contexts: Sequence[ObservationContext], default_table: str
) -> Iterator[PlannedTest]:
    """Yield the contrast that `primary` names or, if it names no arms, those of `default_table`."""
    observations = _create_placeholder_observations(contexts)
    for selection in select_arms(outcome, observations, [primary]):
        if not (selection.planned_pairs if primary.pair else selection.table == default_table):
            continue
        comparison = ArmComparison(outcome, observations, selection.factor, seed=0)
        for pair in list(selection.planned_pairs.values()) or comparison.list_pairs():
            estimate = comparison.compute_contrast(selection.table, pair, None).by_participant
            yield PlannedTest(primary, outcome, factor=selection.factor, arms=pair, estimate=estimate)


def _iter_representation_pairs(
    primary: Primary, outcome: Outcome, contexts: Sequence[ObservationContext]
) -> Iterator[PlannedTest]:
    contexts_by_label = _group_by_representation(contexts)
    for label_a, label_b in combinations(contexts_by_label, 2):
        tasks_b = {context.task for context in contexts_by_label[label_b]}
        if common_contexts := [context for context in contexts_by_label[label_a] if context.task in tasks_b]:
            yield _plan_mean_test(primary, outcome, f"{label_a} against {label_b}", common_contexts)


def _group_by_representation(contexts: Sequence[ObservationContext]) -> dict[str, list[ObservationContext]]:
    groups = defaultdict(list)
    for context in contexts:
        groups[context.representation].append(context)
    return dict(sorted(groups.items()))


def _plan_mean_test(
    primary: Primary, outcome: Outcome, representation: str, contexts: Sequence[ObservationContext]
) -> PlannedTest:
    estimate = estimate_mean(_create_placeholder_observations(contexts), create_rng(0))
    return PlannedTest(primary, outcome, representation, estimate=estimate)


def _create_placeholder_observations(contexts: Sequence[ObservationContext]) -> Observations:
    return Observations.from_contexts(contexts, create_rng(0).normal(size=len(contexts)))
