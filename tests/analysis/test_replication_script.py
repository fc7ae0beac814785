"""reproduce.R against the estimator, on generated designs that cover each of its paths."""

import shutil
from importlib.resources import files

import numpy as np
import pytest

from analysis.inference.contrasts import ArmComparison, Outcome, estimate_mean
from analysis.inference.observations import ObservationContext, Observations
from analysis.reports.observation_rows import OBSERVATION_COLUMNS, iter_outcome_rows
from analysis.reports.replication.expected_results import (
    EXPECTED_RESULT_COLUMNS,
    ExpectedResult,
    RowSelection,
)
from analysis.reports.replication.files import write_table
from analysis.stats.significance import apply_holm_correction, create_rng
from tests.support.replication import run_script

pytestmark = pytest.mark.slow

# R code, R's missing value and a spreadsheet formula.
ARMS = ['"); quit(status = 3) # é\n`', "NA", "=1+1"]
MARGIN = 0.6
# The options of `generate_observations`, and the expected formula or test.
DESIGNS = {
    "mean": ({}, "value ~ 1 + position + (1|topic) + (1|participant)"),
    "mean_one_task": ({"task_count": 1}, "value ~ 1 + (1|topic)"),
    "topic_determines_value": ({"noise": 0}, "value ~ 1 + position + (1|topic) + (1|participant)"),
    "no_residual_variance": ({"arm_count": 2, "task_count": 2, "noise": 0}, ""),
    "within": (
        {"arm_count": 3, "task_count": 6, "missing_rate": 0.15, "version_count": 3},
        "value ~ arm + position + version + (1|topic) + (1|topic:arm) + (1|participant) + "
        "(1|participant:arm)",
    ),
    "between": (
        {"arm_count": 2, "is_between": True},
        "value ~ arm + position + (1|topic) + (1|topic:arm) + (1|participant)",
    ),
    "version_confounded_with_arm": (
        {"arm_count": 2, "is_between": True, "task_count": 1, "version_count": 2, "topic_count": 5},
        "value ~ arm + (1|topic) + (1|topic:arm)",
    ),
    "welch": ({"arm_count": 2, "is_between": True, "topic_count": 0}, "welch"),
    "incidental_sharing": ({"task_count": 1, "topic_count": 150}, "sign_flip"),
    "exact_sign_flip": ({"participant_count": 15, "topic_count": 0}, "sign_flip"),
    "monte_carlo_sign_flip": ({"topic_count": 0}, "sign_flip"),
    "paired_two_topics": (
        {"arm_count": 2, "task_count": 2, "topic_count": 2, "missing_rate": 0.2},
        "sign_flip",
    ),
    "too_few_participants": ({"participant_count": 5}, ""),
    "constant": ({"scale": 0}, ""),
}


def generate_observations(
    seed,
    participant_count=24,
    task_count=3,
    topic_count=6,
    arm_count=1,
    is_between=False,
    version_count=1,
    missing_rate=0,
    noise=1,
    scale=1,
):
    rng = np.random.default_rng(seed)
    topic_effects = rng.normal(size=topic_count or 1)
    contexts = []
    values = []
    for participant in range(participant_count):
        participant_effect = rng.normal()
        topics = rng.permutation(topic_count or 1)
        for position in range(task_count):
            arm = (participant if is_between else participant + position) % arm_count
            topic = topics[position % len(topics)]
            context = ObservationContext(
                str(participant),
                str(participant),
                settings=str(participant % 2 if version_count == 2 else participant // 5 % version_count),
                task=f"{participant} {position}",
                # As numbers, these labels would be equal.
                topic="0" * topic + "1" if topic_count else "",
                interface=ARMS[arm],
                position=position + 1,
            )
            if rng.random() >= missing_rate:
                contexts.append(context)
                random_part = participant_effect + rng.normal() + 0.5 * arm
                values.append(scale * (topic_effects[topic] * bool(topic_count) + noise * random_part) + 0.2)
    return Observations.from_contexts(contexts, values)


def estimate_design(name, seed):
    options, _ = DESIGNS[name]
    observations = generate_observations(seed, **options)
    outcome = Outcome("task", f"{name}{seed}", "answer")
    if "arm_count" in options:
        pair = (ARMS[1], ARMS[0]) if options["arm_count"] == 2 else (ARMS[0], ARMS[2])
        comparison = ArmComparison(outcome, observations, "interface", seed)
        estimate = comparison.compute_contrast("", pair, MARGIN).by_participant
        selection = RowSelection(name, outcome.measure, factor="interface", arm_a=pair[0], arm_b=pair[1])
    else:
        estimate = estimate_mean(observations, create_rng(seed), MARGIN)
        selection = RowSelection(name, outcome.measure)
    return ExpectedResult("result", "primary", selection, estimate), list(
        iter_outcome_rows(outcome, observations, "")
    )


def write_package(directory, designs):
    results = [result for result, _ in designs]
    rows = [row for _, design_rows in designs for row in design_rows]
    result_rows = [result.to_row(number) for number, result in enumerate(results, 1)]
    write_table(directory / "observations.csv", OBSERVATION_COLUMNS, rows, "")
    write_table(directory / "expected_results.csv", EXPECTED_RESULT_COLUMNS, result_rows, "")
    shutil.copy(files("templates") / "replication" / "reproduce.R", directory)
    return directory


def estimate_family(*names):
    designs = [estimate_design(name, 1) for name in names]
    apply_holm_correction(result.estimate for result, _ in designs)
    return designs


def test_every_path_is_reproduced(tmp_path):
    designs = estimate_family(*DESIGNS)

    process = run_script(write_package(tmp_path, designs))

    models = [result.estimate.formula or result.estimate.test for result, _ in designs]
    assert models == [model for _, model in DESIGNS.values()]
    assert process.returncode == 0, process.stdout + process.stderr
    assert f"Results reproduced: {len(DESIGNS) - 1}." in process.stdout
    assert "NOT CHECKED: 1." in process.stdout


def test_each_wrong_value_is_reported(tmp_path):
    designs = estimate_family("between", "welch", "monte_carlo_sign_flip", "exact_sign_flip")
    mixed, welch, monte_carlo, exact = (result.estimate for result, _ in designs)
    mixed.standard_error *= 1.003
    mixed.degrees_of_freedom *= 1.02
    mixed.formula += " + (1|participant:arm)"
    welch.difference += 1e-6
    welch.low = None
    welch.equivalence_p += 1e-6
    monte_carlo.p += 0.04
    exact.holm_p -= 0.1

    process = run_script(write_package(tmp_path, designs))

    mismatches = [line.split()[0] for line in process.stdout.splitlines() if line.endswith("MISMATCH")]
    assert process.returncode == 1
    assert mismatches == [
        *("formula", "standard_error", "degrees_of_freedom"),
        *("difference", "low", "equivalence_p"),
        "p",
        "holm_p",
    ]
