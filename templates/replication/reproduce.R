# Recomputes each result in expected_results.csv from observations.csv, and fails if one differs.
# Usage: Rscript reproduce.R
# It needs base R and, for a mixed model, lmerTest. README.md states the tolerances.
# This file is the same for every study. Names of arms, topics and questions are only ever data.

ALPHA <- 0.05
MIN_PARTICIPANTS <- 6
MIN_RANDOM_TOPICS <- 3
MIN_TOPIC_REPEATS <- 6
MAX_IGNORED_VARIANCE_INFLATION <- 0.5
MAX_EXACT_PAIRS <- 15
ZERO_TOLERANCE <- 1e-12
TIE_TOLERANCE <- 1e-9
RESAMPLE_COUNT <- 49999
P_VALUE_NAMES <- c("p", "chance_p", "equivalence_p")
STATISTIC_NAMES <- c(
  "participants", "difference", "standard_error", "degrees_of_freedom", "low", "high", "chance_difference",
  P_VALUE_NAMES
)

# Input ----------------------------------------------------------------------------------------------------

find_package_directory <- function() {
  argument <- grep("^--file=", commandArgs(), value = TRUE)
  if (length(argument) == 0) return(".")
  # Rscript encodes a space in the path as "~+~".
  dirname(gsub("~+~", " ", sub("^--file=", "", argument[1]), fixed = TRUE))
}

read_table <- function(path, numeric_columns) {
  # Labels stay text: "NA" is a valid name, and "01" is not "1".
  table <- read.csv(
    path, colClasses = "character", na.strings = character(), encoding = "UTF-8", check.names = FALSE
  )
  names(table)[1] <- sub("^[^a-z]+", "", names(table)[1], useBytes = TRUE)  # The byte order mark.
  table[numeric_columns] <- lapply(table[numeric_columns], as.numeric)
  table
}

# Design ---------------------------------------------------------------------------------------------------

# Numbers the distinct combinations of its arguments from 1, in order of first appearance.
encode_levels <- function(...) {
  keys <- do.call(paste, lapply(list(...), function(labels) match(labels, unique(labels))))
  match(keys, unique(keys))
}

is_same_partition <- function(a, b) all(encode_levels(a) == encode_levels(b))

# Returns a vector that is named by group.
compute_group_means <- function(values, groups) vapply(split(values, groups), mean, numeric(1))

build_indicators <- function(codes) outer(codes, seq_len(max(codes)), "==") + 0

# Returns one row for each task and arm, with the mean of its observations.
build_design <- function(observations, measure, result) {
  rows <- observations[observations$measure == measure, ]
  if (result$representation != "") rows <- rows[rows$representation == result$representation, ]
  if (result$factor != "") rows <- rows[rows[[result$factor]] != "", ]
  if (nrow(rows) == 0) stop("observations.csv has no rows for the measure ", measure, call. = FALSE)
  arm_labels <- if (result$factor == "") rep("", nrow(rows)) else rows[[result$factor]]
  tasks <- encode_levels(rows$session, rows$task)
  # A task without a topic or a query shares its topic with no other.
  topics <- encode_levels(rows$topic, ifelse(rows$topic == "", tasks, 0))
  cells <- encode_levels(tasks, arm_labels)
  is_first <- !duplicated(cells)
  data.frame(
    value = unname(compute_group_means(rows$value, cells)),
    participant = encode_levels(rows$participant[is_first]),
    topic = encode_levels(topics[is_first]),
    arm = encode_levels(arm_labels[is_first]),
    arm_label = arm_labels[is_first],
    position = rows$position[is_first],
    settings = encode_levels(rows$settings[is_first])
  )
}

# Sharing is incidental, and ignored, if it is too rare to model and bounds the design effect at 1.5.
has_shared_topics <- function(design) {
  counts <- tabulate(design$topic[!duplicated(encode_levels(design$topic, design$participant))])
  sum(counts - 1) >= MIN_TOPIC_REPEATS ||
    sum(counts * (counts - 1)) > MAX_IGNORED_VARIANCE_INFLATION * sum(counts)
}

