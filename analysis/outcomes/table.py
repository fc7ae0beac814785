"""The table of observations: every ranking measure, task measure, numeric answer and gain of a sample."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from analysis.comparisons.measures import MEASURES
from analysis.comparisons.paired_values import ComparisonKey, PairedValues
from analysis.comparisons.permutations import PARTICIPANT_ORDER
from analysis.inference.contrasts import Outcome
from analysis.inference.observations import Factor, Observations
from analysis.interactions.task_metrics import CENSORED_MEASURES, InteractionAnalysis
from analysis.measure_names import UNIT_BY_TASK_MEASURE
from analysis.outcomes.contexts import ContextIndex


def collect_ranking_observations(
    searches: Observations, paired_values: Mapping[ComparisonKey, PairedValues]
) -> dict[Outcome, Observations]:
    """Stack the participants' rankings over representations. `searches` has one row per analysed search."""
    pairs_by_outcome: dict[Outcome, dict[str, PairedValues]] = defaultdict(dict)
    for key, pairs in paired_values.items():
        if key.ordering.order == PARTICIPANT_ORDER and len(pairs.search_indices):
            outcome = Outcome("ranking", key.name, MEASURES[key.name].unit, key.k)
            pairs_by_outcome[outcome][key.ordering.label] = pairs
    observations = {}
    for outcome, pairs_by_label in pairs_by_outcome.items():
        all_pairs = pairs_by_label.values()
        representations = np.repeat(np.arange(len(all_pairs)), [len(pairs.a) for pairs in all_pairs])
        rows = searches.select_rows(np.concatenate([pairs.search_indices for pairs in all_pairs]))
        observations[outcome] = replace(
            rows.replace_factor("representation", Factor(representations, list(pairs_by_label))),
            values=np.concatenate([pairs.differences for pairs in all_pairs]),
            chance_values=np.concatenate([pairs.chance_differences for pairs in all_pairs]),
        )
    return observations


def collect_task_observations(
    interactions: InteractionAnalysis, contexts: ContextIndex
) -> dict[Outcome, Observations]:
    task_outcomes = interactions.outcomes
    tasks = Observations.from_contexts(
        [contexts.get_task_context(outcome.task) for outcome in task_outcomes], np.zeros(len(task_outcomes))
    )
    tasks = replace(tasks, censoring_times=np.array([outcome.censoring_seconds for outcome in task_outcomes]))
    has_no_find = np.array([not outcome.find_times for outcome in task_outcomes], dtype=bool)
    observations = {}
    for measure, unit in UNIT_BY_TASK_MEASURE.items():
        values = np.array([outcome.measures.get(measure, np.nan) for outcome in task_outcomes])
        is_defined = ~np.isnan(values)
        if is_defined.any():
            rows = replace(tasks, values=values, is_censored=has_no_find & (measure in CENSORED_MEASURES))
            observations[Outcome("task", measure, unit)] = rows.select_rows(is_defined)
    return observations
