"""The variance components and the design of an outcome in a pilot study."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.comparisons.paired_values import list_comparison_keys
from analysis.dataset.loader import load_study_data
from analysis.inference.contrasts import ArmComparison, Outcome
from analysis.inference.design import MIN_RANDOM_TOPICS, ExperimentalDesign
from analysis.inference.observations import Observations, combine_codes, count_levels, is_same_partition
from analysis.outcomes.arms import is_test_of_outcome, select_arms
from analysis.plan import Primary
from analysis.results import ComparisonSet
from analysis.sample import Sample
from analysis.simulation.design_power import list_term_levels
from analysis.simulation.layout import DesignKind
from analysis.simulation.power_options import DEFAULT_PROPORTIONS, Variances, get_family
from analysis.stats.significance import MIN_PARTICIPANTS
from clusterstudy.common.errors import InputError


class PilotEstimate(NamedTuple):
    variances: Variances
    kind: DesignKind
    task_count: int
    """The median number of tasks in each of a participant's arms."""
    topic_count: int
    """0 unless participants share topics."""
    description: str


class Pilot:
    def __init__(self, directory: Path) -> None:
        self._sample = Sample(load_study_data(directory))

    def estimate_variances(
        self, primary: Primary, kind: DesignKind | None, *, is_chance_adjusted: bool
    ) -> PilotEstimate:
        """Fit the report's model to the outcome of `primary`. `kind` is the planned design, if known."""
        keys = list_comparison_keys(self._sample.representations, [primary.k])
        results = ComparisonSet(
            self._sample, [key for key in keys if key.name == primary.outcome_name], seed=0, measures=()
        )
        outcome = next(
            (candidate for candidate in results.observations if is_test_of_outcome(primary, candidate)), None
        )
        if outcome is None:
            names = (
                ", ".join(dict.fromkeys(candidate.name for candidate in results.observations)) or "no outcome"
            )
            raise InputError(f"The pilot has no values of {primary.outcome_name}. It has {names}.")
        if primary.measure and results.interaction_analysis.needs_adjudication(primary.measure):
            raise InputError(
                f"The pilot's {primary.measure} depends on marked documents whose relevance is not "
                "adjudicated. Adjudicate them first."
            )
        is_one_mean = kind == "one" or (
            kind is None and outcome.family in ("ranking", "gain") and not primary.pair
        )
        design = _build_design(primary, outcome, results.observations[outcome], is_one_mean=is_one_mean)
        if design.participant_count < MIN_PARTICIPANTS:
            raise InputError(
                f"The pilot must have at least {MIN_PARTICIPANTS} participants with {outcome.name}, "
                f"got {design.participant_count}."
            )
        if is_chance_adjusted and is_one_mean and design.chance_values is not None:
            design = replace(design, values=design.values - design.chance_values)

        cells = combine_codes(design.participants, design.arms)
        pilot_kind: DesignKind = "within" if count_levels(cells) > design.participant_count else "between"
        topic_count = design.topic_count if design.has_shared_topics else 0
        description = f"a pilot of {design.participant_count:,} participants"
        if topic_count >= MIN_RANDOM_TOPICS:
            description += f" and {topic_count:,} topics"
        return PilotEstimate(
            variances=fit_variances(design, DEFAULT_PROPORTIONS[get_family(primary)]),
            kind="one" if is_one_mean else pilot_kind,
            task_count=round(float(np.median(np.bincount(cells)))),
            topic_count=topic_count,
            description=description,
        )


def fit_variances(design: ExperimentalDesign, default_proportions: Variances) -> Variances:
    """Estimate the components by REML.

    Components that the design confounds divide their fitted variance in the default proportions. One that
    it cannot observe, such as that of a single topic, keeps its default ratio to the others.
    """
    fit = design.fit_model(design.values)
    if fit is None:
        raise InputError("The pilot's values do not vary, so it gives no variance.")
    term_levels = list_term_levels(design)
    defaults = np.array(default_proportions)
    variances = np.full(len(defaults), np.nan)
    fitted_levels = [*design.random_terms.values(), term_levels[-1]]
    for levels, variance in zip(fitted_levels, [*fit.variances, fit.residual_variance], strict=True):
        is_confounded = np.array([is_same_partition(levels, other) for other in term_levels])
        variances[is_confounded] = variance * defaults[is_confounded] / defaults[is_confounded].sum()
    is_observed = ~np.isnan(variances)
    scale = variances[is_observed].sum() / defaults[is_observed].sum()
    return Variances(*np.where(is_observed, variances, scale * defaults).tolist())


def _build_design(
    primary: Primary, outcome: Outcome, observations: Observations, *, is_one_mean: bool
) -> ExperimentalDesign:
    if not is_one_mean:
        selections = list(select_arms(outcome, observations, [primary]))
        planned_selections = [selection for selection in selections if selection.planned_pairs]
        if selection := next(iter(planned_selections or selections), None):
            return ArmComparison(outcome, observations, selection.factor, seed=0).estimator.design
    if outcome.family == "ranking":
        # Each representation has its own test, and a mean over several would understate the variance.
        representations = observations.factors["representation"]
        label = f"Rep-{primary.representation}"
        if label not in representations.used_labels:
            label = representations.used_labels[0]
        observations = observations.select_rows(representations.build_mask(label))
    return ExperimentalDesign.from_observations(observations)