# Omits a term that has one level, a level for each row, or the levels of the arms or of an earlier term.
select_random_terms <- function(design) {
  candidates <- list(
    "topic" = design$topic,
    "topic:arm" = encode_levels(design$topic, design$arm),
    "participant" = design$participant,
    "participant:arm" = encode_levels(design$participant, design$arm)
  )
  terms <- list()
  for (name in names(candidates)) {
    codes <- candidates[[name]]
    is_confounded <- any(vapply(c(list(design$arm), terms), is_same_partition, logical(1), codes))
    if (max(codes) > 1 && max(codes) < nrow(design) && !is_confounded) terms[[name]] <- codes
  }
  names(terms)
}

# Returns centred matrices. Omits a covariate that is constant, or confounded with the terms before it.
select_covariates <- function(design) {
  candidates <- list(
    position = matrix(design$position),
    version = build_indicators(design$settings)[, -1, drop = FALSE]
  )
  covariates <- list()
  for (name in names(candidates)) {
    centred <- sweep(candidates[[name]], 2, colMeans(candidates[[name]]))
    columns <- do.call(cbind, c(list(build_indicators(design$arm)), covariates, list(centred)))
    if (any(centred != 0) && qr(columns)$rank == ncol(columns)) covariates[[name]] <- centred
  }
  covariates
}

needs_mixed_model <- function(design) {
  has_shared_topics(design) && max(design$topic) >= MIN_RANDOM_TOPICS &&
    "topic" %in% select_random_terms(design)
}

# Tests ----------------------------------------------------------------------------------------------------

run_t_tests <- function(difference, standard_error, degrees_of_freedom, margin) {
  half_width <- qt(1 - ALPHA / 2, degrees_of_freedom) * standard_error
  list(
    difference = difference,
    standard_error = standard_error,
    degrees_of_freedom = degrees_of_freedom,
    low = difference - half_width,
    high = difference + half_width,
    p = 2 * pt(-abs(difference) / standard_error, degrees_of_freedom),
    # The larger p-value of the two one-sided tests is that of the nearer bound.
    equivalence_p = pt((abs(difference) - margin) / standard_error, degrees_of_freedom)
  )
}

# `resample_count` is the number of resamples that clusterstudy drew, or 0 if the test is exact.
run_sign_flip_test <- function(differences) {
  differences <- differences[abs(differences) > ZERO_TOLERANCE]
  threshold <- abs(sum(differences)) - TIE_TOLERANCE
  if (length(differences) <= MAX_EXACT_PAIRS) {
    null_sums <- 0
    for (difference in differences) null_sums <- c(null_sums + difference, null_sums - difference)
    return(list(p = mean(abs(null_sums) >= threshold), resample_count = 0))
  }
  null_sums <- numeric(RESAMPLE_COUNT)
  for (difference in differences) null_sums <- null_sums + difference * sign(runif(RESAMPLE_COUNT) - 0.5)
  list(
    p = (1 + sum(abs(null_sums) >= threshold)) / (1 + RESAMPLE_COUNT),
    resample_count = max(1999, min(9999, 1e7 %/% length(differences)))
  )
}

run_paired_test <- function(differences, margin) {
  count <- length(differences)
  estimate <- list(difference = mean(differences))
  if (count < MIN_PARTICIPANTS) return(estimate)
  if (sd(differences) > ZERO_TOLERANCE) {
    estimate <- run_t_tests(mean(differences), sd(differences) / sqrt(count), count - 1, margin)
  }
  modifyList(estimate, c(list(test = "sign_flip"), run_sign_flip_test(differences)))
}

run_welch_test <- function(a, b, margin) {
  difference <- mean(a) - mean(b)
  sizes <- c(length(a), length(b))
  if (min(sizes) < MIN_PARTICIPANTS || max(sd(a), sd(b)) <= ZERO_TOLERANCE) {
    return(list(difference = difference))
  }
  variances <- c(var(a), var(b)) / sizes
  degrees_of_freedom <- sum(variances)^2 / sum(variances^2 / (sizes - 1))
  c(list(test = "welch"), run_t_tests(difference, sqrt(sum(variances)), degrees_of_freedom, margin))
}

