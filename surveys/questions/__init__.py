"""The question types. To add one, subclass `Question` in this package and add it to `AnyQuestion`."""

from typing import Annotated

from pydantic import Field

from surveys.questions.choices import MultipleChoice, RankingQuestion, SingleChoice, YesNo
from surveys.questions.numbers import Number, Slider
from surveys.questions.ratings import Likert, LikertMatrix, SemanticDifferential
from surveys.questions.texts import LongText, ShortText

AnyQuestion = Annotated[
    ShortText
    | LongText
    | Number
    | Slider
    | YesNo
    | SingleChoice
    | MultipleChoice
    | RankingQuestion
    | Likert
    | LikertMatrix
    | SemanticDifferential,
    Field(discriminator="type"),
]
