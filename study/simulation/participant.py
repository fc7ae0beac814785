"""The traits and state of one simulated participant."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from analysis import Behaviour
from clusterstudy.common.arrays import BoolArray, FloatArray
from study.models import Search
from study.simulation.browse_policy import BrowsePolicy
from study.simulation.information_needs import InformationNeed, InformationNeedPool
from study.steps.base import Step, Visit
from study.steps.browse import BrowseStep

_LOG_DURATION_FACTOR_SD = 0.3  # The assumed between-participant variation in speed.
# The unit of an effect on skill. It is the default spread, so that an effect also works with a spread of 0.
_SKILL_SD = Behaviour().spread
_MAX_TOPIC_ID_LENGTH = 60  # The length of the column `Search.topic`.


class SimulatedRelevance(NamedTuple):
    """The results of one search. Each field has one element per result, in rank order."""

    document_ids: list[str]
    judging_positions: list[int]
    true_relevance: BoolArray
    judged_relevance: BoolArray


class Person:
    """A simulated participant. All of their random draws come from the generator `random`."""

    def __init__(
        self,
        behaviour: Behaviour,
        need_pool: InformationNeedPool,
        rng: np.random.Generator,
        effects_by_step: Mapping[str, float],
    ) -> None:
        self._effects_by_step = effects_by_step
        self.behaviour = behaviour
        self.need_pool = need_pool
        self.random = rng
        self.skill = behaviour.skill + behaviour.sample_skill_offsets(1, rng)
        self.completed_session_count = int(behaviour.sample_completed_session_counts(1, rng)[0])
        self.duration_factor = rng.lognormal(0, _LOG_DURATION_FACTOR_SD)
        self.attitude = rng.standard_normal()
        """The latent factor that makes this participant's ratings correlate."""
        self.attempted_needs: dict[tuple[int, str], list[InformationNeed]] = {}
        """Keyed by session round and step id."""
        self.browse_policies: dict[int, BrowsePolicy] = {}
        """Keyed by the primary key of the task."""
        self._relevance_by_search_pk: dict[int, SimulatedRelevance] = {}

    def get_effect(self, step: Step) -> float:
        """Return the planted effect size in `step`, in standard deviations."""
        return self._effects_by_step[step.id]

    def get_skill(self, step: Step) -> FloatArray:
        """Return the skill in `step`, with shape (1,)."""
        return self.skill + _SKILL_SD * self.get_effect(step)

    def get_duration_factor(self, step: Step) -> float:
        """Return the multiplier of median durations in `step`. An effect changes it only in browse steps."""
        effect = self.get_effect(step) if isinstance(step, BrowseStep) else 0
        return self.duration_factor * math.exp(-_LOG_DURATION_FACTOR_SD * effect)

    def get_relevance(self, visit: Visit) -> SimulatedRelevance:
        """Return the relevance of the current results. It is simulated once per search."""
        search_pk = visit.search.pk
        if search_pk not in self._relevance_by_search_pk:
            self._relevance_by_search_pk[search_pk] = self._simulate_relevance(visit)
        return self._relevance_by_search_pk[search_pk]

    def _simulate_relevance(self, visit: Visit) -> SimulatedRelevance:
        search = visit.search
        need = self.attempted_needs[visit.session.round, search.step][-1]
        if need.topic_id:
            # Link the search to the qrels of the topic that its query came from.
            search.topic = need.topic_id[:_MAX_TOPIC_ID_LENGTH]
            search.judged_as = need.topic_id
            Search.objects.filter(pk=search.pk).update(topic=search.topic, judged_as=search.judged_as)
        true_relevance = self.need_pool.get_true_relevance(
            visit.study_document.collection, search, self.random
        )
        rows = list(search.results.order_by("rank").values_list("document__identifier", "position"))
        return SimulatedRelevance(
            document_ids=[document_id for document_id, _ in rows],
            judging_positions=[position for _, position in rows],
            true_relevance=true_relevance,
            judged_relevance=self.behaviour.simulate_judgements(true_relevance, self.random),
        )