# Returns NULL if the residual variance is 0, where lmer's estimates are not reliable.
fit_mixed_model <- function(formula, data) {
  control <- lme4::lmerControl(
    optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10, maxfun = 1e5), calc.derivs = FALSE,
    check.conv.singular = "ignore"
  )
  fit <- tryCatch(lmerTest::lmer(formula, data, control = control), error = identity)
  if (!inherits(fit, "error")) return(if (sigma(fit) > 1e-3 * sd(data$value)) fit)
  # lmer may also fail on such data. Any other error is real.
  fixed_formula <- reformulate(gsub("^1 [|] ", "", attr(terms(formula), "term.labels")), "value")
  if (sd(residuals(lm(fixed_formula, data))) > 1e-3 * sd(data$value)) stop(fit)
  NULL
}

# If every participant has the same value on a topic, the mixed model's limit is a t test of the topics.
is_determined_by_topic <- function(design, covariates) {
  centre_within_topics <- function(column) column - ave(column, design$topic)
  if (max(design$arm) > 1 || any(abs(centre_within_topics(design$value)) > ZERO_TOLERANCE)) return(FALSE)
  if (length(covariates) == 0) return(TRUE)
  # Variation within topics then fixes each covariate's coefficient at 0.
  columns <- apply(do.call(cbind, covariates), 2, centre_within_topics)
  qr(round(columns, 9))$rank == ncol(columns)
}

# Tests the sum of the arms' means, weighted by `arm_weights`.
run_mixed_model_test <- function(design, arm_weights, margin) {
  if (!requireNamespace("lmerTest", quietly = TRUE)) {
    stop('A mixed model needs lmerTest. Run install.packages("lmerTest").', call. = FALSE)
  }
  covariates <- select_covariates(design)
  fixed_effects <- do.call(cbind, c(list(build_indicators(design$arm)), covariates))
  residuals <- qr.resid(qr(fixed_effects), design$value)
  if (sqrt(mean(residuals^2)) <= ZERO_TOLERANCE * max(1, abs(design$value))) {
    return(list(difference = sum(arm_weights * compute_group_means(design$value, design$arm))))
  }
  data <- data.frame(value = design$value, lapply(design[c("participant", "topic", "arm")], factor))
  for (name in names(covariates)) data[[name]] <- covariates[[name]]
  has_arms <- length(arm_weights) > 1
  terms <- c(if (has_arms) "arm" else "1", names(covariates), sprintf("(1|%s)", select_random_terms(design)))
  model <- list(test = "mixed_model", formula = paste("value ~", paste(terms, collapse = " + ")))
  if (is_determined_by_topic(design, covariates)) {
    means <- compute_group_means(design$value, design$topic)
    return(c(model, run_t_tests(mean(means), sd(means) / sqrt(length(means)), length(means) - 1, margin)))
  }
  # Without an intercept, and with centred covariates, each arm's coefficient is its mean.
  fit <- fit_mixed_model(reformulate(c(if (has_arms) "0", terms), "value"), data)
  if (is.null(fit)) return(c(model, is_degenerate = TRUE))
  weights <- c(arm_weights, numeric(ncol(fixed_effects) - length(arm_weights)))
  test <- lmerTest::contest1D(fit, weights, ddf = "Satterthwaite")
  c(model, run_t_tests(test[["Estimate"]], test[["Std. Error"]], test[["df"]], margin))
}

estimate_mean <- function(design, margin) {
  means <- compute_group_means(design$value, design$participant)
  is_modelled <- needs_mixed_model(design) && length(means) >= MIN_PARTICIPANTS
  estimate <- if (is_modelled) run_mixed_model_test(design, 1, margin) else run_paired_test(means, margin)
  c(estimate, participants = length(means))
}

