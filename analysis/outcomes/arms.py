"""Selects the factors whose arms are contrasted on an outcome."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analysis.inference.contrasts import ArmPair, Outcome
from analysis.inference.observations import Observations, count_levels, is_same_partition
from analysis.measure_names import TOP_VS_LIST, TOP_VS_TOP
from analysis.plan import ARM_FACTORS, Primary

ACROSS_TASKS_TABLE = "across_tasks"
INTERFACES_TABLE = "interfaces"
GAINS_TABLE = "gains"
OTHER_ARMS_TABLE = "arms"

# In order of precedence, for factors that divide the observations identically.
_FACTORS_BY_FAMILY = {
    "ranking": ("condition", "representation", "interface", "block"),
    "task": ("interface", "condition", "block"),
    "answer": ARM_FACTORS,
    "gain": ARM_FACTORS,
}
_TABLES = {
    ("ranking", "condition"): "conditions",
    ("ranking", "representation"): ACROSS_TASKS_TABLE,
    ("task", "interface"): INTERFACES_TABLE,
    ("answer", "condition"): "answers_by_condition",
}


class ArmSelection(NamedTuple):
    factor: str
    table: str
    planned_pairs: dict[Primary, ArmPair]
    has_all_pairs: bool
    """False if the factor is contrasted only because the plan names two of its arms."""


def select_arms(
    outcome: Outcome, observations: Observations, primary_tests: Sequence[Primary]
) -> Iterator[ArmSelection]:
    if outcome.name == TOP_VS_TOP:
        return
    pairs_by_factor = _resolve_planned_pairs(outcome, observations, primary_tests)
    factors = list(pairs_by_factor)
    if not any(is_test_of_default_arms(test, outcome) for test in primary_tests):
        # Otherwise a planned contrast would be repeated under an equivalent factor, as exploratory.
        factors.sort(key=lambda factor: not pairs_by_factor[factor])
    contrasted_factors: list[str] = []
    for factor in factors:
        arms = observations.factors[factor].used_labels
        planned_pairs = pairs_by_factor[factor]
        has_all_pairs = len(arms) > 1 and _is_informative(outcome, observations, factor, contrasted_factors)
        if has_all_pairs:
            contrasted_factors.append(factor)
        if has_all_pairs or planned_pairs:
            table = _TABLES.get((outcome.family, factor), OTHER_ARMS_TABLE)
            yield ArmSelection(factor, table, planned_pairs, has_all_pairs)


def is_test_of_outcome(test: Primary, outcome: Outcome) -> bool:
    """Compare the family too, since a question may have the id of a measure."""
    is_question = outcome.family in ("answer", "gain")
    return (test.outcome_name, test.level, bool(test.question)) == (outcome.name, outcome.k, is_question)


def is_test_of_default_arms(test: Primary, outcome: Outcome) -> bool:
    """Whether `test` names no arms, and so covers all interfaces or representations of `outcome`."""
    if test.pair:
        return False
    if test.outcome_name == TOP_VS_TOP:
        return (outcome.family, outcome.name, outcome.k) == ("ranking", TOP_VS_LIST, test.level)
    return bool(test.measure) and is_test_of_outcome(test, outcome)


def _resolve_planned_pairs(
    outcome: Outcome, observations: Observations, primary_tests: Sequence[Primary]
) -> dict[str, dict[Primary, ArmPair]]:
    """Assign each test that names two arms of `outcome` to the first factor that has both."""
    unresolved_tests = [test for test in primary_tests if test.pair and is_test_of_outcome(test, outcome)]
    pairs_by_factor = {}
    for factor in _FACTORS_BY_FAMILY[outcome.family]:
        arms = observations.factors[factor].used_labels
        pairs = {test: pair for test in unresolved_tests if (pair := _resolve_pair(test, factor, arms))}
        unresolved_tests = [test for test in unresolved_tests if test not in pairs]
        pairs_by_factor[factor] = pairs
    return pairs_by_factor


def _resolve_pair(test: Primary, factor: str, arms: Sequence[str]) -> ArmPair | None:
    """Return the labels of the test's two arms, or None unless `factor` has both."""
    labels = test.get_pair_labels(factor)
    return (labels[0], labels[1]) if len(set(labels) & set(arms)) == 2 else None


def _is_informative(
    outcome: Outcome, observations: Observations, factor: str, contrasted_factors: Sequence[str]
) -> bool:
    factors = observations.factors
    if any(is_same_partition(factors[factor].codes, factors[other].codes) for other in contrasted_factors):
        return False
    if factor == "block":
        # If tasks differ in interface or representation, their blocks only repeat those arms.
        return not {"interface", "representation"} & set(contrasted_factors)
    if factor == "representation" and outcome.family == "ranking":
        # Rankings of the same search are compared by top_vs_top instead.
        return outcome.name == TOP_VS_LIST and count_levels(factors["task"].codes) == len(observations)
    return True
