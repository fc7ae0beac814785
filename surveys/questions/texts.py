"""Free-text questions."""

from typing import Literal

from surveys.questions.base import Input, Question
from surveys.wording import Say


class ShortText(Question):
    type: Literal["short_text"]

    def inputs(self, translate: Say) -> list[Input]:
        return [Input(self.id, "line")]


class LongText(Question):
    type: Literal["long_text"]

    def inputs(self, translate: Say) -> list[Input]:
        return [Input(self.id, "text")]
