"""Interaction with live result pages: task success, click logs and cluster dismissals (Zamir, 1999)."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from analysis import random_streams
from analysis.dataset.records import ResultData
from analysis.inference.contrasts import Contrast, Outcome
from analysis.interactions.click_logs import MAX_PAUSE_SECONDS, ClickLog
from analysis.interactions.task_metrics import InteractionAnalysis, TaskOutcome
from analysis.measure_names import RANDOM_CLUSTERING_COUNT, UNIT_BY_TASK_MEASURE
from analysis.outcomes.arms import INTERFACES_TABLE
from analysis.reports.labels import TASK_MEASURE_TITLES
from analysis.reports.rendering import charts, columns
from analysis.reports.rendering.blocks import (
    UNDEFINED_TEXT,
    CellContent,
    ReportCell,
    ReportColumn,
    ReportFigure,
    ReportRow,
    ReportSection,
    ReportTable,
    format_measure,
    format_number_cell,
    format_p_value,
    format_percent,
    format_proportion,
)
from analysis.reports.rendering.columns import (
    build_estimate_columns,
    compute_optional_mean,
    format_win_tie_loss,
    get_test_status,
)
from analysis.results import AnalysisResults
from analysis.stats.significance import SignCounts, create_rng

_MAX_FOLLOWED_COUNT = 8
"""The last, open-ended bin in the histogram of documents followed per query."""
_MAX_SERIES_LENGTH = 20
"""The number of successive finds or clicks that are tabulated."""
_VIEW_BUILDING_ACTIONS = ("start", "search", "view", "zoom", "dismiss", "restore")

_INTERFACE = ReportColumn("interface", "Interface")
_INTERFACE_PAIR = ReportColumn("interfaces", "Interfaces")
_QUERY_COUNT = ReportColumn("queries", "Queries")
_SECONDS = ReportColumn("seconds", "Seconds")
_TASK_COUNT = ReportColumn("tasks", "Tasks")
_TASK_MEASURE_COLUMNS = {
    measure: ReportColumn(measure, title) for measure, title in TASK_MEASURE_TITLES.items()
}
_MARKED_SET_MEASURES = ("false_marks", "precision", "recall", "ndcg")

type _ValuesByOrdinal = list[list[float]]
"""Element i holds one value for each task or query that has an (i + 1)th find or click."""


class _ClickStatistics(NamedTuple):
    followed_cluster_counts: _ValuesByOrdinal
    replayed_cluster_counts: _ValuesByOrdinal
    random_cluster_counts: _ValuesByOrdinal
    seconds: _ValuesByOrdinal
    snippet_counts: _ValuesByOrdinal
    distances: _ValuesByOrdinal


class _DismissalOutcome(NamedTuple):
    """What dismissing clusters removed from one query's results, excluding those already marked."""

    dismissed_cluster_count: int
    relevant_count: int
    removed_relevant_count: int
    expected_removed_relevant_count: float
    """The expectation if the same number of results were removed at random."""
    irrelevant_count: int
    removed_irrelevant_count: int


_DISMISSAL_COLUMNS = {
    "dismissed_cluster_count": columns.CLUSTER_COUNT,
    "relevant_count": columns.RELEVANT,
    "removed_relevant_count": ReportColumn("lost", "Lost"),
    "expected_removed_relevant_count": columns.CHANCE_LEVEL,
    "irrelevant_count": ReportColumn("irrelevant", "Irrelevant"),
    "removed_irrelevant_count": ReportColumn("removed", "Removed"),
}


