"""The instructions step: a page of text without inputs."""

from typing import ClassVar, Literal

from study.steps.base import Step


class Instructions(Step):
    type: Literal["instructions"]

    can_be_first: ClassVar[bool] = True
