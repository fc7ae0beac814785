"""Effects of the design: first rankings, order effects, position bias and step durations."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from analysis import random_streams
from analysis.dataset.records import SearchData
from analysis.inference.contrasts import ArmComparison, Contrast, Outcome
from analysis.inference.observations import ObservationContext, Observations
from analysis.measure_names import TOP_VS_LIST
from analysis.reports.labels import StudyLabels
from analysis.reports.main_tests import estimate_paired_means
from analysis.reports.rendering import charts, columns
from analysis.reports.rendering.blocks import (
    ReportCell,
    ReportColumn,
    ReportFigure,
    ReportRow,
    ReportSection,
    ReportTable,
    format_number_cell,
    format_percent,
)
from analysis.reports.rendering.columns import (
    build_estimate_columns,
)
from analysis.reports.sections.contrasts import build_contrast_table
from analysis.results import AnalysisResults
from analysis.stats.significance import Estimate, apply_holm_correction

_COLUMN_BY_PERCENTILE = {
    5: ReportColumn("5", "5%"),
    25: ReportColumn("25", "25%"),
    50: columns.MEDIAN,
    75: ReportColumn("75", "75%"),
    95: ReportColumn("95", "95%"),
}


class _PairedObservation(NamedTuple):
    context: ObservationContext
    a: float
    b: float


class _RankingSkill(NamedTuple):
    presentation_order: int | None
    skill: float
    """The top clusters' precision minus the ranked list's, minus the chance level of that difference."""


type _SkillsBySearch = dict[SearchData, list[_RankingSkill]]


def build_design_effects_section(analysis: AnalysisResults) -> ReportSection:
    labels = StudyLabels(analysis.sample.study)
    seconds_by_step = defaultdict(list)
    for session in analysis.sample.sessions:
        for step, seconds in session.seconds_by_step.items():
            seconds_by_step[step].append(seconds)
    duration_figure = ReportFigure(
        "step_times",
        "Time per step. A box holds the middle half of the sessions, and its whiskers 90%.",
        partial(
            charts.draw_step_duration_box_plot,
            seconds_by_step={
                labels.get_step_title(step): seconds for step, seconds in seconds_by_step.items()
            },
        ),
    )
    return ReportSection(
        "Order and time",
        [
            build_contrast_table(
                analysis,
                "first_rankings",
                "One representation against another, on first rankings only",
                _compute_first_ranking_contrasts(analysis),
                "Each participant's very first ranking, which has no carry-over effect.",
            ),
            _build_order_effects_table(analysis),
            *([duration_figure] if seconds_by_step else []),
            ReportTable(
                "times",
                "Seconds per step",
                [
                    _build_step_duration_row(ReportCell(labels.get_step_title(step), step), durations)
                    for step, durations in seconds_by_step.items()
                ],
            ),
        ],
    )


def _find_first_ranked_searches(analysis: AnalysisResults) -> set[SearchData]:
    """Find each participant's first non-practice search with a ranking, even if it is excluded."""
    search_by_participant: dict[str, SearchData] = {}
    for search in analysis.sample.study.searches:
        if search.rankings and not search.practice:
            search_by_participant.setdefault(search.session.participant, search)
    return set(search_by_participant.values())


def _get_presentation_order(search: SearchData, representation: str) -> int | None:
    return search.rankings[representation].presentation_order if representation in search.rankings else None


def _compute_first_ranking_contrasts(analysis: AnalysisResults) -> list[Contrast]:
    """Contrast representations between subjects on first rankings, which have no carry-over effect."""
    first_rankings = {
        (search.id, f"Rep-{representation}")
        for search in _find_first_ranked_searches(analysis)
        for representation, ranking in search.rankings.items()
        if ranking.presentation_order == 1
    }
    contrasts = []
    for k in analysis.levels:
        outcome = Outcome("ranking", TOP_VS_LIST, "precision", k)
        if outcome not in analysis.observations:
            continue
        observations = analysis.observations[outcome]
        tasks = observations.factors["task"]
        representations = observations.factors["representation"]
        is_first = [
            (tasks.labels[task], representations.labels[representation]) in first_rankings
            for task, representation in zip(tasks.codes, representations.codes, strict=True)
        ]
        arms = ArmComparison(
            outcome, observations.select_rows(np.array(is_first)), "representation", analysis.seed
        )
        contrasts += [
            arms.compute_contrast("first_rankings", pair, analysis.get_margin(outcome))
            for pair in arms.list_pairs()
        ]
    apply_holm_correction(contrast.by_participant for contrast in contrasts)
    return contrasts


def _collect_ranking_skills(analysis: AnalysisResults) -> _SkillsBySearch:
    skills_by_search: _SkillsBySearch = defaultdict(list)
    pairs_by_representation = analysis.get_paired_values_by_representation(TOP_VS_LIST, analysis.levels[0])
    for representation, pairs in pairs_by_representation.items():
        skills = pairs.chance_adjusted_differences.tolist()
        for search_index, skill in zip(pairs.search_indices.tolist(), skills, strict=True):
            search = analysis.searches[search_index]
            skills_by_search[search].append(
                _RankingSkill(_get_presentation_order(search, representation), skill)
            )
    return skills_by_search