def build_interactions_section(analysis: AnalysisResults) -> ReportSection:
    interactions = analysis.interaction_analysis
    find_intervals = {}
    click_statistics = {}
    for interface, outcomes in interactions.outcomes_by_interface.items():
        find_intervals[interface] = _compute_find_intervals(outcomes)
        click_statistics[interface] = _compute_click_statistics(outcomes, analysis.seed)
    click_seconds = {interface: clicks.seconds for interface, clicks in click_statistics.items()}
    click_distances = {interface: clicks.distances for interface, clicks in click_statistics.items()}
    return ReportSection(
        "Live result pages",
        [
            _build_interfaces_table(analysis),
            ReportTable(
                "task_success",
                "Finding relevant documents",
                list(_iter_task_success_rows(analysis)),
                "Unadjusted means over tasks. The time is a restricted mean: a task with no find is censored "
                "at its time limit or, without one, at the longest task time. If limits differ between arms "
                "or versions, times are truncated at the smallest. Precision omits the tasks with no mark.",
            ),
            *_iter_curve_figures(
                "find_curve",
                "Seconds from one find to the next, in the tasks that had so many finds.",
                find_intervals,
                "Find",
                "Seconds",
            ),
            ReportTable(
                "finds",
                "Time to each find, from the one before, in find-many tasks",
                list(_iter_find_time_rows(find_intervals)),
                "Means over the tasks that had so many finds. They omit the others, and so cannot rank the "
                "interfaces.",
                grouped_by=_INTERFACE,
            ),
            ReportTable(
                "documents_followed",
                "Queries by the number of documents followed",
                list(_iter_documents_followed_rows(interactions)),
                "A document counts once for a query. Zamir (1999) found a mean of 1.0 with a list, and 1.4 "
                "with clusters.",
            ),
            *_iter_curve_figures(
                "time_curve",
                "Seconds before each document that was followed.",
                click_seconds,
                "Click",
                "Seconds",
            ),
            *_iter_curve_figures(
                "distance_curve",
                "Snippets and clusters passed over before each click.",
                click_distances,
                "Click",
                "Distance",
            ),
            ReportTable(
                "clicks",
                "Click by click",
                list(_iter_click_rows(click_statistics)),
                "Means over the queries that had so many clicks. Clusters followed are those clicked in. "
                "Replayed is how many of the search's own clusters would hold the same documents, and "
                f"Random the same for {RANDOM_CLUSTERING_COUNT} random clusterings of those sizes. Seconds "
                "leave out the server's time, and queries with a pause of over "
                f"{MAX_PAUSE_SECONDS} seconds. Distance is "
                "the snippets and clusters passed over, where the phrases of an index count for nothing.",
                grouped_by=_INTERFACE,
            ),
            ReportTable(
                "dismissals",
                "What dismissing clusters removed",
                list(_iter_dismissal_rows(analysis)),
                "Results that were marked before the last dismissal are left out. Means over the queries "
                "that ended with a cluster dismissed, and whose results were all judged by the participant "
                "or have known judgements. By chance is what removing as many results at random would "
                "lose. The test of observed minus expected loss is exploratory and uncorrected.",
            ),
            ReportTable(
                "server_time",
                "Milliseconds that the server took to make a view",
                list(_iter_server_time_rows(interactions)),
            ),
            ReportTable("task_measures", "Each task", partial(_iter_task_measure_rows, interactions)),
        ],
    )


def _collect_click_logs(outcomes: Iterable[TaskOutcome]) -> list[ClickLog]:
    return [click_log for outcome in outcomes for click_log in outcome.click_logs]


def _transpose_series(series: Iterable[Sequence[float]]) -> _ValuesByOrdinal:
    """Transpose sequences of unequal length, keeping the first `_MAX_SERIES_LENGTH` positions."""
    padded_columns = islice(zip_longest(*series), _MAX_SERIES_LENGTH)
    return [[value for value in values if value is not None] for values in padded_columns]


def _format_mean(values: Iterable[float]) -> ReportCell:
    return format_number_cell(compute_optional_mean(values), ".1f")


def _iter_curve_figures(
    name: str, caption: str, values_by_interface: Mapping[str, _ValuesByOrdinal], x_label: str, y_label: str
) -> Iterator[ReportFigure]:
    """Yield a line chart of the mean at each ordinal, or nothing if there are no values."""
    curves: dict[str, dict[float, float]] = {}
    for interface, values_by_ordinal in values_by_interface.items():
        for ordinal, values in enumerate(values_by_ordinal, 1):
            mean = compute_optional_mean(values)
            if mean is not None:
                curves.setdefault(interface, {})[ordinal] = mean
    if curves:
        draw = partial(charts.draw_line_chart, curves=curves, x_label=x_label, y_label=y_label)
        yield ReportFigure(name, caption, draw)


