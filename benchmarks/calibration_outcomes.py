"""Generators of the outcomes in the calibration benchmark. Effects vary by topic and by participant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from analysis.comparisons.paired_values import ComparisonKey, PairedValues, compute_paired_values
from analysis.inference.design import ExperimentalDesign
from analysis.measure_names import TOP_VS_LIST
from analysis.simulation.behaviour import Behaviour
from analysis.simulation.search_generator import KuralSearchGenerator
from clusterstudy.common.arrays import FLOAT_TOLERANCE, FloatArray, IntArray

COMPARISON_KEY = ComparisonKey.from_representation(TOP_VS_LIST, "D", 1)

_SHARED_PERCEPTION = 0.8
"""The proportion of the error in a cluster's perceived quality that all participants share."""
_TOPIC_SKILL_SD = 0.2
_TIME_LIMIT_SECONDS = 300
_SCORE_ITEM_COUNT = 3


class Rows(NamedTuple):
    """The rows of many studies, with distinct participants and topics. Arrays have shape (row_count,)."""

    participants: IntArray
    topics: IntArray
    arms: IntArray

    @classmethod
    def from_designs(cls, designs: Sequence[ExperimentalDesign]) -> Self:
        def join_codes(code_arrays: list[IntArray]) -> IntArray:
            offsets = np.cumsum([0, *(codes.max() + 1 for codes in code_arrays[:-1])])
            return np.concatenate(
                [codes + offset for codes, offset in zip(code_arrays, offsets, strict=True)]
            )

        return cls(
            join_codes([design.participants for design in designs]),
            join_codes([design.topics for design in designs]),
            np.concatenate([design.arms for design in designs]),
        )


class Rankings(NamedTuple):
    pairs: PairedValues
    null_distributions: list[FloatArray]


@dataclass(frozen=True)
class LatentScale:
    """The standard deviations of normal effects on an outcome's latent scale."""

    topic: float
    topic_arm: float
    participant: float
    participant_arm: float
    residual: float

    def sample_values(self, rows: Rows, effect: float, rng: np.random.Generator) -> FloatArray:
        """Arm 0 exceeds arm 1 by `effect`. At 0 the arms are exchangeable, so their means are equal."""
        terms = (
            (self.topic, rows.topics),
            (self.topic_arm, 2 * rows.topics + rows.arms),
            (self.participant, rows.participants),
            (self.participant_arm, 2 * rows.participants + rows.arms),
            (self.residual, np.arange(len(rows.arms))),
        )
        random_effects = sum(rng.normal(0, sd, levels.max() + 1)[levels] for sd, levels in terms)
        values: FloatArray = effect * (0.5 - rows.arms) + random_effects
        return values


def generate_finds(rows: Rows, effect: float, rng: np.random.Generator) -> FloatArray:
    """Overdispersed Poisson counts, with a median rate of 5."""
    log_rates = LatentScale(0.4, 0.15, 0.3, 0.1, 0.2).sample_values(rows, effect, rng)
    return rng.poisson(5 * np.exp(log_rates)).astype(float)


def generate_times(rows: Rows, effect: float, rng: np.random.Generator) -> FloatArray:
    """Log-normal seconds, of which about a fifth are censored at the time limit."""
    log_times = LatentScale(0.5, 0.25, 0.35, 0.1, 0.65).sample_values(rows, effect, rng)
    return np.minimum(135 * np.exp(log_times), _TIME_LIMIT_SECONDS)


def generate_scores(rows: Rows, effect: float, rng: np.random.Generator) -> FloatArray:
    """Average three items from 1 to 7, with a ceiling effect."""
    attitudes = 5.3 + LatentScale(0.35, 0.3, 0.8, 0.2, 0.7).sample_values(rows, effect, rng)
    items = rng.normal(attitudes[:, None], 0.7, (len(attitudes), _SCORE_ITEM_COUNT))
    scores: FloatArray = items.round().clip(1, 7).mean(axis=1)
    return scores


def generate_rankings(rows: Rows, skill: float, rng: np.random.Generator) -> Rankings:
    """Everybody with one topic sees the same clusters, and most of them choose the same one as best."""
    behaviour = Behaviour()
    topic_count = rows.topics.max() + 1
    skills = skill + behaviour.sample_skill_offsets(rows.participants.max() + 1, rng)[rows.participants]
    skills += rng.normal(0, _TOPIC_SKILL_SD, topic_count)[rows.topics]
    batches = []
    for topics in KuralSearchGenerator().generate_batches(topic_count, rng):
        row_indices = np.flatnonzero(np.isin(rows.topics, topics.search_indices))
        topic_indices = np.searchsorted(topics.search_indices, rows.topics[row_indices])
        centred = topics.precisions - topics.precisions.mean(axis=1, keepdims=True)
        standardised = centred / np.maximum(centred.std(axis=1, keepdims=True), FLOAT_TOLERANCE)
        errors = np.sqrt(_SHARED_PERCEPTION) * rng.standard_normal(centred.shape)[topic_indices]
        errors += np.sqrt(1 - _SHARED_PERCEPTION) * rng.standard_normal(errors.shape)
        correlations = skills[row_indices, None].clip(-1, 1)
        perceived = correlations * standardised[topic_indices] + np.sqrt(1.0001 - correlations**2) * errors
        searches = topics[topic_indices]
        judgements = behaviour.simulate_judgements(searches.relevant, rng)
        ranks = (-perceived).argsort(axis=1).argsort(axis=1) + 1
        batches.append(
            replace(
                searches,
                search_indices=row_indices,
                relevant=judgements,
                grades=judgements.astype(float),
                rankings={"D": ranks},
            )
        )
    [(_, pairs, null_distributions)] = compute_paired_values(batches, [COMPARISON_KEY], seed=0)
    assert len(pairs.search_indices) == len(rows.topics)
    return Rankings(pairs, null_distributions)


def generate_differences(rows: Rows, skill: float, rng: np.random.Generator) -> FloatArray:
    return generate_rankings(rows, skill, rng).pairs.differences


def generate_chance_adjusted_differences(rows: Rows, skill: float, rng: np.random.Generator) -> FloatArray:
    return generate_rankings(rows, skill, rng).pairs.chance_adjusted_differences
