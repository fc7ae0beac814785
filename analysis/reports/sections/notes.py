"""The summary of the study report, and its notes on the sample and the plan."""

from collections import Counter
from collections.abc import Iterator

from analysis.measure_names import TOP_VS_LIST
from analysis.reports.conclusions import describe_p_value, is_significant
from analysis.reports.sections.attrition import run_attrition_tests
from analysis.results import AnalysisResults
from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.formatting import format_count, format_list
from search.documents import get_id_sort_key


def build_summary(analysis: AnalysisResults) -> str:
    sample = analysis.sample
    sentences = []
    if sample.exclusion_reasons:
        all_searches = format_count(len(sample.exclusion_reasons), "search", "searches")
        sentence = f"Analysed {len(sample.searches):,} of {all_searches}"
        if sample.study.has_session_table:
            participant_count = len(analysis.search_rows.factors["participant"].used_labels)
            sentence += f", from {format_count(participant_count, 'participant')}"
        sentences.append(f"{sentence}.")
        if sample.exclusion_counts:
            reasons = "; ".join(f"{reason}: {count:,}" for reason, count in sample.exclusion_counts.items())
            sentences.append(f"Left out: {reasons}.")
        if not sample.searches:
            sentences.append("That is too few to say anything.")
    if sample.study.tasks:
        participant_ids = {task.search.session.participant for task in sample.tasks}
        sentences.append(
            f"Analysed {len(sample.tasks):,} of {format_count(len(sample.study.tasks), 'task')} on live "
            f"result pages, from {format_count(len(participant_ids), 'participant')}. Practice tasks, "
            "unfinished tasks and excluded sessions are left out."
        )
    if not sentences:
        return "There are no searches to analyse yet, which is too few to say anything about them."
    return " ".join(sentences)


def iter_notes(analysis: AnalysisResults) -> Iterator[str]:
    """Yield caveats about the sample, the analysis plan and the analyses that lack data."""
    yield from _iter_missing_ranking_notes(analysis)
    yield from _iter_sample_notes(analysis)
    yield from _iter_plan_notes(analysis)
    if not analysis.sample.study.has_session_table:
        yield (
            "Without sessions.csv and searches.csv, unfinished sessions cannot be told from others, and "
            "each search counts as a participant of its own."
        )
    unavailable_analyses = _list_unavailable_analyses(analysis)
    # In an export of a study, a column is empty only if its analysis does not apply.
    if analysis.searches and unavailable_analyses and not analysis.sample.study.versions:
        yield f"Left out, since their tables or columns are missing: {format_list(unavailable_analyses)}."


def _iter_missing_ranking_notes(analysis: AnalysisResults) -> Iterator[str]:
    search_count = len(analysis.searches)
    top_pairs = analysis.get_paired_values_by_representation(TOP_VS_LIST, analysis.levels[0])
    last_pairs = analysis.get_paired_values_by_representation("last_vs_list", analysis.levels[0])
    for representation in analysis.representations:
        ranked_count = len(top_pairs[representation].a)
        missing_last_count = ranked_count - len(last_pairs[representation].a)
        if ranked_count < search_count:
            yield f"Rep-{representation}: {ranked_count} of the {search_count} searches were ranked in it."
        if missing_last_count > 0:
            yield (
                f"Rep-{representation}: {missing_last_count} of {ranked_count} named no last cluster (a "
                "blank, or ties with under three distinct ranks), and so did not enter the comparisons that "
                "need one."
            )


def _iter_sample_notes(analysis: AnalysisResults) -> Iterator[str]:
    if unadjudicated_count := len(analysis.interaction_analysis.unadjudicated_keys):
        yield (
            f"{format_count(unadjudicated_count, 'marked document')} had a tied vote or a single viewer, and "
            "did not count as found. Settle them on the console's Relevance page."
        )
    for test in run_attrition_tests(analysis.sample, analysis.seed):
        if is_significant(test.p):
            yield (
                f"Attrition differed between {test.factor}s (Fisher's exact {describe_p_value(test.p)}), "
                "which can bias their contrasts."
            )
    for factor in ("version", "condition"):
        search_counts = Counter(getattr(search.session, factor) for search in analysis.searches)
        if len(search_counts) > 1:
            breakdown = ", ".join(
                f"{search_counts[value]} from {factor} {value}"
                for value in sorted(search_counts, key=get_id_sort_key)
            )
            yield f"These figures pool several {factor}s: {breakdown}. Each can be analysed alone."


def _iter_plan_notes(analysis: AnalysisResults) -> Iterator[str]:
    sample = analysis.sample
    if sample.plan.primary and not sample.follows_plan:
        yield "The options depart from the study's plan, so every test is marked as exploratory."
    elif (analysis.searches or sample.tasks) and not sample.plan.primary:
        yield "No primary comparison was named in advance, so every test is exploratory."
    if sample.kind == ParticipantKind.REAL and len({version.plan for version in sample.used_versions}) > 1:
        first_version = sample.used_versions[0].number
        yield (
            "The plan of the analysis was changed after sessions had begun. This report follows that of "
            f"version {first_version}."
        )


def _list_unavailable_analyses(analysis: AnalysisResults) -> list[str]:
    study = analysis.sample.study
    searches = analysis.searches

    def has_result_field(field_name: str) -> bool:
        return any(
            getattr(result, field_name) is not None
            for search in searches
            for result in search.results.values()
        )

    has_seed_power = any(cluster.seed_power for search in searches for cluster in search.clusters.values())
    availability = {
        "the predictors (coverage, seed_power, score)": has_result_field("score") or has_seed_power,
        "order effects (turn, position)": has_result_field("position"),
        "the year effect (year)": has_result_field("year"),
        "agreement with known judgements (known_grade)": has_result_field("known_grade"),
        "agreement between participants (topic)": any(search.topic for search in searches),
        "time per step (steps.csv)": any(session.seconds_by_step for session in study.sessions),
        "the questionnaires (answers.csv)": bool(study.questions),
        "the study's procedure (datapackage.json)": bool(study.versions),
    }
    return [description for description, is_available in availability.items() if not is_available]