def _build_interfaces_table(analysis: AnalysisResults) -> ReportTable:
    contrasts = [contrast for contrast in analysis.contrasts if contrast.table == INTERFACES_TABLE]
    notes = [
        "W/T/L counts the participants who used both, and whose mean was higher, equal and lower with a.",
        "Its sign test is given only if no topic is shared, unless the thesis's tests are requested.",
        "Left out are those who fit neither a paired test nor one of separate groups.",
        columns.describe_point_unit(contrast.unit for contrast in contrasts),
        columns.describe_methods(contrast.by_participant for contrast in contrasts),
    ]
    return ReportTable(
        INTERFACES_TABLE,
        "One interface against another",
        [_build_interface_row(contrast, thesis_tests=analysis.thesis_tests) for contrast in contrasts],
        " ".join(filter(None, notes)),
        grouped_by=_INTERFACE_PAIR,
    )


def _build_interface_row(contrast: Contrast, *, thesis_tests: bool) -> ReportRow:
    estimate = contrast.by_participant
    win_tie_loss = ReportCell(UNDEFINED_TEXT, dict.fromkeys(("wins", "ties", "losses")))
    sign_p_value = None
    if contrast.sign_counts and any(contrast.sign_counts):
        signs = SignCounts(*contrast.sign_counts)
        win_tie_loss = format_win_tie_loss(*signs)
        if thesis_tests or not estimate.shared_topics:
            sign_p_value = signs.p_value
    return {
        _INTERFACE_PAIR: contrast.label,
        ReportColumn("measure", "Measure"): ReportCell(
            TASK_MEASURE_TITLES[contrast.name], contrast.name.replace("_", " ").capitalize()
        ),
        ReportColumn("status", "Status"): get_test_status(estimate),
        ReportColumn("participants", "Participants"): estimate.participants,
        ReportColumn("left_out", "Left out"): contrast.left_out,
        columns.SIDE_A: format_measure(contrast.mean_a, contrast.unit),
        columns.SIDE_B: format_measure(contrast.mean_b, contrast.unit),
        **build_estimate_columns(estimate, contrast.unit),
        columns.WIN_TIE_LOSS: win_tie_loss,
        columns.SIGN_P_VALUE: format_p_value(sign_p_value),
        columns.EQUIVALENCE_P_VALUE: columns.format_p_value_with_holm(estimate, "equivalence_p"),
        columns.METHOD: columns.format_method(estimate),
    }


def _format_measure_mean(outcomes: Iterable[TaskOutcome], measure: str) -> ReportCell:
    mean = compute_optional_mean(outcome.measures.get(measure) for outcome in outcomes)
    return format_measure(mean, UNIT_BY_TASK_MEASURE[measure])


def _iter_task_success_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    for goal, time_measure in (("find_one", "seconds_to_find"), ("find_many", "seconds_to_first")):
        horizon = analysis.horizons.get(Outcome("task", time_measure, "seconds"), float("inf"))
        for interface, interface_outcomes in analysis.interaction_analysis.outcomes_by_interface.items():
            outcomes = [outcome for outcome in interface_outcomes if outcome.task.goal == goal]
            if not outcomes:
                continue
            find_counts = [len(outcome.find_times) for outcome in outcomes]
            yield {
                ReportColumn("goal", "Goal"): goal.replace("_", " ").capitalize(),
                _INTERFACE: interface,
                _TASK_COUNT: len(outcomes),
                ReportColumn("success", "Success"): format_percent(
                    compute_optional_mean(map(bool, find_counts))
                ),
                ReportColumn("found", "Found"): _format_mean(find_counts),
                **{
                    _TASK_MEASURE_COLUMNS[measure]: _format_measure_mean(outcomes, measure)
                    for measure in _MARKED_SET_MEASURES
                },
                ReportColumn("seconds_to_the_first", "Seconds to the first"): format_measure(
                    compute_optional_mean(
                        min(outcome.measures[time_measure], horizon) for outcome in outcomes
                    ),
                    "seconds",
                ),
                ReportColumn("censored", "Censored"): sum(
                    not outcome.find_times or outcome.find_times[0] > horizon for outcome in outcomes
                ),
            }


