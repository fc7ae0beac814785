"""The experimental design behind a set of observations, which selects the statistical model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from analysis.inference.observations import Observations, combine_codes, count_levels, is_same_partition
from analysis.stats.mixed_model import MixedModelFit, fit_mixed_model
from analysis.stats.significance import compute_group_means
from clusterstudy.common.arrays import FloatArray, IntArray

MIN_RANDOM_TOPICS = 3
"""With fewer topics, their variance cannot be estimated, and a finding holds only for those topics."""
MIN_TOPIC_REPEATS = 6
"""Variance within topics has sum(m - 1) degrees of freedom, where m is a topic's number of participants.

With fewer than this, a mixed model's residual variance would rest on a few pairs of observations.
"""
MAX_IGNORED_VARIANCE_INFLATION = 0.5
"""Ignoring topics inflates a mean's variance by at most sum(m (m - 1)) / sum(m): a design effect of 1.5."""


@dataclass(frozen=True)
class ExperimentalDesign:
    """One row for each task and arm. Arrays have shape (row_count,), and codes are consecutive from 0."""

    values: FloatArray
    participants: IntArray
    topics: IntArray
    arms: IntArray
    """All 0 in a test of one mean."""
    positions: IntArray
    settings: IntArray
    """Versions with the same settings have the same code."""
    chance_values: FloatArray | None = None

    @classmethod
    def from_observations(cls, observations: Observations, arms: IntArray | None = None) -> Self:
        """Average the observations of one task in one arm, such as its rankings in two representations."""
        factors = observations.factors
        if arms is None:
            arms = np.zeros(len(observations), dtype=np.int64)
        tasks = combine_codes(factors["session"].codes, factors["task"].codes)
        # A task without a topic or a query shares its topic with no other.
        topics = np.where(
            factors["topic"].build_mask(""), len(factors["topic"].labels) + tasks, factors["topic"].codes
        )
        rows = combine_codes(tasks, arms)
        _, first_indices = np.unique(rows, return_index=True)
        chance_values = observations.chance_values
        return cls(
            values=compute_group_means(observations.values, rows),
            participants=combine_codes(factors["participant"].codes[first_indices]),
            topics=combine_codes(topics[first_indices]),
            arms=arms[first_indices],
            positions=observations.positions[first_indices],
            settings=combine_codes(factors["settings"].codes[first_indices]),
            chance_values=None if chance_values is None else compute_group_means(chance_values, rows),
        )

    @cached_property
    def participant_count(self) -> int:
        return count_levels(self.participants)

    @cached_property
    def topic_count(self) -> int:
        return count_levels(self.topics)

    @cached_property
    def arm_count(self) -> int:
        return count_levels(self.arms)

    @cached_property
    def has_shared_topics(self) -> bool:
        """Whether participants share topics more than incidentally, as when two enter the same query."""
        _, first_indices = np.unique(combine_codes(self.topics, self.participants), return_index=True)
        _, participant_counts = np.unique(self.topics[first_indices], return_counts=True)
        repeat_counts = participant_counts - 1
        return bool(
            repeat_counts.sum() >= MIN_TOPIC_REPEATS
            or participant_counts @ repeat_counts > MAX_IGNORED_VARIANCE_INFLATION * participant_counts.sum()
        )

    @property
    def has_independent_rows(self) -> bool:
        return self.participant_count == self.topic_count == len(self.values)

    @cached_property
    def needs_mixed_model(self) -> bool:
        return (
            self.has_shared_topics and self.topic_count >= MIN_RANDOM_TOPICS and "topic" in self.random_terms
        )

    @cached_property
    def random_terms(self) -> dict[str, IntArray]:
        """The levels of each random intercept that the design can identify, by its name in lme4's syntax."""
        candidates = {
            "topic": self.topics,
            "topic:arm": combine_codes(self.topics, self.arms),
            "participant": self.participants,
            "participant:arm": combine_codes(self.participants, self.arms),
        }
        terms: dict[str, IntArray] = {}
        for name, levels in candidates.items():
            level_count = count_levels(levels)
            is_confounded = any(is_same_partition(levels, other) for other in (self.arms, *terms.values()))
            if 1 < level_count < len(levels) and not is_confounded:
                terms[name] = levels
        return terms

    @cached_property
    def covariates(self) -> dict[str, FloatArray]:
        """Centred fixed covariates, each of shape (row_count, column_count).

        Centring makes an arm's coefficient its mean. A covariate that is constant, or confounded with the
        arms or an earlier covariate, is omitted.
        """
        candidates = {
            "position": self.positions[:, None].astype(float),
            "version": np.eye(count_levels(self.settings))[self.settings][:, 1:],
        }
        covariates: dict[str, FloatArray] = {}
        for name, columns in candidates.items():
            centred = columns - columns.mean(axis=0)
            matrix = np.hstack([self._arm_indicators, *covariates.values(), centred])
            if centred.any() and np.linalg.matrix_rank(matrix) == matrix.shape[1]:
                covariates[name] = centred
        return covariates

    @property
    def formula(self) -> str:
        """The mixed model in lme4's syntax."""
        fixed_terms = ["arm" if self.arm_count > 1 else "1", *self.covariates]
        return "value ~ " + " + ".join([*fixed_terms, *(f"(1|{name})" for name in self.random_terms)])

    def fit_model(self, values: FloatArray) -> MixedModelFit | None:
        """Fit `formula` to `values`. The first `arm_count` coefficients are the arms' means."""
        fixed_effects = np.hstack([self._arm_indicators, *self.covariates.values()])
        return fit_mixed_model(values, fixed_effects, list(self.random_terms.values()))

    @property
    def _arm_indicators(self) -> FloatArray:
        indicators: FloatArray = np.eye(self.arm_count)[self.arms]
        return indicators