estimate_difference <- function(design, arm_a, arm_b, margin) {
  average_arm <- function(label) {
    rows <- design[design$arm_label == label, ]
    compute_group_means(rows$value, rows$participant)
  }
  a <- average_arm(arm_a)
  b <- average_arm(arm_b)
  min_size <- min(length(a), length(b))
  if (needs_mixed_model(design) && min_size >= MIN_PARTICIPANTS) {
    labels <- unique(design$arm_label)
    estimate <- run_mixed_model_test(design, (labels == arm_a) - (labels == arm_b), margin)
    return(c(estimate, participants = length(union(names(a), names(b)))))
  }
  # Only the mixed model can combine paired and unpaired participants.
  common_ids <- intersect(names(a), names(b))
  if (2 * length(common_ids) > min_size) {
    return(c(run_paired_test(a[common_ids] - b[common_ids], margin), participants = length(common_ids)))
  }
  a <- a[!names(a) %in% common_ids]
  b <- b[!names(b) %in% common_ids]
  c(run_welch_test(a, b, margin), participants = length(a) + length(b))
}

# Comparison with the expected results ---------------------------------------------------------------------

get_field <- function(estimate, name, default = NA) if (is.null(estimate[[name]])) default else estimate[[name]]

# Returns the largest accepted absolute difference from `expected`, for one statistic of `estimate`.
compute_tolerance <- function(estimate, name, expected) {
  resample_count <- get_field(estimate, "resample_count", 0)
  if (name == "p" && resample_count > 0) {
    p_values <- c(estimate[["p"]], expected)
    variance <- max(p_values * (1 - p_values), na.rm = TRUE) * (1 / resample_count + 1 / RESAMPLE_COUNT)
    return(4 * sqrt(variance) + 2 / resample_count)
  }
  if (get_field(estimate, "test", "") != "mixed_model" || name == "participants") {
    return(1e-8 * max(1, abs(expected), na.rm = TRUE))
  }
  if (name %in% c("degrees_of_freedom", P_VALUE_NAMES)) return(0.01 * max(0, expected, na.rm = TRUE) + 1e-6)
  0.001 * max(abs(expected), estimate[["standard_error"]], na.rm = TRUE)
}

# Returns the test, its formula, and a value and a tolerance for each of STATISTIC_NAMES.
reproduce_result <- function(observations, result) {
  run_test <- function(design) {
    if (result$factor == "") return(estimate_mean(design, result$margin))
    estimate_difference(design, result$arm_a, result$arm_b, result$margin)
  }
  design <- build_design(observations, result$measure, result)
  estimate <- run_test(design)
  values <- vapply(STATISTIC_NAMES, function(name) as.numeric(get_field(estimate, name)), numeric(1))
  tolerances <- vapply(STATISTIC_NAMES, function(name) compute_tolerance(estimate, name, result[[name]]), 0)
  given_names <- character()
  if (isTRUE(estimate$is_degenerate)) {
    given_names <- setdiff(STATISTIC_NAMES, "participants")
    # clusterstudy gives no test if the difference itself has no variance.
    if (result$test == "") estimate[c("test", "formula")] <- ""
  }
  if (result$chance_measure != "") {
    adjusted <- run_test(build_design(observations, result$chance_measure, result))
    values["chance_difference"] <- get_field(estimate, "difference") - get_field(adjusted, "difference")
    values["chance_p"] <- get_field(adjusted, "p")
    tolerances["chance_p"] <- compute_tolerance(adjusted, "p", result$chance_p)
    if (isTRUE(adjusted$is_degenerate)) given_names <- c(given_names, "chance_difference", "chance_p")
    if (length(given_names) == 0 && result$factor == "" && !has_shared_topics(design) && !is.na(values["p"])) {
      cat("  chance_p is a permutation test of the rankings, which observations.csv does not contain.\n")
      cat(sprintf("  For orientation, a sign-flip test against chance gives %.4g.\n", values["chance_p"]))
      given_names <- "chance_p"
    }
  }
  if ("chance_difference" %in% given_names) {
    cat("  The random effects fit the values exactly, and lmer cannot fit a residual variance of 0.\n")
  }
  values[given_names] <- unlist(result[given_names])
  tolerances[given_names] <- 0
  list(
    test = get_field(estimate, "test", ""), formula = get_field(estimate, "formula", ""),
    values = values, tolerances = tolerances, given_names = given_names
  )
}