def _compute_find_intervals(outcomes: Iterable[TaskOutcome]) -> _ValuesByOrdinal:
    """Compute the seconds between successive finds in find-many tasks, the first from the task's start."""
    return _transpose_series(
        [end - start for start, end in pairwise([0, *outcome.find_times])]
        for outcome in outcomes
        if outcome.task.goal == "find_many"
    )


def _iter_find_time_rows(find_intervals: Mapping[str, _ValuesByOrdinal]) -> Iterator[ReportRow]:
    for interface, intervals_by_ordinal in find_intervals.items():
        for ordinal, intervals in enumerate(intervals_by_ordinal, 1):
            yield {
                _INTERFACE: interface,
                ReportColumn("find", "Find"): ordinal,
                _TASK_COUNT: len(intervals),
                _SECONDS: _format_mean(intervals),
            }


def _iter_documents_followed_rows(interactions: InteractionAnalysis) -> Iterator[ReportRow]:
    for interface, outcomes in interactions.outcomes_by_interface.items():
        click_counts = [len(click_log.click_indices) for click_log in _collect_click_logs(outcomes)]
        histogram = Counter(min(count, _MAX_FOLLOWED_COUNT) for count in click_counts)
        row: dict[str, CellContent] = {
            _INTERFACE: interface,
            _QUERY_COUNT: len(click_counts),
            columns.MEAN: _format_mean(click_counts),
        }
        for count in range(_MAX_FOLLOWED_COUNT + 1):
            heading = f"{count}+" if count == _MAX_FOLLOWED_COUNT else str(count)
            row[ReportColumn(str(count), heading)] = format_proportion(histogram[count], len(click_counts))
        yield row


def _compute_click_statistics(outcomes: Iterable[TaskOutcome], seed: int) -> _ClickStatistics:
    click_logs = [click_log for click_log in _collect_click_logs(outcomes) if click_log.click_indices]
    replays = [
        click_log.replay_clicks(create_rng(seed, random_streams.CLICK_REPLAY, click_log.search.id))
        for click_log in click_logs
    ]
    return _ClickStatistics(
        followed_cluster_counts=_transpose_series(
            click_log.cumulative_subset_counts for click_log in click_logs
        ),
        replayed_cluster_counts=_transpose_series(real_counts.tolist() for real_counts, _ in replays),
        random_cluster_counts=_transpose_series(random_counts.tolist() for _, random_counts in replays),
        seconds=_transpose_series(click_log.inter_click_seconds for click_log in click_logs),
        snippet_counts=_transpose_series(
            [distance.snippet_count for distance in click_log.click_distances] for click_log in click_logs
        ),
        distances=_transpose_series(list(map(sum, click_log.click_distances)) for click_log in click_logs),
    )


def _iter_click_rows(click_statistics: Mapping[str, _ClickStatistics]) -> Iterator[ReportRow]:
    for interface, clicks in click_statistics.items():
        for ordinal, values in enumerate(zip_longest(*clicks, fillvalue=()), 1):
            followed_counts, replayed_counts, random_counts, seconds, snippet_counts, distances = values
            yield {
                _INTERFACE: interface,
                ReportColumn("click", "Click"): ordinal,
                _QUERY_COUNT: len(distances),
                ReportColumn("clusters_followed", "Clusters followed"): _format_mean(followed_counts),
                ReportColumn("replayed", "Replayed"): _format_mean(replayed_counts),
                ReportColumn("random", "Random"): _format_mean(random_counts),
                _SECONDS: _format_mean(seconds),
                ReportColumn("snippets_passed", "Snippets passed"): _format_mean(snippet_counts),
                ReportColumn("distance", "Distance"): _format_mean(distances),
            }


