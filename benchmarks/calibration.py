"""False-positive rates and power of the report's tests, against lmerTest's and the predictions of `power`."""

import argparse
import csv
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import interpolate, optimize

from analysis import Behaviour, power_curve
from analysis.comparisons.paired_values import PairedValues, compute_paired_values
from analysis.comparisons.within_subjects import Comparison, build_comparison
from analysis.inference.design import ExperimentalDesign
from analysis.inference.estimator import Estimator
from analysis.inference.observations import ObservationContext, Observations
from analysis.plan import Plan
from analysis.simulation.design_power import build_design, compute_power
from analysis.simulation.layout import DesignKind, Layout
from analysis.simulation.power_options import Variances
from analysis.simulation.search_generator import KuralSearchGenerator, simulate_searches
from analysis.stats.significance import ALPHA, create_rng
from benchmarks import calibration_outcomes as outcomes
from benchmarks.calibration_outcomes import COMPARISON_KEY, Rows
from clusterstudy.common.arrays import FloatArray, IntArray

TOPIC_COUNTS = (6, 12, 36)
PARTICIPANT_COUNTS = (24, 96)
TARGET_POWER = 0.65
CHUNK_SIZE = 100
"""The number of studies that are generated together."""


class Scenario(NamedTuple):
    generate_values: Callable[[Rows, float, np.random.Generator], FloatArray]
    kind: DesignKind
    task_count: int
    """In each of a participant's arms."""
    extreme_effect: float
    """The bound of the generator's effect parameter, which for rankings is the skill."""
    block_count: int = 200_000
    """The number of fully crossed blocks from which the true mean and variances are computed."""


SCENARIOS = {
    # No skill beats the list by enough for six topics, so the alternative loses to it.
    "rankings": Scenario(outcomes.generate_differences, "one", 3, -1.2, block_count=15_000),
    "chance test": Scenario(outcomes.generate_chance_adjusted_differences, "one", 3, 1.6, block_count=15_000),
    "finds": Scenario(outcomes.generate_finds, "within", 2, 1),
    "censored times": Scenario(outcomes.generate_times, "within", 1, 1.5),
    "score": Scenario(outcomes.generate_scores, "between", 3, 2),
}


@dataclass(frozen=True)
class Population:
    """An outcome's true difference and variance components, on a grid of the effect parameter."""

    effects: FloatArray
    moments: FloatArray
    """Of shape (effect_count, 6): the difference, and the fields of `Variances`."""

    def compute_moments(self, effect: float) -> tuple[float, Variances]:
        difference, *variances = interpolate.PchipInterpolator(self.effects, self.moments)(effect)
        return float(difference), Variances(*np.maximum(variances, 0).tolist())


class StudyResult(NamedTuple):
    design: ExperimentalDesign
    p: float


def measure_population(name: str) -> Population:
    """Estimate the moments from the covariances within blocks of two participants, topics and arms."""
    scenario = SCENARIOS[name]
    arm_count = 1 if scenario.kind == "one" else 2
    shape = (scenario.block_count, 2, 2, arm_count)
    blocks, participants, topics, arms = np.indices(shape).reshape(4, -1)
    rows = Rows(2 * blocks + participants, 2 * blocks + topics, arms)
    effects = abs(scenario.extreme_effect) * (
        np.linspace(-1, 1, 13) if name == "rankings" else np.linspace(0, 1, 9)
    )
    moments = []
    for effect in effects:
        values = scenario.generate_values(rows, effect, create_rng(0, "population")).reshape(shape)
        means = values.mean(axis=(0, 1, 2))
        centred = values - means
        # Reversing an axis pairs each value with that of the other participant (1), topic (2) or arm (3).
        same_topic_arm, same_topic, same_participant_arm, same_participant = (
            np.mean(centred * np.flip(centred, axes)) for axes in (1, (1, 3), 2, (2, 3))
        )
        variances = Variances(
            topic=same_topic,
            topic_arm=same_topic_arm - same_topic,
            participant=same_participant,
            participant_arm=same_participant_arm - same_participant,
            residual=centred.var() - same_topic_arm - same_participant_arm,
        )
        moments.append([means[0] - means[1:].sum(), *variances])
    return Population(effects, np.array(moments))


