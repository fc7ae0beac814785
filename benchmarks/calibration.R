# Prints lmerTest's p-value and its CPU seconds for each study in a CSV file of calibration.py.
suppressPackageStartupMessages(library(lmerTest))
rows <- read.csv(commandArgs(trailingOnly = TRUE)[1])
for (study in split(rows, rows$study)) {
  for (name in c("topic", "participant", "arm")) study[[name]] <- factor(study[[name]])
  start <- proc.time()[["user.self"]]
  p <- tryCatch({
    fit <- suppressWarnings(suppressMessages(lmer(as.formula(study$formula[1]), study)))
    # The second coefficient is the difference between two arms.
    weights <- as.numeric(seq_along(fixef(fit)) == nlevels(study$arm))
    contest1D(fit, weights)[["Pr(>|t|)"]]
  }, error = function(error) NaN)
  cat(p, proc.time()[["user.self"]] - start, "\n")
}