def _get_relevance_labels(results: Sequence[ResultData]) -> list[bool] | None:
    """Return the participant's judgements if complete, else the qrels if complete, else None."""
    if all(result.relevant is not None for result in results):
        return [bool(result.relevant) for result in results]
    if all(result.known_grade is not None for result in results):
        return [bool(result.known_grade) for result in results]
    return None


def _measure_dismissal(click_log: ClickLog) -> _DismissalOutcome | None:
    """Return None if there are no unmarked results, or their relevance is not fully known."""
    unmarked_results = {
        document_id: result
        for document_id, result in click_log.search.results.items()
        if document_id not in click_log.marked_before_dismissal
    }
    labels = _get_relevance_labels(list(unmarked_results.values()))
    if not labels:
        return None
    is_relevant = np.array(labels)
    is_removed = np.isin(list(unmarked_results), list(click_log.removed_document_ids))
    return _DismissalOutcome(
        dismissed_cluster_count=len(click_log.dismissed_cluster_ids),
        relevant_count=int(is_relevant.sum()),
        removed_relevant_count=int((is_relevant & is_removed).sum()),
        expected_removed_relevant_count=float(is_removed.sum() * is_relevant.mean()),
        irrelevant_count=int((~is_relevant).sum()),
        removed_irrelevant_count=int((~is_relevant & is_removed).sum()),
    )


def _iter_dismissal_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    for interface, outcomes in analysis.interaction_analysis.outcomes_by_interface.items():
        click_logs = _collect_click_logs(outcomes)
        logs_with_dismissal = [click_log for click_log in click_logs if click_log.dismissed_cluster_ids]
        if not logs_with_dismissal:
            continue
        dismissals = []
        excess_losses = []
        for click_log in logs_with_dismissal:
            if dismissal := _measure_dismissal(click_log):
                dismissals.append(dismissal)
                excess_loss = dismissal.removed_relevant_count - dismissal.expected_removed_relevant_count
                excess_losses.append((analysis.contexts.get_search_context(click_log.search), excess_loss))
        means = {}
        p_value = None
        if dismissals:
            means = dict(
                zip(_DismissalOutcome._fields, np.array(dismissals, float).mean(axis=0).tolist(), strict=True)
            )
            stream_label = random_streams.DISMISSALS.format(interface=interface)
            p_value = analysis.run_one_sample_test(stream_label, excess_losses).p
        yield {
            _INTERFACE: interface,
            _QUERY_COUNT: len(click_logs),
            ReportColumn("with_a_dismissal", "With a dismissal"): len(logs_with_dismissal),
            ReportColumn("judged", "Judged"): len(dismissals),
            **{
                column: format_number_cell(means.get(field), ".1f")
                for field, column in _DISMISSAL_COLUMNS.items()
            },
            columns.P_VALUE: format_p_value(p_value),
        }


def _iter_server_time_rows(interactions: InteractionAnalysis) -> Iterator[ReportRow]:
    for interface, outcomes in interactions.outcomes_by_interface.items():
        latencies_ms = [
            interaction.server_ms
            for outcome in outcomes
            for interaction in outcome.task.interactions
            if interaction.action in _VIEW_BUILDING_ACTIONS
        ]
        if latencies_ms:
            median_ms, p95_ms = np.percentile(latencies_ms, [50, 95]).tolist()
            yield {
                _INTERFACE: interface,
                ReportColumn("views", "Views"): len(latencies_ms),
                columns.MEDIAN: format_number_cell(median_ms, ".1f"),
                ReportColumn("p95", "p95"): format_number_cell(p95_ms, ".1f"),
            }


def _iter_task_measure_rows(interactions: InteractionAnalysis) -> Iterator[ReportRow]:
    for interface, outcomes in interactions.outcomes_by_interface.items():
        for outcome in outcomes:
            measures = outcome.measures
            yield {
                ReportColumn("task", "Task"): outcome.task.id,
                columns.PARTICIPANT: outcome.participant_id,
                _INTERFACE: interface,
                columns.TOPIC: outcome.task.search.topic,
                **{
                    column: format_measure(measures.get(measure), UNIT_BY_TASK_MEASURE[measure])
                    for measure, column in _TASK_MEASURE_COLUMNS.items()
                },
            }