def choose_effects(
    name: str, population: Population, layout: Layout, participant_count: int
) -> tuple[float, float, float]:
    """Return the effect parameters of the null hypothesis and of the alternative, and the predicted power."""

    def predict_power(effect: float) -> float:
        difference, variances = population.compute_moments(effect)
        return compute_power(layout, variances, difference, participant_count, ALPHA)

    effect = SCENARIOS[name].extreme_effect
    null_effect = 0.0
    if name == "rankings":
        # The top of the list beats a random cluster, so matching it takes some skill.
        null_effect = optimize.brentq(lambda skill: population.compute_moments(skill)[0], 0, -effect)
    if predict_power(effect) > TARGET_POWER:
        effect = optimize.brentq(
            lambda value: predict_power(value) - TARGET_POWER, null_effect, effect, xtol=1e-3
        )
    return null_effect, effect, predict_power(effect)


def build_search_rows(participants: IntArray, topics: IntArray, positions: IntArray) -> Observations:
    contexts = [
        ObservationContext(
            str(participant), str(participant), task=str(index), topic=str(topic), position=position
        )
        for index, (participant, topic, position) in enumerate(
            zip(participants.tolist(), topics.tolist(), positions.tolist(), strict=True)
        )
    ]
    return Observations.from_contexts(contexts, np.zeros(len(contexts)))


def run_studies(
    name: str, designs: Sequence[ExperimentalDesign], effect: float, rng: np.random.Generator
) -> list[StudyResult]:
    """Generate one study on each of `designs`, which have equal sizes, and test it as the report does."""
    rows = Rows.from_designs(designs)
    row_count = len(designs[0].values)
    if name == "rankings":
        pairs, null_distributions = outcomes.generate_rankings(rows, effect, rng)
        values = pairs.differences
    else:
        values = SCENARIOS[name].generate_values(rows, effect, rng)
    results = []
    for index, template in enumerate(designs):
        span = slice(index * row_count, (index + 1) * row_count)
        design = replace(template, values=values[span])
        if name == "rankings":
            columns = (getattr(pairs, field.name)[span] for field in fields(pairs)[1:])
            estimate = build_comparison(
                COMPARISON_KEY,
                PairedValues(np.arange(row_count), *columns),
                null_distributions[span],
                build_search_rows(design.participants, design.topics, design.positions),
                margin=None,
                seed=index,
            ).by_participant
        elif design.arm_count == 1:
            estimate = Estimator(design).estimate_mean(rng)
        else:
            estimate = Estimator(design).estimate_difference(0, 1, rng).estimate
        assert estimate.test == "mixed_model"
        results.append(StudyResult(design, estimate.p))
    return results


