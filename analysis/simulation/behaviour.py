"""The behaviour model of simulated participants, shared by `simulate` and the power analysis."""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from clusterstudy.common.arrays import FLOAT_TOLERANCE, BoolArray, FloatArray, IntArray


class Behaviour(BaseModel):
    """Parameters of the simulated participants.

    Parameters
    ----------
    skill : float in [-1, 1]
        The mean correlation between a cluster's true precision and its perceived quality.
    spread : float in [0, 1]
        The standard deviation of `skill` between participants.
    noise : float in [0, 0.5]
        The probability that a relevance judgement is inverted.
    dropout : float in [0, 0.9]
        The probability that a session is abandoned.
    sessions : int in [1, 100]
        The number of sessions planned for each participant.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    skill: float = Field(
        0.5,
        ge=-1,
        le=1,
        description="the correlation between a cluster's precision and its perceived quality",
    )
    spread: float = Field(0.2, ge=0, le=1, description="the standard deviation of skill between participants")
    noise: float = Field(0.05, ge=0, le=0.5, description="the probability that a judgement is inverted")
    dropout: float = Field(0.1, ge=0, le=0.9, description="the probability that a session is abandoned")
    sessions: int = Field(1, ge=1, le=100, description="the number of sessions planned for each participant")

    def sample_skill_offsets(self, participant_count: int, rng: np.random.Generator) -> FloatArray:
        """Sample each participant's deviation from the mean skill: a random effect across their sessions."""
        return self.spread * rng.standard_normal(participant_count)

    def sample_completed_session_counts(self, participant_count: int, rng: np.random.Generator) -> IntArray:
        """Sample attrition. A participant who abandons a session does not start another."""
        is_completed = rng.random((participant_count, self.sessions)) >= self.dropout
        completed_counts: IntArray = is_completed.cumprod(axis=1).sum(axis=1)
        return completed_counts

    def simulate_judgements(self, relevant: BoolArray, rng: np.random.Generator) -> BoolArray:
        is_inverted = rng.random(relevant.shape) < self.noise
        return relevant ^ is_inverted


def rank_clusters(precisions: FloatArray, skills: FloatArray, rng: np.random.Generator) -> IntArray:
    """Rank each search's clusters by perceived quality: standardised precision plus Gaussian noise.

    Parameters
    ----------
    precisions : ndarray of shape (search_count, cluster_count)
        The true precisions, without judgement noise.
    skills : ndarray of shape (search_count,)
        The correlation between precision and perceived quality. It is clipped to [-1, 1].
    rng : numpy.random.Generator

    Returns
    -------
    ndarray of shape (search_count, cluster_count)
        Ranks from 1, without ties.
    """
    centred = precisions - precisions.mean(axis=1, keepdims=True)
    standardised = centred / np.maximum(centred.std(axis=1, keepdims=True), FLOAT_TOLERANCE**0.5)
    correlations = np.clip(skills, -1, 1)[:, None]
    # The tolerance makes even perfect skill break ties at random, and not by display order.
    noise = np.sqrt(1 - correlations**2 + FLOAT_TOLERANCE) * rng.standard_normal(precisions.shape)
    perceived_quality = correlations * standardised + noise
    ranks: IntArray = (-perceived_quality).argsort(axis=1).argsort(axis=1) + 1
    return ranks
