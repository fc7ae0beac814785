"""The form data that a simulated participant submits for each step type."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from analysis.simulation.behaviour import rank_clusters
from clusterstudy.common.errors import InputError
from study.simulation.browse_policy import BrowsePolicy
from study.simulation.information_needs import InformationNeed, InformationNeedPool
from study.simulation.participant import Person
from study.steps.base import Step, Visit
from study.steps.browse import BrowseStep
from study.steps.consent import Consent
from study.steps.done import DoneStep
from study.steps.judge import JudgeStep
from study.steps.query import QueryForm, QueryStep
from study.steps.questionnaire import Questionnaire
from study.steps.rank_clusters import RankClusters
from surveys.simulating import simulate_answer

_MAX_QUERY_ATTEMPTS = 20

# These durations are assumptions. They are not fitted to data.
_SECONDS_PER_JUDGEMENT = 12.0
_SECONDS_PER_CLUSTER = 15.0
_SECONDS_PER_QUESTION = 15.0
_DEFAULT_STEP_SECONDS = 40.0
_DEFAULT_TIME_LIMIT_SECONDS = 300
_USED_TIME_PROPORTION = 0.6


def estimate_step_seconds(visit: Visit) -> float:
    """Return the assumed median duration of the current step."""
    step = visit.step
    if isinstance(step, JudgeStep):
        return _SECONDS_PER_JUDGEMENT * visit.search.size
    if isinstance(step, BrowseStep):
        return _USED_TIME_PROPORTION * (step.time_limit_seconds or _DEFAULT_TIME_LIMIT_SECONDS)
    if isinstance(step, RankClusters):
        return _SECONDS_PER_CLUSTER * len(visit.search.clustering["clusters"])
    if isinstance(step, Questionnaire):
        return _SECONDS_PER_QUESTION * len(step.questions)
    return _DEFAULT_STEP_SECONDS


@singledispatch
def fill_in(step: Step, visit: Visit, participant: Person) -> dict[str, str]:
    """Return the form data for the current page. An unregistered step type submits an empty form."""
    return {}


@fill_in.register
def _fill_in_consent(step: Consent, visit: Visit, participant: Person) -> dict[str, str]:
    return {"consent": "yes"}


@fill_in.register
def _fill_in_done(step: DoneStep, visit: Visit, participant: Person) -> dict[str, str]:
    return {"action": "again"}


@fill_in.register
def _fill_in_questionnaire(step: Questionnaire, visit: Visit, participant: Person) -> dict[str, str]:
    form = step.form(visit, None)
    answers: dict[str, str] = {}
    for question in form.questions:
        answers |= simulate_answer(
            question, visit.translate, participant.attitude, participant.random, participant.get_effect(step)
        )
    return {form.add_prefix(name): value for name, value in answers.items()}


@fill_in.register
def _fill_in_query(step: QueryStep, visit: Visit, participant: Person) -> dict[str, str]:
    form = step.form(visit, None)
    assert isinstance(form, QueryForm)
    attempted_needs = participant.attempted_needs.setdefault((visit.session.round, step.id), [])
    topic = step.get_assigned_topic(visit)
    initial_query = step.get_initial_query(visit)
    if not initial_query and topic and not form.query_choices:
        initial_query = topic.description

    if initial_query and not attempted_needs:
        need = InformationNeed(initial_query)
    else:
        candidates = _list_candidate_needs(step, visit, form, participant.need_pool, attempted_needs)
        if not candidates or len(attempted_needs) == _MAX_QUERY_ATTEMPTS:
            raise InputError(_format_query_failure(step, form))
        need = candidates[participant.random.integers(len(candidates))]
    # An assigned topic remains the information need, whichever query is used for it.
    attempted_needs.append(InformationNeed(need.query) if topic else need)
    return {"query": need.query}


def _list_candidate_needs(
    step: QueryStep,
    visit: Visit,
    form: QueryForm,
    need_pool: InformationNeedPool,
    failed_needs: Sequence[InformationNeed],
) -> list[InformationNeed]:
    """Return the untried needs. After a failure, prefer judged topics, and then the step's suggestions."""
    candidates = need_pool.list_candidates(
        visit.study_document.collection, step.suggestions, tuple(form.query_choices)
    )
    if not failed_needs:
        return candidates
    failed_queries = {need.query for need in failed_needs}
    candidates = [need for need in candidates if need.query not in failed_queries]
    judged_needs = [need for need in candidates if need.topic_id]
    suggestions = () if form.query_choices else step.suggestions
    suggested_needs = [InformationNeed(query) for query in suggestions if query not in failed_queries]
    return judged_needs or suggested_needs or candidates


def _format_query_failure(step: QueryStep, form: QueryForm) -> str:
    message = (
        f'Simulated participants found no query that passes the step "{step.id}". '
        "Give it suggestions that return enough results, or give the collection topics."
    )
    if search := form.latest_search:
        message += f" The last outcome was {search.outcome}. {search.problems}"
    return message.strip()


@fill_in.register
def _fill_in_rank_clusters(step: RankClusters, visit: Visit, participant: Person) -> dict[str, str]:
    relevance = participant.get_relevance(visit)
    relevance_by_id = dict(zip(relevance.document_ids, relevance.true_relevance.tolist(), strict=True))
    precisions = [
        np.mean([relevance_by_id[document_id] for document_id in cluster["documents"]])
        for cluster in visit.search.clustering["clusters"]
    ]
    [ranks] = rank_clusters(np.array([precisions]), participant.get_skill(step), participant.random)
    return {
        f"rank-{position}": str(ranks[cluster_number - 1])
        for position, cluster_number in enumerate(step.get_display_order(visit), 1)
    }


@fill_in.register
def _fill_in_judge(step: JudgeStep, visit: Visit, participant: Person) -> dict[str, str]:
    relevance = participant.get_relevance(visit)
    threshold = step.relevant_from or 1
    grade_count = len(step.grades) or 2
    # Each grade is uniform on its side of the threshold. All arrays have shape (result_count,).
    lower_bounds = np.where(relevance.judged_relevance, threshold, 0)
    upper_bounds = np.where(relevance.judged_relevance, grade_count, threshold)
    grades = participant.random.integers(lower_bounds, upper_bounds)
    values_by_field_name = {
        f"relevant-{position}": str(grade)
        for position, grade in zip(relevance.judging_positions, grades, strict=True)
    }
    return {name: values_by_field_name[name] for name in step.form(visit, None).fields}


@fill_in.register
def _fill_in_browse(step: BrowseStep, visit: Visit, participant: Person) -> dict[str, str]:
    relevance = participant.get_relevance(visit)
    step.prepare_page(visit)
    page = step.get_page(visit)
    if page.task.pk not in participant.browse_policies:
        participant.browse_policies[page.task.pk] = BrowsePolicy(
            rng=participant.random,
            skill=participant.get_skill(step),
            duration_factor=participant.get_duration_factor(step),
            effect=participant.get_effect(step),
            true_relevance=relevance.true_relevance.tolist(),
            judged_relevance=relevance.judged_relevance.tolist(),
        )
    return {"action": str(participant.browse_policies[page.task.pk].simulate_action(page))}
