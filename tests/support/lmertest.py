"""Generated mixed model designs, and their fits by R's lmerTest."""

import json
import shutil
import subprocess
import tempfile
from typing import NamedTuple

import numpy as np
import pytest

_MISSING_PACKAGE_STATUS = 77
_SCRIPT = (
    f"""
if (!suppressMessages(require(lmerTest))) quit(status = {_MISSING_PACKAGE_STATUS})
"""
    + r"""
input <- file("stdin", "r")
read_numbers <- function() scan(text = readLines(input, 1), quiet = TRUE)
tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10, maxfun = 1e5), calc.derivs = FALSE)
while (length(header <- read_numbers())) {
  data <- data.frame(y = read_numbers())
  data$X <- matrix(read_numbers(), nrow(data), byrow = TRUE)
  names <- paste0("f", seq_len(header[1]))
  for (name in names) data[[name]] <- factor(read_numbers())
  weights <- matrix(read_numbers(), ncol = ncol(data$X), byrow = TRUE)
  formula <- reformulate(c("0", "X", sprintf("(1|%s)", names)), "y")
  control <- if (header[2]) tight else lmerControl()
  start <- proc.time()
  fit <- lmer(formula, data, control = control)
  table <- coef(summary(fit))
  seconds <- sum((proc.time() - start)[1:2])
  f_test <- unlist(contestMD(fit, weights)[c("F value", "NumDF", "DenDF", "Pr(>F)")])
  variances <- c(unlist(VarCorr(fit)[names]), sigma(fit)^2)
  parts <- list(t(table[, c(1, 2, 3, 5), drop = FALSE]), f_test, variances, seconds)
  cat("[[", paste(sapply(parts, paste, collapse = ","), collapse = "],["), "]]\n")
}
"""
)


class Dataset(NamedTuple):
    values: np.ndarray
    design: np.ndarray
    factors: list
    hypotheses: np.ndarray


class LmerFit(NamedTuple):
    t_tests: np.ndarray  # (coefficient_count, 4): estimate, standard error, degrees of freedom, p
    f_test: list
    variances: list  # The residual variance is last.
    seconds: float  # CPU time of lmer and summary


def generate_dataset(
    seed,
    topic_count=12,
    participant_count=24,
    task_count=6,
    *,
    arm_count=2,
    is_between=False,
    deviations=(0.8, 0.5, 0.7, 0.5),
    missing_rate=0.0,
    covariate_count=0,
    is_binary=False,
    has_typed_queries=False,
):
    """`deviations` are those of topic, topic:arm, participant and participant:arm. None omits the term."""
    rng = np.random.default_rng(seed)
    participants, positions = np.divmod(np.arange(participant_count * task_count), task_count)
    if has_typed_queries:
        popularity = 1 / np.arange(10, topic_count + 10) ** 0.8
        topics = rng.choice(topic_count, len(participants), p=popularity / popularity.sum())
    else:
        topics = rng.random((participant_count, topic_count)).argsort(axis=1)[:, :task_count].ravel()
    arms = (participants if is_between else participants + positions) % arm_count
    is_kept = rng.random(len(arms)) >= missing_rate
    keys = [topics, topics * arm_count + arms, participants, participants * arm_count + arms]
    covariates = rng.normal(size=(len(arms), covariate_count)) + positions[:, None]
    design = np.column_stack([np.ones(len(arms)), np.eye(arm_count)[arms, 1:], covariates])[is_kept]
    values = design @ np.full(design.shape[1], 0.1) + rng.normal(size=len(design))
    factors = []
    for key, deviation in zip(keys, deviations, strict=True):
        if deviation is not None:
            levels, factor = np.unique(key[is_kept], return_inverse=True)
            values += rng.normal(0, deviation, len(levels))[factor]
            factors.append(factor)
    hypotheses = np.eye(design.shape[1])[min(1, design.shape[1] - 1) :]
    return Dataset((values > 0).astype(float) if is_binary else values, design, factors, hypotheses)


def fit_with_lmertest(datasets, *, has_tight_tolerance):
    """Fit all `datasets` in one R process. Skip the calling test if R or lmerTest is missing."""
    if shutil.which("Rscript") is None:
        pytest.skip("Rscript is not on the PATH")
    lines = []
    for values, design, factors, hypotheses in datasets:
        header = np.array([len(factors), int(has_tight_tolerance)])
        arrays = [header, values, design, *factors, hypotheses]
        lines += [" ".join(map(repr, array.ravel().tolist())) + "\n" for array in arrays]
    with tempfile.NamedTemporaryFile("w", suffix=".R") as script:
        script.write(_SCRIPT)
        script.flush()
        process = subprocess.run(
            ["Rscript", script.name], input="".join(lines), capture_output=True, text=True, check=False
        )
    if process.returncode == _MISSING_PACKAGE_STATUS:
        pytest.skip("The R package lmerTest is not installed")
    assert process.returncode == 0, process.stderr
    rows = [json.loads(line) for line in process.stdout.splitlines()]
    return [
        LmerFit(np.reshape(t_tests, (-1, 4)), f_test, variances, seconds)
        for t_tests, f_test, variances, [seconds] in rows
    ]
