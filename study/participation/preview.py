"""Researchers' previews, which start at any step. They hold no quota slot and are excluded from the data."""

from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.errors import InputError
from study.counterbalancing import DesignCell
from study.log import lock_session
from study.models import Participant, StudyVersion
from study.participation import navigation
from study.steps.query import QueryStep


def start_preview(version: StudyVersion, cell: DesignCell, step_id: str, query: str) -> Participant:
    """Create a preview participant at `step_id`, submitting `query` to the last query step before it.

    If the query is rejected, the participant stays at the query step.
    """
    participant = navigation.create_test_participant(version, cell, ParticipantKind.PREVIEW)
    plan = participant.sessions.get().plan
    if step_id and step_id not in plan:
        raise InputError(f'The condition "{cell.condition}" skips the step "{step_id}".')
    target_position = plan.index(step_id) if step_id else 0
    steps_by_id = navigation.load_visit(participant).steps_by_id
    query_positions = [
        position for position in range(target_position) if isinstance(steps_by_id[plan[position]], QueryStep)
    ]
    if query_positions:
        _skip_to_step(participant, query_positions[-1])
        _submit_query(participant, query)
        if navigation.load_visit(participant).session.position == query_positions[-1]:
            return participant
    _skip_to_step(participant, target_position)
    return participant


def _submit_query(participant: Participant, query: str) -> None:
    """Submit `query` or, if it is empty, the step's initial query or its first suggestion."""
    visit = navigation.load_visit(participant)
    assert isinstance(visit.step, QueryStep)
    query = query or visit.step.get_initial_query(visit) or next(iter(visit.step.suggestions), "")
    navigation.submit_form(visit, {"step": visit.page_id, "query": query})


def _skip_to_step(participant: Participant, position: int) -> None:
    visit = navigation.load_visit(participant)
    if position != visit.session.position:
        with lock_session(visit.session) as log:
            log.add_event("preview_jumped", to=visit.session.plan[position])
            log.session.turn += 1
            navigation.move_to_step(position, visit, log)
