"""Applying a condition's overrides to the unvalidated data of a study document."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from study.definition.document import StudyDocument

# These are needed before a condition is assigned, or apply across all conditions.
_STUDY_WIDE_KEYS = (
    "slug",
    "conditions",
    "quota",
    "time_limit_minutes",
    "fastest_minutes",
    "delete_on",
    "follows",
    "embed_in",
    "analysis",
)
_ENTRY_LINK_PATHS = (
    "recruitment",
    "recruitment.through",
    "recruitment.id_parameter",
    "recruitment.submission_parameter",
)


def apply_overrides(data: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy with each dotted path set. Steps, questions and topics are addressed by id."""
    result = copy.deepcopy(data)
    for path, value in overrides.items():
        key, *remaining_keys = path.split(".")
        if key in _STUDY_WIDE_KEYS or path in _ENTRY_LINK_PATHS:
            raise ValueError(f"{path} is the same for the whole study, so a condition cannot set it.")
        steps = dict(_iter_steps_with_ids(result.get("steps")))
        step = steps.get(key) if remaining_keys else None
        if step is None and key not in StudyDocument.model_fields:
            raise ValueError(
                f"{path} starts with neither a setting nor a step. The steps are {', '.join(steps)}."
            )
        if step:
            _set_path_value(step, remaining_keys, value, path)
        else:
            _set_path_value(result, [key, *remaining_keys], value, path)
    return result


def _iter_steps_with_ids(steps: object) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(steps, list):
        return
    for step in steps:
        if isinstance(step, dict):
            if isinstance(step.get("id"), str):
                yield step["id"], step
            yield from _iter_steps_with_ids(step.get("steps"))


def _set_path_value(node: Any, keys: list[str], value: Any, path: str) -> None:
    key, *remaining_keys = keys
    if isinstance(node, list) and remaining_keys:
        items_by_id = {str(item.get("id")): item for item in node if isinstance(item, dict)}
        if key not in items_by_id:
            raise ValueError(f'{path} names "{key}". Choose one of {", ".join(items_by_id)}.')
        _set_path_value(items_by_id[key], remaining_keys, value, path)
    elif not isinstance(node, dict):
        raise ValueError(f"{path} does not lead to a setting.")
    elif remaining_keys:
        _set_path_value(node.setdefault(key, {}), remaining_keys, value, path)
    elif isinstance(value, dict) and isinstance(node.get(key), dict):
        for child_key, child_value in value.items():
            _set_path_value(node[key], [child_key], child_value, path)
    else:
        node[key] = value
