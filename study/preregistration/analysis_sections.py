"""The analysis in a preregistration: each primary test, the Holm family, and how the model is selected."""

from collections.abc import Iterator, Sequence

from analysis.comparisons.measures import format_label_with_level
from analysis.inference.design import MAX_IGNORED_VARIANCE_INFLATION, MIN_RANDOM_TOPICS, MIN_TOPIC_REPEATS
from analysis.stats.significance import ALPHA, MAX_EXACT_PAIRS, MIN_PARTICIPANTS, Estimate
from clusterstudy.common.formatting import format_count
from study.preregistration.blocks import Definition, Section
from study.preregistration.planned_tests import PlannedTest, list_planned_tests
from study.versions.validation import ResolvedStudyDocument

_MAX_PLANNED_ROUNDS = 3  # Further sessions add rows to a design, but no term to its model.
_MODEL_DESCRIPTIONS = {
    "mixed_model": "A linear mixed model, fitted by REML, with Satterthwaite's degrees of freedom",
    "sign_flip": "A sign-flip permutation test of each participant's mean difference, with a t interval",
    "welch": "Welch's t test of the participants' means",
}
_MARGIN_FORMATS = {
    "precision": (100, " percentage points"),
    "ndcg": (1, " nDCG"),
    "documents": (1, " documents"),
    "seconds": (1, " seconds"),
    "answer": (1, ", in the measure's unit"),
}
_SELECTION_RULES = (
    "The models above are those that the planned design selects. The analysis applies the same rule to the "
    "data that are collected, and the report names the model that it used.",
    f"If participants share topics and there are at least {MIN_RANDOM_TOPICS}, the test is a mixed model "
    "with crossed random intercepts. Otherwise it is a test of the participants' means. Without an assigned "
    "topic, the normalised query is the topic: the planned design assumes that such queries differ.",
    "Incidental sharing, as when two participants enter the same query, counts as no sharing. With m the "
    f"number of participants of a topic, sharing is incidental if Σ(m − 1) < {MIN_TOPIC_REPEATS} and "
    f"Σm(m − 1) ≤ {MAX_IGNORED_VARIANCE_INFLATION} Σm.",
    "A random term that the data cannot identify is omitted. A task's position, and the version if versions "
    "differ in a setting, are centred fixed covariates when they vary. A binary outcome uses the same linear "
    f"model. The sign-flip test is exact for up to {MAX_EXACT_PAIRS} nonzero differences, and uses Monte "
    f"Carlo resampling above that. A test needs {MIN_PARTICIPANTS} participants in each arm.",
)


def iter_analysis_sections(
    resolved: ResolvedStudyDocument, tests: Sequence[PlannedTest]
) -> Iterator[Section]:
    if not tests:
        yield Section(
            "Primary tests", ["The study names no primary test, so every result will be exploratory."]
        )
        return
    yield Section("Primary tests", _describe_family(tests))
    round_count = min(resolved.base.sessions, _MAX_PLANNED_ROUNDS)
    repeated_tests = list_planned_tests(resolved, round_count) if round_count > 1 else tests
    repeated_estimates = {test.key: test.estimate for test in repeated_tests}
    for number, test in enumerate(tests, 1):
        definitions = list(_describe_test(test, repeated_estimates.get(test.key)))
        yield Section(f"Test {number}: {_format_title(test)}", definitions=definitions, level=3)
    yield Section("Model selection", _SELECTION_RULES, level=3)


def _describe_family(tests: Sequence[PlannedTest]) -> list[str]:
    paragraph = (
        f"The primary family has {format_count(len(tests), 'test')}. Each is two-sided at α = {ALPHA}, with "
        f"a {1 - ALPHA:.0%} confidence interval."
    )
    if len(tests) > 1:
        paragraph += (
            " Holm's correction is applied over the family, separately to the tests against zero, to any "
            "tests against chance and to any equivalence tests. A test without a result still counts toward "
            "its size."
        )
    return [paragraph, "Every other test is exploratory, and is corrected within its table of the report."]


def _format_title(test: PlannedTest) -> str:
    name = test.outcome._replace(k=None).measure
    parts = [name, test.representation, " against ".join(test.arms)]
    return format_label_with_level(", ".join(filter(None, parts)), test.outcome.k)


def _describe_test(test: PlannedTest, repeated_estimate: Estimate | None) -> Iterator[Definition]:
    estimate = test.estimate
    if estimate is None:
        yield Definition("Model", "None: the planned design yields no data for this test.")
        return
    if test.arms:
        arm_a, arm_b = test.arms
        yield Definition("Estimate", f"The mean in the {test.factor} “{arm_a}” minus that in “{arm_b}”")
    else:
        yield Definition("Estimate", f"The mean {'gain' if test.outcome.family == 'gain' else 'difference'}")
    yield Definition("Null hypothesis", "It is 0")
    yield from _describe_model(estimate, "")
    if repeated_estimate and (repeated_estimate.test, repeated_estimate.formula) != (
        estimate.test,
        estimate.formula,
    ):
        yield from _describe_model(repeated_estimate, " if participants return")
    if estimate.shared_topics and estimate.test in ("sign_flip", "welch"):
        yield Definition(
            "Scope", f"The finding holds only for the study's {format_count(estimate.shared_topics, 'topic')}"
        )
    if test.outcome.family == "ranking":
        if test.arms or estimate.shared_topics:
            chance_test = "The same test, after subtracting each search's chance level"
        else:
            chance_test = "A permutation test of the rankings, studentised over participants"
        yield Definition("Test against chance", chance_test)
    yield Definition("Equivalence test", _describe_margin(test))


def _describe_model(estimate: Estimate, term_suffix: str) -> Iterator[Definition]:
    if not estimate.test:
        yield Definition(
            f"Model{term_suffix}", f"None: the quota is too small, since {estimate.untested_reason}."
        )
        return
    yield Definition(f"Model{term_suffix}", _MODEL_DESCRIPTIONS[estimate.test])
    if estimate.formula:
        yield Definition(f"Formula{term_suffix}", estimate.formula, is_code=True)


def _describe_margin(test: PlannedTest) -> str:
    if test.margin is None:
        return "None"
    scale, unit = _MARGIN_FORMATS[test.outcome.unit]
    number = f"{scale * test.margin:g}"
    if number == "1":
        unit = unit.removesuffix("s")
    return f"Two one-sided t tests, with a margin of ±{number}{unit}"