def run_lmer_test(designs: Sequence[ExperimentalDesign]) -> FloatArray:
    """Return the p-value, or NaN if the fit fails, and the CPU seconds, of shape (design_count, 2)."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "studies.csv")
        with path.open("w", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(["study", "formula", "value", "participant", "topic", "arm", "position"])
            for index, design in enumerate(designs):
                columns = (design.values, design.participants, design.topics, design.arms, design.positions)
                formula = design.formula
                writer.writerows([index, formula, *row] for row in zip(*columns, strict=True))
        script = Path(__file__).with_suffix(".R")
        output = subprocess.run(
            ["Rscript", script, path], stdout=subprocess.PIPE, text=True, check=True
        ).stdout
    return np.loadtxt(output.splitlines(), ndmin=2)


def measure_cell(
    name: str, topic_count: int, participant_count: int, population: Population, counts: argparse.Namespace
) -> str:
    """Return one row of the table of shared topics."""
    scenario = SCENARIOS[name]
    layout = Layout.from_design(scenario.kind, scenario.task_count, topic_count)
    *effects, predicted_power = choose_effects(name, population, layout, participant_count)
    rng = create_rng(0, name, topic_count, participant_count)
    results: list[list[StudyResult]] = [[], []]
    start_time = time.process_time()
    for start in range(0, counts.studies, CHUNK_SIZE):
        study_count = min(CHUNK_SIZE, counts.studies - start)
        designs = [build_design(layout, participant_count, rng).design for _ in range(study_count)]
        for effect, effect_results in zip(effects, results, strict=True):
            effect_results += run_studies(name, designs, effect, rng)
    milliseconds = 1000 * (time.process_time() - start_time) / (2 * counts.studies)
    # Shape (2, study_count): under the null hypothesis, and under the alternative.
    is_rejected = np.array([[result.p <= ALPHA for result in group] for group in results])
    false_positives, power = is_rejected.mean(axis=1)
    difference, _ = population.compute_moments(effects[1])
    cells = [name, topic_count, participant_count, f"{false_positives:.1%}", f"{difference:+.3g}"]
    cells += [f"{power:.1%}", f"{predicted_power:.1%}", f"{milliseconds:.0f}"]
    if counts.r_studies:
        r_results = run_lmer_test(
            [result.design for group in results for result in group[: counts.r_studies]]
        )
        r_p_values, r_seconds = r_results.T
        rates = zip(
            is_rejected[:, : counts.r_studies].mean(axis=1),
            (r_p_values <= ALPHA).reshape(2, -1).mean(axis=1),
            strict=True,
        )
        cells += [f"{rate:.1%} / {r_rate:.1%}" for rate, r_rate in rates]
        cells += [f"{1000 * np.median(r_seconds):.0f}", np.isnan(r_p_values).sum()]
    return format_row(cells)


def simulate_unshared_topic_study(
    generator: KuralSearchGenerator, behaviour: Behaviour, size: int, seed: int
) -> Comparison:
    batches, participants = simulate_searches(
        generator, behaviour, size, {"D": behaviour.skill}, Plan().max_relevant_percent, seed
    )
    [(_, pairs, null_distributions)] = compute_paired_values(batches, [COMPARISON_KEY], seed)
    searches = build_search_rows(participants, np.arange(len(participants)), np.zeros_like(participants))
    return build_comparison(COMPARISON_KEY, pairs, null_distributions, searches, None, seed)


def measure_unshared_topics(session_count: int, study_count: int) -> str:
    """Return one row of the table of own topics."""
    # The spread is far above the default, so that a participant's sessions are correlated.
    null_behaviour = Behaviour(skill=0, spread=0.5, dropout=0, sessions=session_count)
    # If relevance does not depend on rank, the primary and the chance test have the same null hypothesis.
    level_list = KuralSearchGenerator(log_odds_decline=0)
    behaviour = Behaviour(sessions=session_count)
    curve = power_curve(difference=0.1, behaviour=behaviour, target=TARGET_POWER)
    behaviour = behaviour.model_copy(update={"skill": curve.skill})
    rejections = []
    for seed in range(1, study_count + 1):
        null = simulate_unshared_topic_study(
            level_list, null_behaviour, PARTICIPANT_COUNTS[0], seed
        ).by_participant
        planted = simulate_unshared_topic_study(
            KuralSearchGenerator(), behaviour, curve.needed, seed
        ).by_participant
        rejections.append([p is not None and p <= ALPHA for p in (null.p, null.chance_p, planted.chance_p)])
    primary, chance, power = (f"{rate:.1%}" for rate in np.mean(rejections, axis=0))
    return format_row(
        [session_count, primary, chance, curve.needed, power, f"{curve.power(curve.needed):.1%}"]
    )


def format_row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def print_headings(headings: Sequence[str]) -> None:
    print("", format_row(headings), format_row(["---"] * len(headings)), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--studies", type=int, default=1000, help="for each cell and hypothesis (default: 1000)"
    )
    parser.add_argument("--r-studies", type=int, default=0, help="how many lmerTest also fits (default: 0)")
    parser.add_argument("--outcome", choices=[*SCENARIOS, "own topics"], action="append", help="default: all")
    counts = parser.parse_args()
    if counts.studies < 1 or not 0 <= counts.r_studies <= counts.studies:
        parser.error(f"--studies must be at least 1 and at least --r-studies, got {counts.studies}.")
    names = [name for name in SCENARIOS if name in (counts.outcome or SCENARIOS)]
    session_counts = (1, 3) if "own topics" in (counts.outcome or ["own topics"]) else ()
    # Each worker has a core to itself, so BLAS threads would only contend.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        populations = dict(zip(names, pool.map(measure_population, names), strict=True))
        unshared_topic_rows = pool.map(
            partial(measure_unshared_topics, study_count=counts.studies), session_counts
        )
        futures = [
            pool.submit(measure_cell, name, topic_count, participant_count, populations[name], counts)
            for name, topic_count, participant_count in product(names, TOPIC_COUNTS, PARTICIPANT_COUNTS)
        ]
        if session_counts:
            print_headings(
                ["Sessions", "False positives", "Of the chance test", "Participants", "Power", "Predicted"]
            )
            print(*unshared_topic_rows, sep="\n")
        headings = [
            "Outcome",
            "Topics",
            "Participants",
            "False positives",
            "Effect",
            "Power",
            "Predicted",
            "ms per study",
        ]
        if counts.r_studies:
            headings += [
                "False positives, ours / lmerTest",
                "Power, ours / lmerTest",
                "ms per lmerTest fit",
                "Failed fits",
            ]
        print_headings(headings)
        for future in futures:
            print(future.result(), flush=True)


if __name__ == "__main__":
    main()
