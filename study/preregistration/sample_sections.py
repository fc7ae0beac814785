"""The sample in a preregistration: exclusions, censoring, sample size and the stopping rule."""

from collections.abc import Iterator

from analysis.interactions.task_metrics import CENSORED_MEASURES
from analysis.measure_names import TASK_MEASURES, TOP_VS_LIST
from clusterstudy.common.formatting import format_count, format_list
from study.counterbalancing import list_design_cells
from study.preregistration.blocks import Definition, Section
from study.preregistration.measure_sections import list_measures
from study.versions.validation import ResolvedStudyDocument


def build_exclusion_section(resolved: ResolvedStudyDocument) -> Section:
    return Section("Exclusions, missing data and censoring", definitions=list(_describe_exclusions(resolved)))


def _describe_exclusions(resolved: ResolvedStudyDocument) -> Iterator[Definition]:
    measures = list_measures(resolved)
    yield Definition(
        "Sessions",
        "Previews and simulated participants are not analysed. Nor is a session that declines consent, is "
        "screened out or is ended by a failed check, or that the researcher excludes with a recorded reason. "
        "A participant who withdraws is erased.",
    )
    yield Definition("Quality flags", _describe_flags(resolved))
    yield Definition(
        "Attrition",
        "A finished task counts even if its session is abandoned later. The answers of an unfinished session "
        "count if it has an analysed task. Missing values are not imputed.",
    )
    if TOP_VS_LIST in measures:
        text = (
            "Only a task's final query is analysed. It is excluded if it is practice, or has fewer than two "
            "clusters, no ranking or incomplete judgements."
        )
        max_percent = resolved.base.analysis.max_relevant_percent
        if max_percent < 100:
            text += (
                f" It is also excluded if over {max_percent}% of its results are relevant. If that leaves a "
                "session with no search, its answers are excluded too."
            )
        yield Definition("Rankings", text)
    if set(measures) & set(TASK_MEASURES):
        yield Definition("Tasks", "Practice tasks and unfinished tasks are not analysed.")
    if censored_measures := [measure for measure in measures if measure in CENSORED_MEASURES]:
        yield Definition(
            "Censoring",
            f"For {format_list(censored_measures)}, a task without a find has its time limit as its value "
            "or, without a limit, the longest task time in the study. The mean is therefore a restricted "
            "mean, and no task is dropped for failing. If the time limits differ between the arms of a "
            "contrasted factor, or between pooled versions, all times of that measure are truncated at the "
            "smallest limit, and a later find is censored there.",
        )
    yield Definition(
        "Sensitivity analyses",
        "The main tests are repeated with completers only, with the excluded, and without flagged sessions.",
    )


def _describe_flags(resolved: ResolvedStudyDocument) -> str:
    minutes = resolved.base.fastest_minutes
    threshold = f"{minutes:g} minutes" if minutes else "a third of the median duration"
    text = (
        f"A session is flagged for a failed check, for straight-lining, or for lasting under {threshold}. "
        "A flag alone does not exclude it."
    )
    limits = {document.attention_failures for document in resolved.conditions.values()}
    for condition, document in resolved.conditions.items():
        if document.attention_failures:
            scope = f" of the condition “{condition}”" if len(limits) > 1 else ""
            failures = format_count(document.attention_failures, "failed attention check")
            text += f" A session{scope} ends at {failures}."
            if len(limits) == 1:
                break
    return text


def build_sample_size_section(resolved: ResolvedStudyDocument) -> Section:
    title = "Sample size and stopping rule"
    base = resolved.base
    if not base.quota:
        return Section(
            title,
            [
                "The study sets no quota, so this document fixes neither a sample size nor a stopping rule. "
                "Data collection continues until the researcher closes the study."
            ],
        )
    paragraphs = [
        f"The sample size is {format_count(base.quota, 'participant')}. The study closes automatically when "
        "that many have completed their first session, not counting those whom the researcher has excluded. "
        "Sessions that are in progress may finish. The rule does not depend on any result.",
        f"A session's quota slot is released after {format_count(base.time_limit_minutes, 'minute')} of "
        "inactivity. Its finished tasks still count, so the analysis may include more participants.",
    ]
    cell_count = len(list_design_cells(resolved.conditions))
    if base.quota % cell_count:
        paragraphs.append(
            f"The quota is not a multiple of the {cell_count:,} design cells, so they will differ in size."
        )
    return Section(title, paragraphs)
