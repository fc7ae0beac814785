"""Agreement of relevance judgements, and the effect of publication year (Kural, 1999, Table 10-9)."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from statistics import median

import numpy as np

from analysis.reports.rendering import charts, columns
from analysis.reports.rendering.blocks import (
    ReportColumn,
    ReportFigure,
    ReportRow,
    ReportSection,
    ReportTable,
    format_number_cell,
    format_percent,
    format_proportion,
)
from analysis.reports.rendering.columns import compute_optional_mean
from analysis.results import AnalysisResults
from analysis.stats.reliability import Agreement, compute_cohens_agreement, compute_krippendorffs_agreement

type _JudgementCountsByGroup = dict[str, Counter[tuple[int, bool]]]
"""For each group of sessions, the number of judgements by (publication year, is_relevant)."""
type _RelevanceByYear = dict[int, tuple[int, int]]
"""(relevant count, judged count) by publication year, in ascending order."""

_GROUP = ReportColumn("group", "Group")


def build_judgements_section(analysis: AnalysisResults) -> ReportSection:
    counts_by_group = _count_judgements_by_year(analysis)
    relevance_by_group = {group: _summarise_by_year(counts) for group, counts in counts_by_group.items()}
    figure = ReportFigure(
        "relevance_by_year",
        "The share of results that were judged relevant, by year. A larger mark stands for more results.",
        partial(charts.draw_relevance_by_year, groups=relevance_by_group),
    )
    return ReportSection(
        "The judgements",
        [
            ReportTable(
                "agreement",
                "Agreement",
                [*_iter_qrels_agreement_rows(analysis), *_iter_inter_rater_agreement_rows(analysis)],
                "A result that the collection has no judgement of counts as not relevant. Between "
                "participants, a person's first judgement of a document for a topic counts, if somebody "
                "else judged it too.",
            ),
            ReportTable(
                "year_effect",
                "Year of publication",
                list(_iter_year_effect_rows(counts_by_group)),
                grouped_by=_GROUP,
            ),
            *([figure] if counts_by_group else []),
            ReportTable(
                "years",
                "The share judged relevant in each year",
                partial(_iter_year_rows, relevance_by_group),
                grouped_by=_GROUP,
            ),
        ],
    )


def _build_agreement_row(
    raters: str, coefficient: str, judgement_count: int, agreement: Agreement
) -> ReportRow:
    return {
        ReportColumn("between", "Between"): raters,
        ReportColumn("judgements", "Judgements"): judgement_count,
        ReportColumn("agreement", "Agreement"): format_percent(agreement.observed),
        columns.CHANCE_LEVEL: format_percent(agreement.expected),
        ReportColumn("coefficient", "Coefficient"): coefficient,
        ReportColumn("value", "Value"): format_number_cell(agreement.chance_corrected, "z.2f"),
    }


def _iter_qrels_agreement_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    label_pairs = [
        (result.relevant, result.known_grade > 0)
        for search in analysis.searches
        for result in search.results.values()
        if result.known_grade is not None
    ]
    if label_pairs:
        participant_labels, qrel_labels = np.array(label_pairs).T
        agreement = compute_cohens_agreement(participant_labels, qrel_labels)
        yield _build_agreement_row(
            "Participants and the collection's judgements", "Cohen's kappa", len(label_pairs), agreement
        )


def _iter_inter_rater_agreement_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    # For each (topic, document), every participant's first judgement.
    labels_by_item: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    for search in analysis.searches:
        if not search.topic:
            continue
        for document_id, result in search.results.items():
            labels_by_item[search.topic, document_id].setdefault(
                search.session.participant, bool(result.relevant)
            )
    counts = [(sum(labels.values()), len(labels)) for labels in labels_by_item.values() if len(labels) > 1]
    if counts:
        relevant_counts, rater_counts = np.array(counts).T
        agreement = compute_krippendorffs_agreement(relevant_counts, rater_counts - relevant_counts)
        yield _build_agreement_row(
            "Participants with the same topic", "Krippendorff's alpha", int(rater_counts.sum()), agreement
        )


def _count_judgements_by_year(analysis: AnalysisResults) -> _JudgementCountsByGroup:
    """Group the sessions by their answer to the plan's `year_question`, if the study asked it."""
    sample = analysis.sample
    year_questions = [
        question
        for question in sample.study.questions
        if sample.plan.year_question in (question.id, question.name)
    ]
    if year_questions:
        group_by_answer = {"yes": "Said that the year mattered", "no": "Said that it did not"}
    else:
        group_by_answer = {"": "All sessions"}
    counts_by_group: _JudgementCountsByGroup = {group: Counter() for group in group_by_answer.values()}
    for search in analysis.searches:
        answers = search.session.answers
        answer = next((answers[question] for question in year_questions if question in answers), "")
        if group := group_by_answer.get(str(answer)):
            counts_by_group[group].update(
                (result.year, bool(result.relevant)) for result in search.results.values() if result.year
            )
    return {group: counts for group, counts in counts_by_group.items() if counts}


def _summarise_by_year(counts: Counter[tuple[int, bool]]) -> _RelevanceByYear:
    return {
        year: (counts[year, True], counts[year, True] + counts[year, False]) for year, _ in sorted(counts)
    }


def _iter_year_rows(relevance_by_group: dict[str, _RelevanceByYear]) -> Iterator[ReportRow]:
    for group, relevance_by_year in relevance_by_group.items():
        for year, (relevant_count, judged_count) in relevance_by_year.items():
            yield {
                _GROUP: group,
                ReportColumn("year", "Year"): str(year),  # An int would get a thousands separator.
                columns.RESULT_COUNT: judged_count,
                columns.RELEVANT: format_proportion(relevant_count, judged_count),
            }


def _iter_year_effect_rows(counts_by_group: _JudgementCountsByGroup) -> Iterator[ReportRow]:
    for group, counts in counts_by_group.items():
        for label, relevance in (("Relevant", True), ("Not relevant", False)):
            years = [year for year, is_relevant in counts.elements() if is_relevant == relevance]
            yield {
                _GROUP: group,
                ReportColumn("judged", "Judged"): label,
                columns.RESULT_COUNT: len(years),
                ReportColumn("mean_year", "Mean year"): format_number_cell(
                    compute_optional_mean(years), ".1f"
                ),
                ReportColumn("median_year", "Median year"): format_number_cell(
                    median(years) if years else None, "g"
                ),
            }
