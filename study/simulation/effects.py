"""Planted effects: the arms of a study, and the effect size that applies to each step."""

from collections.abc import Iterable, Mapping

from analysis.dataset.task_layout import StepPlacement, TaskLayout
from clusterstudy.common.errors import InputError
from study.definition.document import Block, StudyDocument, walk_step_tree
from study.steps.base import Step
from study.steps.browse import BrowseStep
from study.steps.questionnaire import Questionnaire

type _DocumentsByCondition = Mapping[str, StudyDocument[Step]]

MAX_EFFECT_SIZE = 3
EFFECT_DESCRIPTION = (
    "participants rank better, find more, are faster and give higher ratings in ARM, by SIZE standard "
    f"deviations (-{MAX_EFFECT_SIZE} to {MAX_EFFECT_SIZE})"
)


def parse_effects(specifications: Iterable[str]) -> dict[str, float]:
    """Parse strings of the form ARM=SIZE, and return the size by arm."""
    effects = {}
    for specification in specifications:
        arm, _, size = specification.rpartition("=")  # An interface name may contain "=".
        arm = arm.strip()
        format_error = InputError(f'An effect must be ARM=SIZE, such as list=0.5, got "{specification}".')
        if not arm:
            raise format_error
        if arm in effects:
            raise InputError(f'The arm "{arm}" has more than one effect. Specify each arm once.')
        try:
            effects[arm] = float(size)
        except ValueError:
            raise format_error from None
    return effects


def validate_effects(effects: Mapping[str, float], documents_by_condition: _DocumentsByCondition) -> None:
    arms = list_arms(documents_by_condition)
    for arm, size in effects.items():
        if arm not in arms:
            raise InputError(f'An effect has the unknown arm "{arm}". The arms are {format_arms(arms)}.')
        if not abs(size) <= MAX_EFFECT_SIZE:  # Also rejects NaN.
            raise InputError(
                f'The effect size of "{arm}" must be from -{MAX_EFFECT_SIZE} to {MAX_EFFECT_SIZE}, '
                f"got {size:g}."
            )


def format_arms(arms: Iterable[str]) -> str:
    return ", ".join(f'"{arm}"' for arm in arms)


def list_arms(documents_by_condition: _DocumentsByCondition) -> list[str]:
    """Return the condition ids, interface names, representations and block ids, in alphabetical order."""
    return sorted(
        {
            arm
            for condition, study_document in documents_by_condition.items()
            for step_arms in _find_arms_by_step(condition, study_document).values()
            for arm in step_arms
        }
    )


def compute_effects_by_step(
    effects: Mapping[str, float], condition: str, study_document: StudyDocument[Step]
) -> dict[str, float]:
    """Return, by step id, the sum of the effect sizes of the step's arms."""
    return {
        step_id: sum(effects.get(arm, 0) for arm in sorted(arms))
        for step_id, arms in _find_arms_by_step(condition, study_document).items()
    }


def _find_arms_by_step(condition: str, study_document: StudyDocument[Step]) -> dict[str, set[str]]:
    blocks_by_path = {
        path: node for path, node in walk_step_tree(study_document.steps) if isinstance(node, Block)
    }
    layout = TaskLayout.from_document(study_document.model_dump())
    arms_by_step = {}
    for step_path, step in study_document.iter_steps_with_paths():
        if step.skip:
            continue
        enclosing_blocks = [block for path, block in blocks_by_path.items() if step_path[: len(path)] == path]
        arms = {condition, *_get_interfaces([step]), *_get_representations([step])}
        arms.update(block.id for block in enclosing_blocks if block.id)
        if isinstance(step, Questionnaire):
            placement = layout.placements.get(step.id, StepPlacement())
            arms.update(_find_task_arms(placement.query_step, study_document, layout))
            if placement.timing == "before":
                arms.clear()  # An arm cannot affect an earlier answer, so its effect appears in the gain.
        arms_by_step[step.id] = arms
    return arms_by_step


def _find_task_arms(query_step: str, study_document: StudyDocument[Step], layout: TaskLayout) -> set[str]:
    """Return the interface and the representation of the task of `query_step`, unless it has several."""
    steps = [
        step
        for step in study_document.iter_steps()
        if query_step and layout.placements.get(step.id, StepPlacement()).query_step == query_step
    ]
    return {
        arm
        for arms in (_get_interfaces(steps), _get_representations(steps))
        if len(arms) == 1
        for arm in arms
    }


def _get_interfaces(steps: Iterable[Step]) -> set[str]:
    return {step.name for step in steps if isinstance(step, BrowseStep)}


def _get_representations(steps: Iterable[Step]) -> set[str]:
    return {representation for step in steps for representation in step.get_required_representations()}
