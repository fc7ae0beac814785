"""The rows of expected_results.csv: which observations each main test uses, and what it found."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from analysis.comparisons.measures import MEASURES
from analysis.inference.contrasts import Outcome
from analysis.plan import Primary
from analysis.reports.observation_rows import CHANCE_ADJUSTED_SUFFIX
from analysis.results import AnalysisResults
from analysis.stats.significance import Estimate

_ESTIMATE_FIELDS = (
    "margin",
    "test",
    "formula",
    "participants",
    "difference",
    "standard_error",
    "degrees_of_freedom",
    "low",
    "high",
    "p",
    "chance_difference",
    "chance_p",
    "equivalence_p",
    "holm_p",
    "holm_chance_p",
    "holm_equivalence_p",
    "untested_reason",
)


class RowSelection(NamedTuple):
    """Selects rows of observations.csv. Without a `factor`, their mean is tested against zero."""

    label: str
    measure: str = ""
    chance_measure: str = ""
    representation: str = ""
    factor: str = ""
    arm_a: str = ""
    arm_b: str = ""


class ExpectedResult(NamedTuple):
    role: Literal["result", "untested", "family"]
    """A "family" row is not a main result, but its p-values enter the Holm correction of one."""
    family: str
    selection: RowSelection
    estimate: Estimate

    def to_row(self, number: int) -> list[object]:
        statistics = [getattr(self.estimate, name) for name in _ESTIMATE_FIELDS]
        return [number, self.role, self.family, *self.selection, *statistics]


EXPECTED_RESULT_COLUMNS = ("result", "role", "family", *RowSelection._fields, *_ESTIMATE_FIELDS)


def list_expected_results(analysis: AnalysisResults) -> list[ExpectedResult]:
    """List the main results, and then the other members of their Holm families."""
    # Two estimates may be equal, so they are looked up by identity.
    family_by_id = {
        id(estimate): name for name, family in analysis.holm_families.items() for estimate in family
    }
    unlisted = {id(estimate): (selection, estimate) for selection, estimate in _iter_estimates(analysis)}
    results = []
    for source in analysis.main_sources:
        if isinstance(source, Primary):
            estimate = Estimate(untested_reason="it has no data")
            results.append(ExpectedResult("untested", "primary", RowSelection(source.name), estimate))
        else:
            selection, estimate = unlisted.pop(id(analysis.get_estimate(source)))
            results.append(
                ExpectedResult(
                    "untested" if estimate.difference is None else "result",
                    family_by_id[id(estimate)],
                    selection,
                    estimate,
                )
            )
    main_families = {result.family for result in results}
    return results + [
        ExpectedResult("family", family_by_id[estimate_id], RowSelection(selection.label), estimate)
        for estimate_id, (selection, estimate) in unlisted.items()
        if family_by_id[estimate_id] in main_families
    ]


def _iter_estimates(analysis: AnalysisResults) -> Iterator[tuple[RowSelection, Estimate]]:
    for key, comparison in analysis.comparisons.items():
        measure = Outcome("ranking", key.name, MEASURES[key.name].unit, key.k).measure
        selection = RowSelection(
            f"{key.name}, {key.label}", measure, measure + CHANCE_ADJUSTED_SUFFIX, key.ordering.label
        )
        yield selection, comparison.by_participant
    ranking_measures = {outcome.measure for outcome in analysis.observations if outcome.family == "ranking"}
    for contrast in analysis.contrasts:
        has_chance_level = contrast.measure in ranking_measures
        selection = RowSelection(
            label=f"{contrast.name}, {contrast.label}",
            measure=contrast.measure,
            chance_measure=contrast.measure + CHANCE_ADJUSTED_SUFFIX if has_chance_level else "",
            factor=contrast.factor,
            arm_a=contrast.group_a,
            arm_b=contrast.group_b,
        )
        yield selection, contrast.by_participant