def _build_order_effects_table(analysis: AnalysisResults) -> ReportTable:
    skills_by_search = _collect_ranking_skills(analysis)
    # The label of side a also seeds the random stream of the effect's permutation test.
    effects = [
        (
            random_streams.LATER_RANKINGS,
            "in its first",
            list(_iter_later_and_first_ranking_skills(analysis, skills_by_search)),
        ),
        (
            random_streams.LATER_SEARCHES,
            "in their first",
            list(_iter_later_and_first_search_skills(analysis, skills_by_search)),
        ),
        (random_streams.TOP_OF_PAGE, "by chance", list(_iter_top_position_rates(analysis))),
        (random_streams.SECOND_HALF, "in the first", list(_iter_relevance_rates_by_half(analysis))),
    ]
    effects = [(label_a, label_b, observations) for label_a, label_b, observations in effects if observations]
    estimates = [
        analysis.run_one_sample_test(label_a, [(context, a - b) for context, a, b in observations])
        for label_a, _, observations in effects
    ]
    apply_holm_correction(estimates)
    rows = [
        _build_order_effect_row(f"a: {label_a}. b: {label_b}.", observations, estimate)
        for (label_a, label_b, observations), estimate in zip(effects, estimates, strict=True)
    ]
    note = (
        "All are exploratory. “Skill” is the top cluster's lead over the list, minus its chance level. "
        "Unless clusters were shuffled, the top of the page holds the strongest seed, and the effects are "
        f"confounded. {columns.describe_methods(estimates)}"
    )
    return ReportTable("order_effects", "Effects of order and position", rows, note)


def _build_order_effect_row(effect: str, pairs: list[_PairedObservation], estimate: Estimate) -> ReportRow:
    contexts, values_a, values_b = zip(*pairs, strict=True)
    side_a = Observations.from_contexts(contexts, values_a)
    mean_a, mean_b = estimate_paired_means(side_a, replace(side_a, values=np.array(values_b)), estimate)
    return {
        ReportColumn("effect", "Effect"): effect,
        columns.PARTICIPANT_COUNT: estimate.participants,
        columns.SIDE_A: format_percent(mean_a.mean),
        columns.SIDE_B: format_percent(mean_b.mean),
        **build_estimate_columns(estimate, "precision"),
        columns.METHOD: columns.format_method(estimate),
    }


def _iter_later_and_first_ranking_skills(
    analysis: AnalysisResults, skills_by_search: _SkillsBySearch
) -> Iterator[_PairedObservation]:
    """Pair the skill in each later ranking of a search (a) with the skill in its first ranking (b)."""
    for search, rankings in skills_by_search.items():
        first_skills = [skill for order, skill in rankings if order == 1]
        later_skills = [skill for order, skill in rankings if order and order > 1]
        for first_skill, later_skill in product(first_skills, later_skills):
            yield _PairedObservation(analysis.contexts.get_search_context(search), later_skill, first_skill)


def _iter_later_and_first_search_skills(
    analysis: AnalysisResults, skills_by_search: _SkillsBySearch
) -> Iterator[_PairedObservation]:
    """Pair the mean skill in each later search of a participant (a) with that in their first search (b)."""
    mean_skills = {
        search: sum(ranking.skill for ranking in rankings) / len(rankings)
        for search, rankings in skills_by_search.items()
    }
    first_search_by_participant = {
        search.session.participant: search
        for search in _find_first_ranked_searches(analysis)
        if search in mean_skills
    }
    for search, mean_skill in mean_skills.items():
        first_search = first_search_by_participant.get(search.session.participant)
        if first_search is not None and first_search is not search:
            yield _PairedObservation(
                analysis.contexts.get_search_context(search), mean_skill, mean_skills[first_search]
            )


def _iter_top_position_rates(analysis: AnalysisResults) -> Iterator[_PairedObservation]:
    """Measure position bias: whether the topmost cluster got the best rank (a), and the chance of it (b)."""
    for search in analysis.searches:
        for ranking in search.rankings.values():
            best_rank = min((rank for rank in ranking.ranks.values() if rank is not None), default=None)
            if best_rank is None or None in ranking.positions.values():
                continue
            positions = [
                ranking.positions[cluster_id]
                for cluster_id, rank in ranking.ranks.items()
                if rank == best_rank
            ]
            yield _PairedObservation(
                analysis.contexts.get_search_context(search),
                float(1 in positions),
                len(positions) / len(ranking.ranks),
            )


def _iter_relevance_rates_by_half(analysis: AnalysisResults) -> Iterator[_PairedObservation]:
    """Pair the proportion judged relevant in the second half of the judging order (a) with the first (b)."""
    for search in analysis.searches:
        judgements = sorted(
            (result.position, bool(result.relevant)) for result in search.results.values() if result.position
        )
        labels = [is_relevant for _, is_relevant in judgements]
        if half_length := len(labels) // 2:
            second_half_rate = sum(labels[-half_length:]) / half_length
            first_half_rate = sum(labels[:half_length]) / half_length
            yield _PairedObservation(
                analysis.contexts.get_search_context(search), second_half_rate, first_half_rate
            )


def _build_step_duration_row(step: ReportCell, durations: list[float]) -> ReportRow:
    percentiles = np.percentile(durations, list(_COLUMN_BY_PERCENTILE))
    return {
        ReportColumn("step", "Step"): step,
        columns.SESSION_COUNT: len(durations),
        **{
            column: format_number_cell(seconds, ",.0f")
            for column, seconds in zip(_COLUMN_BY_PERCENTILE.values(), percentiles, strict=True)
        },
    }
