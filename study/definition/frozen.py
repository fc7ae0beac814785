"""Validators that apply only to drafts.

A version is validated when it is frozen, and must still load after plugins or limits have changed.
"""

from collections.abc import Callable

from pydantic import AfterValidator, ValidationInfo

FROZEN_CONTEXT = "frozen"
"""The pydantic validation context of a frozen version."""


def is_draft(info: ValidationInfo) -> bool:
    return bool(info.context != FROZEN_CONTEXT)


def create_draft_validator[T](validate: Callable[[T], T]) -> AfterValidator:
    return AfterValidator(lambda value, info: validate(value) if is_draft(info) else value)
