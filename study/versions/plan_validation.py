"""Validation that a study can yield each primary comparison of its analysis plan."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis.measure_names import GOAL_BY_MEASURE, MARKED_SET_MEASURES, TOP_VS_TOP
from analysis.plan import ARM_FACTORS, Plan, Primary
from study.definition.document import DEFAULT_CONDITION, DocumentPath
from study.result_pages.config import ResultPageConfig
from study.steps.browse import BrowseStep
from study.steps.query import QueryStep
from study.versions.outcome_sources import (
    DocumentsByCondition,
    OutcomeSource,
    iter_matching_factors,
    iter_outcome_sources,
    list_numeric_questions,
    list_pooled_question_ids,
)


def find_plan_errors(plan: Plan, conditions: DocumentsByCondition) -> Iterator[tuple[DocumentPath, str]]:
    for index, primary in enumerate(plan.primary):
        if message := _find_comparison_error(primary, conditions):
            yield ("analysis", "primary", index), message


def find_interface_name_conflicts(conditions: DocumentsByCondition) -> Iterator[tuple[DocumentPath, str]]:
    """Find browse steps with the same default name but different settings, which the report would pool."""
    settings_by_name: dict[str, tuple[object, ...]] = {}
    for study_document in conditions.values():
        query_step = None
        for path, step in study_document.iter_steps_with_paths():
            if step.skip:
                continue
            if isinstance(step, QueryStep):
                query_step = step
            elif isinstance(step, BrowseStep) and query_step and not (step.interface or query_step.practice):
                settings = _get_interface_settings(step, query_step)
                if settings_by_name.setdefault(step.name, settings) != settings:
                    yield (
                        path,
                        f'would be pooled in the report with another "{step.name}" that has other settings. '
                        "Set interface to a different name in each step, or to the same name to pool them.",
                    )


def _get_interface_settings(browse_step: BrowseStep, query_step: QueryStep) -> tuple[object, ...]:
    page_settings = browse_step.model_dump(include=set(ResultPageConfig.model_fields))
    if browse_step.name == "list":  # A ranked list does not depend on the clustering settings.
        return (page_settings,)
    return page_settings, query_step.clustering_algorithm, query_step.display, query_step.cluster_on


def _find_comparison_error(primary: Primary, conditions: DocumentsByCondition) -> str | None:
    for condition_id in primary.conditions:
        if condition_id not in conditions:
            hint = (
                f"Choose among {', '.join(conditions)}."
                if _has_conditions(conditions)
                else "The study has no conditions. Use arms to contrast interfaces or blocks."
            )
            return f'names the condition "{condition_id}". {hint}'
    sources = list(iter_outcome_sources(primary, conditions))
    if primary.question and not sources:
        return _describe_missing_question(primary, conditions)
    if primary.measure and not primary.pair:
        return _find_measure_error(primary.measure, sources)
    if not (primary.question or primary.measure) and (message := _find_ranking_error(primary, sources)):
        return message
    if primary.pair:
        factors = list(iter_matching_factors(primary, sources))
        if not factors:
            return _describe_missing_arms(primary, sources, conditions)
        arm_indices = {_list_arm_indices(primary, factor, sources) for factor in factors}
        if len(arm_indices) > 1:
            return (
                f"has the arms {list(primary.pair)}, which are ambiguous: they name both "
                f"{' and '.join(f'{factor}s' for factor in factors)}. Rename one pair."
            )
        sources = [source for source, index in zip(sources, *arm_indices, strict=True) if index is not None]
    if len({source.comparability_key for source in sources}) > 1:
        owners = "arms" if primary.pair else "tasks or conditions"
        return (
            f"contrasts {primary.question}, whose points or items differ between the {owners}. "
            "They must match."
        )
    return None


def _list_arm_indices(
    primary: Primary, factor: str, sources: Sequence[OutcomeSource]
) -> tuple[int | None, ...]:
    """Return the index in `primary.pair` of each source's arm, or None for any other arm."""
    indices = {label: index for index, label in enumerate(primary.get_pair_labels(factor))}
    return tuple(indices.get(source.arms[factor]) for source in sources)


def _describe_missing_question(primary: Primary, conditions: DocumentsByCondition) -> str:
    pooled_ids = list_pooled_question_ids(conditions, gain=primary.gain)
    if primary.gain:
        return (
            f"needs a numeric question with the id {primary.question}, asked with the same points before and "
            f"after a task. Omit the step from the id. The study has {', '.join(pooled_ids) or 'none'}."
        )
    questions = ", ".join([*pooled_ids, *list_numeric_questions(conditions)]) or "none"
    return f"needs a numeric answer {primary.question}. The study has {questions}."


def _has_conditions(conditions: DocumentsByCondition) -> bool:
    return list(conditions) != [DEFAULT_CONDITION]


def _describe_missing_arms(
    primary: Primary, sources: Sequence[OutcomeSource], conditions: DocumentsByCondition
) -> str:
    factors = ["condition"] if primary.conditions else list(ARM_FACTORS)
    if not _has_conditions(conditions):
        factors.remove("condition")
    arms = dict.fromkeys(
        source.arms[factor] for factor in factors for source in sources if source.arms[factor]
    )
    arm_a, arm_b = primary.pair
    return (
        f'needs {primary.outcome_name} in both "{arm_a}" and "{arm_b}", which must be arms of one kind. '
        f"The arms that have it are: {', '.join(arms) or 'none'}."
    )


def _find_ranking_error(primary: Primary, sources: Sequence[OutcomeSource]) -> str | None:
    labels_by_condition: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        labels_by_condition[source.arms["condition"]].add(source.arms["representation"])
    for condition_id in primary.conditions:
        if condition_id not in labels_by_condition:
            return (
                f'needs clusters to be ranked and judged in "{condition_id}". Add those steps, or remove it.'
            )
    if not sources:
        return "needs clusters to be ranked and judged. Add those steps, or remove it."
    representations = sorted({source.arms["representation"].removeprefix("Rep-") for source in sources})
    if primary.representation and primary.representation not in representations:
        choices = ", ".join(representations)
        return f"names Rep-{primary.representation}, which is not ranked. Choose one of {choices}."
    if primary.comparison == TOP_VS_TOP and max(map(len, labels_by_condition.values())) < 2:
        return "needs participants to rank two representations. Add a ranking, or remove it."
    return None


def _find_measure_error(measure: str, sources: Sequence[OutcomeSource]) -> str | None:
    if len({source.arms["interface"] for source in sources}) >= 2:
        return None
    goal = GOAL_BY_MEASURE.get(measure)
    goal_clause = f" and the goal {goal}" if goal else ""
    topic_clause = ", on assigned topics" if measure in MARKED_SET_MEASURES else ""
    return (
        f"needs browse steps with two interfaces{goal_clause}{topic_clause}, apart from practice. "
        "Add them, or remove it."
    )
