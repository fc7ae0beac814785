"""Side a against side b of each search: the estimate, its chance level, and Kural's (1999) tests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from analysis.comparisons.paired_values import ComparisonKey, PairedValues
from analysis.inference.contrasts import add_data_caveats
from analysis.inference.design import ExperimentalDesign
from analysis.inference.estimator import Estimator
from analysis.inference.observations import Observations
from analysis.stats.significance import (
    Estimate,
    SignCounts,
    compute_wilcoxon_p_value,
    create_rng,
    run_permutation_test,
)
from clusterstudy.common.arrays import FloatArray


@dataclass(frozen=True)
class Comparison:
    """Side a against side b over `n` searches. The field names are keys of the JSON report.

    A win is a search in which a > b. If `n` is 0, the undefined statistics are None.
    """

    name: str
    order: str
    representation: str
    k: int | None
    n: int = 0
    mean_a: float | None = None
    mean_b: float | None = None
    difference: float | None = None
    wins: int = 0
    ties: int = 0
    losses: int = 0
    wilcoxon_p: float | None = 1.0
    """With `sign_p`, None if searches share a participant or a topic, unless the tests are requested."""
    sign_p: float | None = 1.0
    chance_difference: float | None = None
    chance_p: float | None = None
    by_participant: Estimate = field(default_factory=Estimate)


def build_comparison(
    key: ComparisonKey,
    pairs: PairedValues,
    null_distributions: Sequence[FloatArray],
    searches: Observations,
    margin: float | None,
    seed: int,
    *,
    thesis_tests: bool = False,
) -> Comparison:
    """Test one comparison. `searches` has one row per analysed search, which `pairs` indexes."""
    labels = (key.name, key.ordering.order, " against ".join(key.ordering.representations), key.k)
    pair_count = len(pairs.search_indices)
    if not pair_count:
        return Comparison(*labels)
    differences = pairs.differences
    observations = replace(
        searches.select_rows(pairs.search_indices), values=differences, chance_values=pairs.chance_differences
    )
    design = ExperimentalDesign.from_observations(observations)
    rng = create_rng(seed, *labels)
    estimate = Estimator(design).estimate_mean(rng, margin)
    add_data_caveats(estimate, observations)

    # Participants who see the same clusters make the same choices, which are not independent permutations.
    chance_p = estimate.chance_p
    if not design.has_shared_topics:
        participants = observations.factors["participant"].codes
        chance_p = run_permutation_test(differences, null_distributions, participants, rng)
        if estimate.p is not None:
            estimate.chance_p = chance_p

    signs = SignCounts.from_differences(differences)
    has_search_level_tests = thesis_tests or design.has_independent_rows
    return Comparison(
        *labels,
        n=pair_count,
        mean_a=math.fsum(pairs.a) / pair_count,
        mean_b=math.fsum(pairs.b) / pair_count,
        difference=math.fsum(differences) / pair_count,
        wins=signs.wins,
        ties=signs.ties,
        losses=signs.losses,
        wilcoxon_p=compute_wilcoxon_p_value(differences) if has_search_level_tests else None,
        sign_p=signs.p_value if has_search_level_tests else None,
        chance_difference=math.fsum(pairs.chance_differences) / pair_count,
        chance_p=chance_p,
        by_participant=estimate,
    )
