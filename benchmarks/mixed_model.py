"""CPU time of a mixed model fit with its t tests, beside lmer and summary in R on the same data."""

import statistics
import time

import numpy as np

from analysis.stats.mixed_model import fit_mixed_model
from tests.support.lmertest import Dataset, fit_with_lmertest, generate_dataset

REPEAT_COUNT = 5


def time_fit(dataset: Dataset) -> float:
    """Return the CPU seconds that a fit and the t tests of all its coefficients take."""
    start = time.process_time()
    fit = fit_mixed_model(dataset.values, dataset.design, dataset.factors)
    assert fit is not None
    for weights in np.eye(len(fit.coefficients)):
        fit.compute_t_test(weights)
    return time.process_time() - start


def main() -> None:
    """Print one row for each design."""
    crossed = (0.8, None, 0.7, None)
    datasets = {
        "6 topics, 24 participants, rankings": generate_dataset(0, 6, 24, 3, arm_count=1, deviations=crossed),
        "12 topics, 48 participants, arms": generate_dataset(0, 12, 48, 6, missing_rate=0.1),
        "36 topics, 96 participants, arms": generate_dataset(0, 36, 96, 12, missing_rate=0.1),
        "12 topics, 10,000 participants, rankings": generate_dataset(
            0, 12, 10_000, 3, arm_count=1, deviations=crossed
        ),
        "12 topics, 10,000 participants, arms": generate_dataset(0, 12, 10_000, 4),
        "Typed queries, 3,000 participants": generate_dataset(
            0, 8_000, 3_000, 2, arm_count=1, deviations=crossed, has_typed_queries=True
        ),
    }
    # R's first fit loads code, so its time is discarded.
    _, *lmer_fits = fit_with_lmertest([generate_dataset(0), *datasets.values()], has_tight_tolerance=False)
    for (name, dataset), lmer_fit in zip(datasets.items(), lmer_fits, strict=True):
        seconds = statistics.median(time_fit(dataset) for _ in range(REPEAT_COUNT))
        print(
            f"{name}: {1000 * seconds:.1f} ms, lmerTest {1000 * lmer_fit.seconds:.0f} ms, "
            f"ratio {lmer_fit.seconds / seconds:.1f}"
        )


if __name__ == "__main__":
    main()
