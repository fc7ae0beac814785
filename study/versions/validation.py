"""Validation that a study document can run, in every condition and in every step order."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from more_itertools import duplicates_everseen

from clusterstudy.common.errors import format_field_path
from study.counterbalancing import count_orders, list_design_cells, plan_session
from study.definition.document import (
    DEFAULT_CONDITION,
    Block,
    Condition,
    DocumentPath,
    StudyDocument,
    walk_step_tree,
)
from study.definition.overrides import apply_overrides
from study.definition.yaml_loader import DocumentIssue, StudyDocumentError, YamlSource, to_yaml
from study.steps import AnyStep
from study.steps.base import Step
from study.versions.plan_validation import find_interface_name_conflicts, find_plan_errors
from study.versions.recruitment_validation import find_recruitment_errors

# mypy infers the parameter as invariant, although the model is frozen.
ConcreteStudyDocument = cast(type[StudyDocument[Step]], StudyDocument[AnyStep])

MAX_DESIGN_CELLS = 10_000  # Every enrolment enumerates the cells.
_VALIDATED_ORDER_COUNT = 60  # Step orders are sampled, since random blocks have too many to enumerate.

type _Error = tuple[DocumentPath, str]


class ResolvedStudyDocument(NamedTuple):
    base: StudyDocument[Step]
    """The study document without overrides, which applies until a condition is assigned."""
    conditions: dict[str, StudyDocument[Step]]


def validate_study_document(source: YamlSource) -> ResolvedStudyDocument:
    """Validate `source` and resolve its conditions. Raise InputError with one line for each error."""
    base = source.validate_as(ConcreteStudyDocument)
    if duplicate_ids := list(duplicates_everseen(condition.id for condition in base.conditions)):
        raise source.build_error(
            ("conditions",), f'two conditions have the id "{duplicate_ids[0]}". Rename one.'
        )
    if base.conditions:
        # The base document itself never runs, so it may have steps that are incompatible with each other.
        _raise_if_errors(source, _find_structure_errors(base))
        conditions = _resolve_conditions(source, base)
    else:
        _raise_if_errors(source, _find_document_errors(base))
        conditions = {DEFAULT_CONDITION: base}
    _raise_if_errors(source, find_plan_errors(base.analysis, conditions))
    _raise_if_errors(source, find_interface_name_conflicts(conditions))
    # The order count is a cheap lower bound, which avoids enumerating a very large design.
    order_count = sum(map(count_orders, conditions.values()))
    if order_count > MAX_DESIGN_CELLS or len(list_design_cells(conditions)) > MAX_DESIGN_CELLS:
        raise source.build_error(
            (), f"the design has over {MAX_DESIGN_CELLS:,} cells. Use random order for some blocks."
        )
    return ResolvedStudyDocument(base, conditions)


def _resolve_conditions(source: YamlSource, base: StudyDocument[Step]) -> dict[str, StudyDocument[Step]]:
    """Return the validated study document of each condition, by id."""
    base_errors = set(_find_document_errors(base))
    conditions = {}
    issues: list[DocumentIssue] = []
    for index, condition in enumerate(base.conditions):
        try:
            study_document, inherited_errors = _resolve_condition(source, condition, base, base_errors)
        except ValueError as error:
            issues += [
                DocumentIssue(("conditions", index), f'in the condition "{condition.id}", {message}')
                for message in _list_error_messages(error)
            ]
            continue
        _raise_if_errors(source, inherited_errors)
        conditions[condition.id] = study_document
    if issues:
        raise source.build_combined_error(issues)
    return conditions


def _resolve_condition(
    source: YamlSource, condition: Condition, base: StudyDocument[Step], base_errors: set[_Error]
) -> tuple[StudyDocument[Step], list[_Error]]:
    """Return the study document of `condition`, and the `base_errors` that it inherits.

    Raise ValueError for errors that its overrides cause.
    """
    condition_source = YamlSource(to_yaml(apply_overrides(source.data, condition.set)), "")
    study_document = condition_source.validate_as(ConcreteStudyDocument)
    errors = list(_find_document_errors(study_document))
    _raise_if_errors(condition_source, (error for error in errors if error not in base_errors))
    if study_document.steps[0] != base.steps[0]:
        raise ValueError("the first step is shown before a condition is assigned, so it cannot differ.")
    return study_document, errors


def _list_error_messages(error: ValueError) -> list[str]:
    if isinstance(error, StudyDocumentError):
        return [issue.message for issue in error.issues]
    return [str(error)]


def _raise_if_errors(source: YamlSource, errors: Iterable[_Error]) -> None:
    issues = [
        DocumentIssue(path, f"{format_field_path(path)} {message}") for path, message in dict.fromkeys(errors)
    ]
    if issues:
        raise source.build_combined_error(issues)


def _find_structure_errors(study_document: StudyDocument[Step]) -> Iterator[_Error]:
    seen_ids: set[str] = set()
    for path, item in walk_step_tree(study_document.steps):
        if item.id in seen_ids:
            yield path, f'has the id "{item.id}", like an earlier step. Rename one.'
        if item.id:
            seen_ids.add(item.id)
    for topic_id in duplicates_everseen(topic.id for topic in study_document.topics):
        yield ("topics",), f'has the id "{topic_id}" twice. Rename one.'
    first_step = study_document.steps[0]
    last_step = study_document.steps[-1]
    if isinstance(first_step, Block) or not first_step.can_be_first or first_step.skip:
        yield (
            ("steps", 0),
            "must be a consent or instructions step, since it is the page that the link opens.",
        )
    if (
        isinstance(last_step, Block)
        or not last_step.is_last
        or last_step.first_session_only
        or last_step.skip
    ):
        yield ("steps", len(study_document.steps) - 1), "must be a done step, for every session."


def _find_document_errors(study_document: StudyDocument[Step]) -> Iterator[_Error]:
    if structure_errors := list(_find_structure_errors(study_document)):
        yield from structure_errors
        return
    steps_by_id = {step.id: step for step in study_document.iter_steps()}
    paths_by_id = {step.id: path for path, step in study_document.iter_steps_with_paths()}
    for plan in _sample_session_plans(study_document):
        steps = [steps_by_id[step_id] for step_id in plan]
        if len(steps) < 2:
            yield ("sessions",), "allows another session, but that would have no steps."
        for position, step in enumerate(steps):
            for message in step.problems(steps[:position], study_document):
                yield paths_by_id[step.id], message
            if step.is_last and position < len(steps) - 1:
                yield paths_by_id[step.id], "ends the session, so it must be the last step."
    yield from find_recruitment_errors(study_document)


def _sample_session_plans(study_document: StudyDocument[Step]) -> list[tuple[str, ...]]:
    """Return distinct step orders of first sessions and, if the study allows them, of later sessions."""
    first_session_flags = (True, False) if study_document.sessions > 1 else (True,)
    plans = (
        plan_session(
            study_document, session_number=index + 1, order_index=index, seed=index, is_first_session=is_first
        )
        for index in range(_VALIDATED_ORDER_COUNT)
        for is_first in first_session_flags
    )
    return list(dict.fromkeys(map(tuple, plans)))
