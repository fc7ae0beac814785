"""Likert and semantic differential questions. Ratings are numbered from 1, and averaged into scales."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from clusterstudy.common.config_model import ConfigModel, Identifier
from surveys.questions.base import (
    AcceptedAnswersQuestion,
    AnswerValues,
    Input,
    ItemRating,
    OptionLabels,
    Question,
)
from surveys.wording import Say

_DEFAULT_LIKERT_LABELS = ("Strongly disagree", "Disagree", "Neither", "Agree", "Strongly agree")
_MIN_STRAIGHT_LINING_ITEMS = 4
"""With fewer items, identical ratings are too common among attentive participants."""


class _ScoredItem(ConfigModel):
    scales: tuple[Identifier, ...] = Field(
        (), description="The scales and subscales to which the item belongs."
    )
    reverse: bool = Field(False, description="The item is reverse-scored.")

    def compute_rating(self, value: str, point_count: int) -> ItemRating:
        if not value:
            return ItemRating(self.scales, None, point_count, self.reverse)
        score = point_count + 1 - int(value) if self.reverse else int(value)
        return ItemRating(self.scales, score, point_count, self.reverse)


def _enumerate_options(labels: Sequence[str]) -> tuple[tuple[str, str], ...]:
    return tuple((str(number), label) for number, label in enumerate(labels, 1))


class Likert(_ScoredItem, AcceptedAnswersQuestion):
    type: Literal["likert"]
    points: OptionLabels = Field(
        _DEFAULT_LIKERT_LABELS, min_length=2, description="The label of each point, lowest first."
    )

    def inputs(self, translate: Say) -> list[Input]:
        return [Input(self.id, "scale", options=_enumerate_options(self.points))]

    def get_possible_answers(self) -> tuple[str, ...]:
        return tuple(dict(_enumerate_options(self.points)))

    def iter_ratings(self, stored_values: AnswerValues) -> Iterator[ItemRating]:
        yield self.compute_rating(stored_values.get(self.id, ""), len(self.points))


class _MatrixItem(_ScoredItem):
    id: Identifier = Field(description="Follows the question's id in answers.csv.")


class LikertStatement(_MatrixItem):
    text: str = Field(min_length=1, description="The statement to rate.")


class Opposites(_MatrixItem):
    left: str = Field(min_length=1, description="Anchor label of point 1.")
    right: str = Field(min_length=1, description="Anchor label of the last point.")


class _MatrixQuestion(Question):
    items: tuple[_MatrixItem, ...]
    shuffle: bool = Field(False, description="Randomise the order of items for each session.")

    @model_validator(mode="after")
    def _validate_item_ids(self) -> Self:
        item_ids = [item.id for item in self.items]
        for index, item_id in enumerate(item_ids):
            if item_id in item_ids[:index]:
                raise ValueError(f'item ids must be distinct, got "{item_id}" more than once.')
        return self

    @abstractmethod
    def get_point_count(self) -> int: ...

    def should_shuffle(self) -> bool:
        return self.shuffle

    def problem_with_answer(self, values: AnswerValues, translate: Say) -> str | None:
        return translate("row_missing") if self.required and not all(values.values()) else None

    def iter_ratings(self, stored_values: AnswerValues) -> Iterator[ItemRating]:
        return (
            item.compute_rating(stored_values.get(f"{self.id}.{item.id}", ""), self.get_point_count())
            for item in self.items
        )

    def is_straight_lined(self, stored_values: AnswerValues) -> bool:
        return (
            len(self.items) >= _MIN_STRAIGHT_LINING_ITEMS
            and all(stored_values.values())
            and len(set(stored_values.values())) == 1
        )


class LikertMatrix(_MatrixQuestion):
    type: Literal["likert_matrix"]
    items: tuple[LikertStatement, ...] = Field(min_length=1, description="The statements to rate.")
    points: OptionLabels = Field(
        _DEFAULT_LIKERT_LABELS, min_length=2, description="The label of each point, lowest first."
    )

    def get_point_count(self) -> int:
        return len(self.points)

    def inputs(self, translate: Say) -> list[Input]:
        return [
            Input(f"{self.id}.{item.id}", "scale", item.text, _enumerate_options(self.points))
            for item in self.items
        ]


class SemanticDifferential(_MatrixQuestion):
    type: Literal["semantic_differential"]
    items: tuple[Opposites, ...] = Field(min_length=1, description="The bipolar adjective pairs.")
    points: int = Field(7, ge=2, le=11, description="Number of scale points.")

    def get_point_count(self) -> int:
        return self.points

    def inputs(self, translate: Say) -> list[Input]:
        options = _enumerate_options([str(point + 1) for point in range(self.points)])
        return [
            Input(
                f"{self.id}.{item.id}",
                "scale",
                f"{item.left} – {item.right}",
                options,
                (item.left, item.right),
            )
            for item in self.items
        ]
