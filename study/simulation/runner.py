"""Runs simulated participants through a study's real forms."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import timedelta
from random import Random

import numpy as np
from django.db.models import F

from analysis import Behaviour
from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.errors import InputError
from study.counterbalancing import DesignCell, draw_cell, list_design_cells
from study.determinism import run_deterministically
from study.models import Participant, Session, Study, StudyVersion
from study.participation import navigation
from study.participation.erasure import erase_simulated_participants
from study.simulation.effects import compute_effects_by_step, validate_effects
from study.simulation.filling import estimate_step_seconds, fill_in
from study.simulation.information_needs import InformationNeedPool
from study.simulation.participant import Person
from study.steps.base import StepForm, Visit
from study.versions.snapshots import load_study_document

MAX_PARTICIPANTS = 10_000

_LOG_STEP_DURATION_SD = 0.3  # The assumed within-participant variation in speed.


def require_published_version(study: Study) -> StudyVersion:
    if study.current is None:
        raise InputError(f'Publish the study "{study.slug}" first. It need not be open.')
    return study.current


def simulate_participants(
    study: Study,
    participant_count: int,
    behaviour: Behaviour,
    *,
    seed: int = 0,
    replace: bool = False,
    effects: Mapping[str, float] | None = None,
    report_progress: Callable[[float], None] = lambda proportion: None,
) -> Counter[str]:
    """Add simulated participants to `study`, and return the number of their sessions in each status.

    `effects` has the planted effect size of each arm, in standard deviations.
    """
    version = require_published_version(study)
    conditions = load_study_document(version).conditions
    effects = effects or {}
    validate_effects(effects, conditions)
    step_effects_by_condition = {
        condition: compute_effects_by_step(effects, condition, study_document)
        for condition, study_document in conditions.items()
    }
    if replace:
        erase_simulated_participants(study)
    navigation.reset_simulated_session_counts(version)
    cells = list_design_cells(conditions)
    need_pool = InformationNeedPool(version)
    existing_participants = study.participants.filter(kind=ParticipantKind.SIMULATED)
    counts_by_cell = Counter(
        DesignCell(*cell) for cell in existing_participants.values_list("condition", "order", "rotation")
    )
    status_counts: Counter[str] = Counter()
    for index in range(participant_count):
        # The seeds count existing participants too, so that a second run does not duplicate the first.
        participant_index = counts_by_cell.total()
        cell = draw_cell(cells, counts_by_cell, Random(f"{seed} {participant_index}"))
        counts_by_cell[cell] += 1
        rng = np.random.default_rng([seed, participant_index])
        agent = Person(behaviour, need_pool, rng, step_effects_by_condition[cell.condition])
        with run_deterministically(f"{seed} {participant_index} sessions"):
            participant = navigation.create_test_participant(version, cell, ParticipantKind.SIMULATED)
            _simulate_participant(participant, agent)
        status_counts.update(participant.sessions.values_list("status", flat=True))
        report_progress((index + 1) / participant_count)
    return status_counts


def _simulate_participant(participant: Participant, agent: Person) -> None:
    """Submit the forms of `participant` until `agent` finishes, is excluded or drops out."""
    dropout_position = None
    last_timed_step = None
    while True:
        visit = navigation.load_visit(participant)
        session = visit.session
        if session.round > agent.completed_session_count and dropout_position is None:
            dropout_position = int(agent.random.integers(max(1, len(session.plan) - 1)))
        has_finished = visit.step.is_last and not _should_start_next_session(visit, agent)
        if has_finished or session.has_ended_early or session.position == dropout_position:
            return
        current_step = (session.round, session.position)
        if current_step != last_timed_step:
            _simulate_step_duration(visit, agent)
            last_timed_step = current_step
        outcome = navigation.submit_form(visit, {"step": visit.page_id, **fill_in(visit.step, visit, agent)})
        if isinstance(outcome, StepForm) and "query" not in outcome.errors:
            raise InputError(
                f'A simulated participant could not pass the step "{visit.step.id}": '
                f"{outcome.errors.as_text()}"
            )


def _should_start_next_session(visit: Visit, agent: Person) -> bool:
    """`visit` must be at the last step, whose only action starts another session."""
    return visit.session.round < agent.behaviour.sessions and bool(visit.step.get_actions(visit))


def _simulate_step_duration(visit: Visit, agent: Person) -> None:
    """Backdate `Session.arrived_at` by a log-normal duration, instead of waiting."""
    median_seconds = estimate_step_seconds(visit) * agent.get_duration_factor(visit.step)
    duration = timedelta(seconds=median_seconds * agent.random.lognormal(0, _LOG_STEP_DURATION_SD))
    Session.objects.filter(pk=visit.session.pk).update(arrived_at=F("arrived_at") - duration)
