"""The paragraph of the methods section that names the tests that were run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis.interactions.task_metrics import CENSORED_MEASURES
from analysis.measure_names import RANDOM_CLUSTERING_COUNT
from analysis.reports.conclusions import format_margin
from analysis.reports.main_tests import iter_main_tests
from analysis.reports.rendering.base_report import SOFTWARE_VERSION
from analysis.results import AnalysisResults
from analysis.sample import Sample
from analysis.stats.significance import MIN_PARTICIPANTS, Estimate
from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.formatting import format_list

_PARTICIPANT_MEAN_TESTS = {
    "sign_flip": (
        "Differences within participants were averaged for each participant, and tested with a two-sided "
        "sign-flip test, with a t interval and the mean divided by its standard deviation as the effect size."
    ),
    "welch": (
        "Separate groups were contrasted with Welch's test on the participants' means, with Hedges's g as "
        "the effect size."
    ),
}


def describe_statistics(analysis: AnalysisResults) -> Iterator[str]:
    estimates = [test.by_participant for test in analysis.comparisons.values()]
    estimates += [contrast.by_participant for contrast in analysis.contrasts]
    tested_estimates = [estimate for estimate in estimates if estimate.p is not None]
    yield from _describe_sample(analysis)
    yield from _describe_task_measures(analysis)
    yield from _describe_mixed_models(analysis, tested_estimates)
    yield from _describe_participant_mean_tests(tested_estimates)
    yield from _describe_chance_tests(analysis)
    yield from _describe_further_tests(analysis, tested_estimates)
    if tested_estimates:
        yield _describe_plan(analysis)
        yield (
            "Holm's correction was applied to the primary tests as one family, and to the exploratory tests "
            "of each table as another. Intervals are 95% confidence intervals, and are not corrected."
        )
    else:
        yield f"No difference was tested: a test needs {MIN_PARTICIPANTS} participants, and values that vary."
    if governing_version := describe_governing_version(analysis.sample):
        yield governing_version
    yield f"The analysis was made with clusterstudy {SOFTWARE_VERSION}."


def describe_governing_version(sample: Sample) -> str:
    """Identify the version whose plan applies, as its preregistration does."""
    version = sample.governing_version
    if version is None:
        return ""
    hash_clause = f", whose hash (SHA-256) is {version.digest}" if version.digest else ""
    return f"The analysis plan is that of study version {version.number}{hash_clause}."


def _describe_sample(analysis: AnalysisResults) -> Iterator[str]:
    sample = analysis.sample
    if sample.study.has_session_table and sample.study.searches:
        yield "A finished task was analysed even if its session was abandoned later."
    if sample.exclusion_reasons and sample.max_relevant_percent < 100:
        yield (
            f"A search was left out if over {sample.max_relevant_percent}% of its results were relevant "
            "(Kural, 1999, used 80%)."
        )


def _describe_task_measures(analysis: AnalysisResults) -> Iterator[str]:
    if analysis.sample.tasks:
        yield (
            "The measures of the live pages follow Zamir (1999). A marked document was relevant by the "
            "collection's judgements or, without those, by a majority of two or more of its viewers, with "
            "ties and sole marks left to the researcher. For a participant's own need, the mark decided."
        )
    if any(
        outcome.family == "task" and outcome.name in CENSORED_MEASURES for outcome in analysis.observations
    ):
        yield (
            "The time of a task with no find was censored at its time limit or, without one, at the longest "
            "task time, so mean times are restricted means."
        )
    for outcome, horizon in analysis.horizons.items():
        yield (
            f"Since time limits differed between arms or versions, {outcome.name} was truncated at the "
            f"smallest, {horizon:g} s."
        )


def _describe_mixed_models(analysis: AnalysisResults, estimates: Sequence[Estimate]) -> Iterator[str]:
    formulas = dict.fromkeys(estimate.formula for estimate in estimates if estimate.formula)
    if not formulas:
        return
    yield (
        "Where participants shared three or more topics, we fitted a linear mixed model by REML, and tested "
        "it with Satterthwaite's degrees of freedom. Means are the model's estimates, and the effect size is "
        "the difference divided by the square root of the summed variance components."
    )
    titles_by_formula: dict[str, list[str]] = defaultdict(list)
    for test in iter_main_tests(analysis):
        if test.estimate.formula:
            titles_by_formula[test.estimate.formula].append(f"{test.title} ({test.compared})")
    for formula, titles in titles_by_formula.items():
        yield f"In lme4's syntax, the model was {formula} for: {'; '.join(titles)}."
    if other_formulas := [formula for formula in formulas if formula not in titles_by_formula]:
        yield f"Exploratory tests {'also ' if titles_by_formula else ''}used {format_list(other_formulas)}."


def _describe_participant_mean_tests(estimates: Sequence[Estimate]) -> Iterator[str]:
    estimates_of_means = [estimate for estimate in estimates if not estimate.formula]
    if 0 < len(estimates_of_means) < len(estimates):
        yield "The other outcomes were tested without a mixed model."
    used_tests = {estimate.test for estimate in estimates_of_means}
    yield from (sentence for test, sentence in _PARTICIPANT_MEAN_TESTS.items() if test in used_tests)
    if any(estimate.shared_topics for estimate in estimates_of_means):
        yield "Where participants shared too few topics to model, a result holds for those topics only."


def _describe_chance_tests(analysis: AnalysisResults) -> Iterator[str]:
    estimates = [comparison.by_participant for comparison in analysis.comparisons.values()]
    tested_estimates = [estimate for estimate in estimates if estimate.chance_p is not None]
    if not tested_estimates:
        return
    yield (
        "The chance level of a ranking is the expected difference if its ranks are assigned to the clusters "
        f"at random. The best clusters were set against those of {RANDOM_CLUSTERING_COUNT} random "
        "clusterings of the same sizes."
    )
    if any(estimate.shared_topics for estimate in tested_estimates):
        yield "On shared topics, the test against chance was the same test of the chance-adjusted difference."
    if any(not estimate.shared_topics for estimate in tested_estimates):
        yield "Without shared topics, the test against chance was a studentised permutation test."


def _describe_further_tests(analysis: AnalysisResults, estimates: Sequence[Estimate]) -> Iterator[str]:
    if any(estimate.equivalence_p is not None for estimate in estimates):
        yield from _describe_equivalence_tests(analysis, estimates)
    if analysis.omnibus_tests:
        yield "Three or more arms were also compared with an omnibus F test."
    if any(comparison.n and comparison.sign_p is not None for comparison in analysis.comparisons.values()):
        yield "Kural's (1999) sign and Wilcoxon tests are also given, and treat searches as independent."


def _describe_equivalence_tests(analysis: AnalysisResults, estimates: Sequence[Estimate]) -> Iterator[str]:
    yield "Equivalence was tested with two one-sided t tests."
    if margins := [
        f"±{format_margin(test.estimate.margin, test.unit)} for {test.title} ({test.compared})"
        for test in iter_main_tests(analysis)
        if test.estimate.primary and test.estimate.margin is not None
    ]:
        yield f"The margins of the primary tests were: {'; '.join(margins)}."
    if any(estimate.equivalence_p is not None and not estimate.primary for estimate in estimates):
        yield (
            "Exploratory tests used the plan's first margin for their outcome or, for a proportion or nDCG "
            f"without one, ±{format_margin(analysis.equivalence_margin, 'precision')}."
        )


def _describe_plan(analysis: AnalysisResults) -> str:
    if not analysis.primary_tests:
        return "All tests are exploratory."
    if analysis.sample.kind == ParticipantKind.REAL and analysis.sample.study.has_session_table:
        return (
            "The primary tests were named in the study's document before these sessions began, and all "
            "others are exploratory."
        )
    return "Tests that are not marked as primary are exploratory."
