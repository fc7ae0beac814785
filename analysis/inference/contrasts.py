"""Contrasts between the arms of any outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from analysis.inference.design import ExperimentalDesign
from analysis.inference.estimator import ArmDifference, ArmSummary, Estimator
from analysis.inference.observations import Observations, count_levels
from analysis.measure_names import FULL_RANKING_MEASURES, TASK_MEASURES, MeasureUnit
from analysis.stats.mixed_model import FTest
from analysis.stats.significance import Estimate, create_rng
from search.documents import get_id_sort_key

type ArmPair = tuple[str, str]


class Outcome(NamedTuple):
    """A dependent variable."""

    family: Literal["ranking", "task", "answer", "gain"]
    name: str
    """A ranking measure, a task measure, "step.question", a question id pooled over tasks, or "gain:id"."""
    unit: MeasureUnit
    k: int | None = None
    variant: int = 1
    """Distinguishes questions of one name whose answers are not comparable."""

    @property
    def measure(self) -> str:
        """The value of the `measure` column in observations.csv."""
        name = f"{self.name}:k{self.k}" if self.k else self.name
        if self.family == "answer" and name in (*TASK_MEASURES, *FULL_RANKING_MEASURES):
            name = f"answer:{name}"  # A question may have the id of a measure, such as "success".
        return name if self.variant == 1 else f"{name}:variant{self.variant}"


@dataclass(frozen=True)
class Contrast:
    """Arm a minus arm b. The field names are keys of the JSON report."""

    table: str
    name: str
    k: int | None
    measure: str
    """`Outcome.measure`."""
    unit: MeasureUnit
    factor: str
    """The column of observations.csv whose values are the arms."""
    group_a: str
    group_b: str
    participants_a: int
    participants_b: int
    mean_a: float | None
    mean_b: float | None
    interval_a: tuple[float, float] | None
    """The 95% confidence interval of `mean_a`."""
    interval_b: tuple[float, float] | None
    by_participant: Estimate
    sign_counts: tuple[int, int, int] | None = None
    """Within participants: how many had a higher, equal and lower mean in arm a."""
    left_out: int = 0
    """The participants who have a value, but do not fit a paired test or an unpaired one."""

    @property
    def label(self) -> str:
        label = f"{self.group_a} against {self.group_b}"
        return f"{label}, k = {self.k}" if self.k else label


@dataclass(frozen=True)
class OmnibusTest:
    """The F test of three or more arms. The field names are keys of the JSON report."""

    name: str
    k: int | None
    measure: str
    factor: str
    arms: Sequence[str]
    statistic: float
    numerator_df: float
    denominator_df: float
    p: float


class ArmComparison:
    """The arms of one outcome under one factor. Rows without a label for that factor are omitted."""

    def __init__(self, outcome: Outcome, observations: Observations, factor: str, seed: int) -> None:
        self.outcome = outcome
        self.factor = factor
        self._seed = seed
        self._observations = observations.select_rows(~observations.factors[factor].build_mask(""))
        arm_column = self._observations.factors[factor]
        self.arms = sorted(arm_column.used_labels, key=get_id_sort_key)
        index_by_arm = {arm: index for index, arm in enumerate(self.arms)}
        arm_indices = np.array([index_by_arm.get(label, -1) for label in arm_column.labels], dtype=np.int64)
        design = ExperimentalDesign.from_observations(self._observations, arm_indices[arm_column.codes])
        self.estimator = Estimator(design)

    def list_pairs(self, planned_pairs: Sequence[ArmPair] = ()) -> list[ArmPair]:
        """List each pair once. A planned pair keeps its order, which sets the sign of a - b."""
        pairs = [*combinations(self.arms, 2), *reversed(planned_pairs)]
        return list({frozenset(pair): pair for pair in pairs}.values())

    def compute_contrast(self, table: str, pair: ArmPair, margin: float | None) -> Contrast:
        arm_a, arm_b = pair
        rng = create_rng(self._seed, self.outcome.measure, arm_a, arm_b)
        difference = self.estimator.estimate_difference(
            self.arms.index(arm_a), self.arms.index(arm_b), rng, margin
        )
        rows = self._observations.factors[self.factor].build_mask(arm_a, arm_b)
        add_data_caveats(difference.estimate, self._observations.select_rows(rows))
        return build_contrast(table, self.outcome, self.factor, pair, difference)

    def run_omnibus_test(self) -> OmnibusTest | None:
        result: FTest | None = self.estimator.run_omnibus_test() if len(self.arms) > 2 else None
        if result is None:
            return None
        outcome = self.outcome
        return OmnibusTest(outcome.name, outcome.k, outcome.measure, self.factor, self.arms, *result)


def build_contrast(
    table: str, outcome: Outcome, factor: str, pair: ArmPair, difference: ArmDifference
) -> Contrast:
    def get_interval(arm: ArmSummary) -> tuple[float, float] | None:
        return None if arm.low is None or arm.high is None else (arm.low, arm.high)

    return Contrast(
        table=table,
        name=outcome.name,
        k=outcome.k,
        measure=outcome.measure,
        unit=outcome.unit,
        factor=factor,
        group_a=pair[0],
        group_b=pair[1],
        participants_a=difference.arm_a.participants,
        participants_b=difference.arm_b.participants,
        mean_a=difference.arm_a.mean,
        mean_b=difference.arm_b.mean,
        interval_a=get_interval(difference.arm_a),
        interval_b=get_interval(difference.arm_b),
        by_participant=difference.estimate,
        sign_counts=difference.sign_counts,
        left_out=difference.left_out_count,
    )


def remove_test(contrast: Contrast, reason: str) -> Contrast:
    """Return `contrast` with its means, but without a difference or a test."""
    estimate = Estimate(participants=contrast.by_participant.participants, untested_reason=reason)
    return replace(contrast, by_participant=estimate, sign_counts=None, interval_a=None, interval_b=None)


def add_data_caveats(estimate: Estimate, observations: Observations) -> None:
    """Record the pooled versions, partial lists and censored times that `estimate` rests on."""
    factors = observations.factors
    if len(factors["settings"].used_labels) > 1:
        estimate.pooled_versions = tuple(sorted(factors["version"].used_labels, key=get_id_sort_key))
    estimate.partial_searches = count_levels(factors["task"].codes[observations.is_partial])
    estimate.censored = int(observations.is_censored.sum())


def estimate_mean(
    observations: Observations, rng: np.random.Generator, margin: float | None = None
) -> Estimate:
    estimate = Estimator(ExperimentalDesign.from_observations(observations)).estimate_mean(rng, margin)
    add_data_caveats(estimate, observations)
    return estimate
