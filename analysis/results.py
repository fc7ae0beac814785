"""All comparisons and contrasts of a sample: the input to the sections of a report."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from analysis.comparisons.batches import build_batches
from analysis.comparisons.measures import MEASURES
from analysis.comparisons.paired_values import (
    ComparisonKey,
    PairedValues,
    compute_paired_values,
    list_comparison_keys,
)
from analysis.comparisons.permutations import PARTICIPANT_ORDER, ClusterOrdering
from analysis.comparisons.within_subjects import Comparison, build_comparison
from analysis.inference.contrasts import (
    ArmComparison,
    Contrast,
    OmnibusTest,
    Outcome,
    build_contrast,
    estimate_mean,
    remove_test,
)
from analysis.inference.estimator import ArmDifference, ArmSummary
from analysis.inference.observations import ObservationContext, Observations
from analysis.interactions.task_metrics import CENSORED_MEASURES, InteractionAnalysis
from analysis.measure_names import TOP_VS_LIST, TOP_VS_TOP, UNITS_IN_POINTS
from analysis.outcomes.answers import collect_answer_observations
from analysis.outcomes.arms import (
    ACROSS_TASKS_TABLE,
    GAINS_TABLE,
    INTERFACES_TABLE,
    is_test_of_default_arms,
    is_test_of_outcome,
    select_arms,
)
from analysis.outcomes.censoring import find_horizon, truncate_times
from analysis.outcomes.contexts import ContextIndex
from analysis.outcomes.table import collect_ranking_observations, collect_task_observations
from analysis.plan import Primary
from analysis.sample import Sample
from analysis.stats.significance import Estimate, apply_holm_correction, create_rng
from clusterstudy.common.formatting import format_count

# What the report leads with if the plan has no primary tests.
_DEFAULT_MAIN_MEASURES = (TOP_VS_LIST, "excluded_vs_list", TOP_VS_TOP)
_DEFAULT_MAIN_TASK_MEASURES = ("success", "finds", "documents_followed")
_DEFAULT_ARMS_TABLES = (INTERFACES_TABLE, ACROSS_TASKS_TABLE)
"""The contrasts that a primary test covers if it names no arms."""


class ComparisonSet:
    """The comparisons in `keys` and the contrasts between arms, uncorrected for multiple testing.

    If `measures` is given, only the outcomes with those values of `Outcome.measure` are contrasted.
    `max_horizons` gives times at which censored measures are truncated even if the limits are equal.
    """

    def __init__(
        self,
        sample: Sample,
        keys: Sequence[ComparisonKey],
        seed: int,
        *,
        thesis_tests: bool = False,
        measures: Collection[str] | None = None,
        max_horizons: Mapping[Outcome, float] | None = None,
    ) -> None:
        self.sample = sample
        self.seed = seed
        self.searches = sample.searches
        self.primary_tests = sample.primary_tests
        self.representations = sample.representations
        self.equivalence_margin = sample.plan.equivalence_points / 100
        self.thesis_tests = thesis_tests or sample.plan.thesis_tests
        self.contexts = ContextIndex(sample.study)
        self.search_rows = Observations.from_contexts(
            [self.contexts.get_search_context(search) for search in self.searches],
            np.zeros(len(self.searches)),
        )
        """One row for each of `searches`, without values."""
        self.batches = build_batches(self.searches, self.representations, seed)
        self.paired_values, self.comparisons = self._run_comparisons(keys)
        self.interaction_analysis = InteractionAnalysis(sample)

        planned_questions = {test.question for test in self.primary_tests}
        answers = collect_answer_observations(sample, self.contexts, planned_questions)
        self.observations: dict[Outcome, Observations] = {
            **collect_ranking_observations(self.search_rows, self.paired_values),
            **answers.by_outcome,
            **collect_task_observations(self.interaction_analysis, self.contexts),
        }
        self.horizons: dict[Outcome, float] = {}
        """The time in seconds at which a censored measure is truncated, if it is."""
        self._truncate_censored_times(max_horizons or {})
        self.questions = answers.questions
        self.baselines = answers.baselines
        self.contrasts: list[Contrast] = []
        self.omnibus_tests: list[OmnibusTest] = []
        self._contrasts_by_test: dict[Primary, list[Contrast]] = defaultdict(list)
        for outcome in self.observations:
            if measures is None or outcome.measure in measures:
                self._add_contrasts(outcome)
                if outcome in answers.baselines:
                    self._add_gain_test(outcome, answers.baselines[outcome])

    def get_margin(self, outcome: Outcome) -> float | None:
        return select_margin(outcome, self.primary_tests, self.equivalence_margin)

    def _truncate_censored_times(self, max_horizons: Mapping[Outcome, float]) -> None:
        for outcome, observations in self.observations.items():
            if outcome.family != "task" or outcome.name not in CENSORED_MEASURES:
                continue
            factors = [
                selection.factor for selection in select_arms(outcome, observations, self.primary_tests)
            ]
            horizon = min(find_horizon(observations, factors), max_horizons.get(outcome, np.inf))
            if horizon < np.inf:
                self.horizons[outcome] = horizon
                self.observations[outcome] = truncate_times(observations, horizon)

    def _run_comparisons(
        self, keys: Sequence[ComparisonKey]
    ) -> tuple[dict[ComparisonKey, PairedValues], dict[ComparisonKey, Comparison]]:
        paired_values = {}
        comparisons = {}
        for key, pairs, null_distributions in compute_paired_values(self.batches, keys, self.seed):
            outcome = Outcome("ranking", key.name, MEASURES[key.name].unit, key.k)
            tests = [test for test in self.primary_tests if _matches_comparison(test, key)]
            margin = self._get_test_margin(outcome, tests)
            paired_values[key] = pairs
            comparisons[key] = build_comparison(
                key,
                pairs,
                null_distributions,
                self.search_rows,
                margin,
                self.seed,
                thesis_tests=self.thesis_tests,
            )
        # They are computed grouped by cluster ordering, but reported in the order of `keys`.
        return {key: paired_values[key] for key in keys}, {key: comparisons[key] for key in keys}

    def _add_contrasts(self, outcome: Outcome) -> None:
        observations = self.observations[outcome]
        withholding_reason = self._get_withholding_reason(outcome)
        for selection in select_arms(outcome, observations, self.primary_tests):
            arms = ArmComparison(outcome, observations, selection.factor, self.seed)
            planned_pairs = list(selection.planned_pairs.values())
            default_tests = [
                test
                for test in self.primary_tests
                if is_test_of_default_arms(test, outcome) and selection.table in _DEFAULT_ARMS_TABLES
            ]
            for pair in arms.list_pairs(planned_pairs):
                tests = [
                    test for test, planned in selection.planned_pairs.items() if set(planned) == set(pair)
                ]
                if not (tests or selection.has_all_pairs):
                    continue
                tests += default_tests
                contrast = arms.compute_contrast(selection.table, pair, self._get_test_margin(outcome, tests))
                if withholding_reason:
                    contrast = remove_test(contrast, withholding_reason)
                self._add_contrast(contrast, tests)
            if (
                selection.has_all_pairs
                and not withholding_reason
                and (omnibus_test := arms.run_omnibus_test())
            ):
                self.omnibus_tests.append(omnibus_test)

    def _add_gain_test(self, outcome: Outcome, baselines: Sequence[float]) -> None:
        """Test whether the mean gain over all arms differs from zero."""
        observations = self.observations[outcome]
        rng = create_rng(self.seed, outcome.measure)
        tests = [test for test in self.primary_tests if not test.pair and is_test_of_outcome(test, outcome)]
        estimate = estimate_mean(observations, rng, self._get_test_margin(outcome, tests))
        mean_before = estimate_mean(replace(observations, values=np.array(baselines)), rng).difference or 0
        difference = ArmDifference(
            arm_a=ArmSummary(estimate.participants, mean_before + (estimate.difference or 0)),
            arm_b=ArmSummary(estimate.participants, mean_before),
            estimate=estimate,
            sign_counts=None,
            left_out_count=0,
        )
        self._add_contrast(build_contrast(GAINS_TABLE, outcome, "", ("after", "before"), difference), tests)

    def _add_contrast(self, contrast: Contrast, tests: Sequence[Primary]) -> None:
        self.contrasts.append(contrast)
        for test in dict.fromkeys(tests):
            self._contrasts_by_test[test].append(contrast)

    def _get_test_margin(self, outcome: Outcome, tests: Sequence[Primary]) -> float | None:
        """Return the margin of one estimate. If it is primary, only its own `tests` can set that."""
        if not tests:
            return self.get_margin(outcome)
        return select_primary_margin(outcome, tests, self.equivalence_margin)

    def _get_withholding_reason(self, outcome: Outcome) -> str:
        if outcome.family != "task" or not self.interaction_analysis.needs_adjudication(outcome.name):
            return ""
        documents = format_count(len(self.interaction_analysis.unadjudicated_keys), "marked document")
        return f"the relevance of {documents} is not adjudicated"


class AnalysisResults(ComparisonSet):
    """Every test of a sample, with the Holm correction applied within each family of tests."""

    def __init__(
        self, sample: Sample, levels: Iterable[int], seed: int, *, thesis_tests: bool = False
    ) -> None:
        primary_levels = [primary.level for primary in sample.primary_tests if primary.level]
        self.levels = sorted({*levels, *primary_levels})
        keys = list_comparison_keys(sample.representations, self.levels)
        super().__init__(sample, keys, seed, thesis_tests=thesis_tests)
        self.primary_tests_without_data = [
            primary for primary in self.primary_tests if not self._find_sources(primary)
        ]
        """These still count toward the size of the primary family."""
        self._apply_holm_correction_by_family()

    @cached_property
    def main_keys(self) -> list[ComparisonKey]:
        """The primary comparisons or, if the plan has none, the central ones of Kural (1999)."""
        if self.primary_tests:
            return [key for key, comparison in self.comparisons.items() if comparison.by_participant.primary]
        return [
            key
            for key, comparison in self.comparisons.items()
            if key.name in _DEFAULT_MAIN_MEASURES
            and key.ordering.order == PARTICIPANT_ORDER
            and key.k == self.levels[0]
            and comparison.n
        ]

    @cached_property
    def main_contrasts(self) -> list[Contrast]:
        if self.primary_tests:
            return [contrast for contrast in self.contrasts if contrast.by_participant.primary]
        return [
            contrast
            for contrast in self.contrasts
            if (contrast.name == TOP_VS_LIST and contrast.k == self.levels[0])
            or (contrast.table == INTERFACES_TABLE and contrast.name in _DEFAULT_MAIN_TASK_MEASURES)
        ]

    @cached_property
    def main_sources(self) -> list[ComparisonKey | Contrast | Primary]:
        """The main tests, in the order and numbering of the preregistration. A `Primary` has no data."""
        if not self.primary_tests:
            return [*self.main_keys, *self.main_contrasts]
        sources: list[ComparisonKey | Contrast | Primary] = []
        for primary in self.primary_tests:
            if matches := self._find_sources(primary):
                sources += [source for source in matches if not any(source is other for other in sources)]
            else:
                sources.append(primary)
        return sources

    def get_estimate(self, source: ComparisonKey | Contrast) -> Estimate:
        return (source if isinstance(source, Contrast) else self.comparisons[source]).by_participant

    def run_sensitivity_analysis(self, alternative: Sample) -> ComparisonSet:
        """Repeat the main tests on `alternative`, a sample with different exclusion criteria."""
        if (
            alternative.searches == self.sample.searches
            and alternative.sessions == self.sample.sessions
            and alternative.tasks == self.sample.tasks
            and alternative.voting_tasks == self.sample.voting_tasks
        ):
            return self
        contrast_outcomes = {(contrast.name, contrast.k) for contrast in self.main_contrasts}
        keys = [
            key
            for key in self.comparisons
            if key in self.main_keys
            or ((key.name, key.k) in contrast_outcomes and key.ordering.order == PARTICIPANT_ORDER)
        ]
        measures = {contrast.measure for contrast in self.main_contrasts}
        return ComparisonSet(alternative, keys, self.seed, measures=measures, max_horizons=self.horizons)

    def run_one_sample_test(
        self, stream_label: str, rows: Sequence[tuple[ObservationContext, float]]
    ) -> Estimate:
        """Test the mean of the values in `rows` against zero. `stream_label` seeds the test."""
        observations = Observations.from_contexts(
            [context for context, _ in rows], [value for _, value in rows]
        )
        return estimate_mean(observations, create_rng(self.seed, stream_label))

    def get_paired_values_by_representation(self, name: str, k: int | None) -> dict[str, PairedValues]:
        return {
            representation: self.paired_values[ComparisonKey.from_representation(name, representation, k)]
            for representation in self.representations
        }

    def _find_sources(self, primary: Primary) -> Sequence[ComparisonKey | Contrast]:
        keys = [
            key
            for key, comparison in self.comparisons.items()
            if comparison.n and _matches_comparison(primary, key)
        ]
        # The variants of a question differ in `measure`, and are listed by number.
        return keys or sorted(
            self._contrasts_by_test[primary], key=lambda contrast: (len(contrast.measure), contrast.measure)
        )

    def _apply_holm_correction_by_family(self) -> None:
        """Apply the Holm correction to each family of tests.

        The primary tests are one family. The exploratory tests form one family per report table.
        """
        for primary in self.primary_tests:
            for source in self._find_sources(primary):
                self.get_estimate(source).primary = True

        estimates = [(key.name, comparison.by_participant) for key, comparison in self.comparisons.items()]
        estimates += [(contrast.table, contrast.by_participant) for contrast in self.contrasts]
        primary_family = [Estimate() for _ in self.primary_tests_without_data]
        exploratory_families: dict[str, list[Estimate]] = defaultdict(list)
        for table, estimate in estimates:
            if estimate.primary:
                primary_family.append(estimate)
            else:
                exploratory_families[table].append(estimate)

        self.holm_families = {"primary": primary_family, **exploratory_families}
        for family in self.holm_families.values():
            apply_holm_correction(family)


def select_margin(outcome: Outcome, primary_tests: Sequence[Primary], plan_margin: float) -> float | None:
    """Return the equivalence margin of a primary test of `outcome` or, failing that, the plan's."""
    is_in_points = outcome.unit in UNITS_IN_POINTS
    for test in primary_tests:
        if test.margin and is_test_of_outcome(test, outcome):
            return test.margin / 100 if is_in_points else test.margin
    return plan_margin if is_in_points else None


def select_primary_margin(outcome: Outcome, tests: Sequence[Primary], plan_margin: float) -> float | None:
    """Return the margin of the primary estimate of `outcome` that `tests` name."""
    # Across tasks, a test of top_vs_top is a contrast on top_vs_list.
    return select_margin(outcome._replace(name=tests[0].outcome_name), tests, plan_margin)


def _matches_comparison(primary: Primary, key: ComparisonKey) -> bool:
    if primary.pair or primary.measure or primary.question:
        return False
    representations = (primary.representation,) if primary.representation else key.ordering.representations
    ordering = ClusterOrdering(PARTICIPANT_ORDER, representations)
    return key == ComparisonKey(primary.comparison, ordering, primary.level)