# Prints one line, and returns `is_equal`.
print_check <- function(name, value, expected, is_equal, status = "ok") {
  if (!is_equal || !(is.na(value) || value == "")) {
    texts <- c(format(value, digits = 6), format(expected, digits = 6))
    if (!is_equal) status <- "MISMATCH"
    cat(sprintf("  %-20s %-14s expected %-14s %s\n", name, texts[1], texts[2], status))
  }
  is_equal
}

# A missing value agrees only with missing bounds.
is_within <- function(value, low, high) {
  if (is.na(value) || is.na(low)) return(is.na(value) && is.na(low))
  low <= value && value <= high
}

check_result <- function(reproduced, result) {
  checks <- logical()
  for (name in c("test", "formula")) {
    checks[name] <- print_check(name, reproduced[[name]], result[[name]], reproduced[[name]] == result[[name]])
  }
  for (name in STATISTIC_NAMES) {
    value <- reproduced$values[[name]]
    tolerance <- reproduced$tolerances[[name]]
    is_equal <- is_within(result[[name]], value - tolerance, value + tolerance)
    status <- if (name %in% reproduced$given_names) "copied, NOT RECOMPUTED" else "ok"
    checks[name] <- print_check(name, value, result[[name]], is_equal, status)
  }
  checks
}

# A test without a p-value still counts toward the size of its family.
apply_holm_correction <- function(p_values) p.adjust(pmin(pmax(p_values, 0), 1), "holm", n = length(p_values))

# The correction is monotonic in each p-value, so correcting the bounds of their tolerances bounds the result.
check_holm_correction <- function(results, reproductions, index) {
  members <- which(results$family == results$family[index])
  checks <- logical()
  for (name in P_VALUE_NAMES) {
    p_values <- results[[name]]
    tolerances <- numeric(nrow(results))
    for (member in members[results$role[members] == "result"]) {
      p_values[member] <- reproductions[[member]]$values[[name]]
      tolerances[member] <- reproductions[[member]]$tolerances[[name]]
    }
    correct <- function(shifted) apply_holm_correction(shifted[members])[members == index]
    holm_name <- paste0("holm_", name)
    expected <- results[[holm_name]][index]
    low <- correct(p_values - tolerances) - ZERO_TOLERANCE
    high <- correct(p_values + tolerances) + ZERO_TOLERANCE
    is_equal <- is_within(expected, low, high)
    checks[holm_name] <- print_check(holm_name, correct(p_values), expected, is_equal)
  }
  checks
}

print_heading <- function(result) {
  # A leading apostrophe protects a cell from being evaluated by a spreadsheet.
  cat(sprintf("\nResult %s: %s\n", result$result, encodeString(sub("^'", "", result$label))))
}

main <- function() {
  set.seed(1)
  directory <- find_package_directory()
  observations <- read_table(file.path(directory, "observations.csv"), c("position", "value"))
  results <- read_table(
    file.path(directory, "expected_results.csv"), c("margin", STATISTIC_NAMES, paste0("holm_", P_VALUE_NAMES))
  )
  watermark <- toupper(results[["data"]][1])
  if (length(watermark)) cat(watermark, "DATA: these results are not those of real participants.\n")

  indices <- which(results$role == "result")
  reproductions <- list()
  checks <- logical()
  for (index in indices) {
    print_heading(results[index, ])
    reproductions[[index]] <- reproduce_result(observations, results[index, ])
    checks <- c(checks, check_result(reproductions[[index]], results[index, ]))
  }
  for (index in which(results$role == "untested")) {
    print_heading(results[index, ])
    cat("  The report has no estimate:", encodeString(results$untested_reason[index]), "\n")
  }
  cat("\nHolm's correction\n")
  for (index in indices) {
    print_heading(results[index, ])
    checks <- c(checks, check_holm_correction(results, reproductions, index))
  }

  if (!all(checks)) stop(sum(!checks), " values differ from expected_results.csv.", call. = FALSE)
  is_copied <- vapply(reproductions[indices], function(result) "p" %in% result$given_names, logical(1))
  cat(sprintf("\nResults reproduced: %d. No value differs.\n", sum(!is_copied)))
  if (any(is_copied)) cat(sprintf("Results that lmer cannot fit, and that are NOT CHECKED: %d.\n", sum(is_copied)))
}

main()
