"""The base classes of question types."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from clusterstudy.common.config_model import ConfigModel, Identifier
from surveys.wording import Say

type AnswerValues = Mapping[str, str]
"""Values by input name. An unanswered input has the empty string."""

type AnswerPattern = Mapping[str, str | None]
"""Required values by input name. None matches any non-empty value."""


class InvalidAnswerError(ValueError):
    """A validation error whose message is displayed to the participant."""


def matches_pattern(values: AnswerValues, pattern: AnswerPattern) -> bool:
    """Test `values` against `pattern`. questions.js applies the same rule to toggle conditional questions."""
    return all(
        bool(values.get(name)) if expected is None else values.get(name, "") == expected
        for name, expected in pattern.items()
    )


def _validate_distinct_options(options: tuple[str, ...]) -> tuple[str, ...]:
    for index, option in enumerate(options):
        if not option:
            raise ValueError(f"options must not be empty, but option {index + 1} is.")
        if option in options[:index]:
            raise ValueError(f'options must be distinct, got "{option}" more than once.')
    return options


OptionLabels = Annotated[tuple[str, ...], AfterValidator(_validate_distinct_options)]


@dataclass(frozen=True)
class Input:
    """One form control, which corresponds to one row of answers.csv."""

    name: str
    kind: Literal["line", "text", "number", "slider", "radios", "scale", "tick", "menu"]
    label: str = ""
    """Empty if the question text serves as the label."""
    options: tuple[tuple[str, str], ...] = ()
    """Pairs of a value and its label."""
    ends: tuple[str, str] = ("", "")
    """The anchor labels at the two ends of a scale or slider."""
    limits: tuple[float | None, float | None, float | None] = (None, None, None)
    """The minimum, maximum and step."""


class ItemRating(NamedTuple):
    """The contribution of one item to its scales."""

    scales: tuple[str, ...]
    score: int | None
    """After reverse scoring. None if the item is unanswered."""
    point_count: int
    is_reverse_scored: bool


class ShowIf(ConfigModel):
    question: Identifier = Field(description="The id of an earlier choice, yes/no or Likert question.")
    answers: tuple[str, ...] = Field(
        min_length=1, description="The answers to it, any of which satisfies the condition."
    )


class Question(ConfigModel):
    type: str
    id: Identifier = Field(description="Identifies the question in answers.csv.")
    text: str = Field(min_length=1, description="The question text.")
    help: str = Field("", description="Help text, displayed below the question.")
    required: bool = Field(False, description="An answer is required to continue.")
    skip: bool = Field(False, description="Omit the question. A condition can override this.")
    show_if: ShowIf | None = Field(
        None, description="Display logic: depends on the answer to another question."
    )

    @abstractmethod
    def inputs(self, translate: Say) -> list[Input]:
        """Return the form controls, in the order of the study document."""

    def should_shuffle(self) -> bool:
        return False

    def describe_limits(self, translate: Say) -> str:
        """Return help text that states the valid range of answers."""
        return ""

    def normalise_values(self, values: AnswerValues, language: str, translate: Say) -> AnswerValues:
        """Convert submitted `values` to canonical form, or raise InvalidAnswerError."""
        return values

    def localise_values(self, stored_values: AnswerValues, language: str) -> AnswerValues:
        """Convert a stored answer back to form values."""
        return stored_values

    def get_validation_error(self, values: AnswerValues, translate: Say) -> str | None:
        """Return the error message for the participant, or None if `values` are valid."""
        for control in self.inputs(translate):
            value = values[control.name]
            if value and control.options and value not in dict(control.options):
                return translate("option_unknown")
        if not any(values.values()):
            return translate("answer_missing") if self.is_required else None
        return self.problem_with_answer(values, translate)

    @property
    def is_required(self) -> bool:
        return self.required

    def problem_with_answer(self, values: AnswerValues, translate: Say) -> str | None:
        """Validate a non-empty answer whose options are valid. Return an error message, or None."""
        return None

    def stored(self, values: AnswerValues) -> AnswerValues:
        """Return the values to store for a valid answer."""
        return values

    def get_possible_answers(self) -> tuple[str, ...]:
        """Return the answers to which `show_if` and `accept` may refer."""
        return ()

    def get_answer_patterns(self) -> dict[str, list[AnswerPattern]]:
        """Return, for each possible answer, the alternative patterns of input values that select it."""
        return {answer: [{self.id: answer}] for answer in self.get_possible_answers()}

    def get_selected_answers(self, stored_values: AnswerValues) -> set[str]:
        return {
            answer
            for answer, patterns in self.get_answer_patterns().items()
            if any(matches_pattern(stored_values, pattern) for pattern in patterns)
        }

    def get_failed_check(self, stored_values: AnswerValues) -> str | None:
        """Return the kind of check that the answer fails, if any."""
        return None

    def iter_ratings(self, stored_values: AnswerValues) -> Iterator[ItemRating]:
        return iter(())

    def is_straight_lined(self, stored_values: AnswerValues) -> bool:
        return False


class CheckableQuestion(Question):
    """A question that can serve as a screening, attention or comprehension check."""

    check: Literal["screening", "attention", "comprehension"] | None = Field(
        None, description="The kind of check that the question serves as."
    )

    @property
    def is_required(self) -> bool:
        return self.required or self.check is not None

    def get_failed_check(self, stored_values: AnswerValues) -> str | None:
        return None if self.check is None or self.is_accepted(stored_values) else self.check

    @abstractmethod
    def is_accepted(self, stored_values: AnswerValues) -> bool: ...


class AcceptedAnswersQuestion(CheckableQuestion):
    accept: tuple[str, ...] = Field((), description="The answers that pass the check.")

    @model_validator(mode="after")
    def _validate_accept(self) -> Self:
        if self.check and not self.accept:
            raise ValueError(f'check is "{self.check}", so accept must list the answers that pass.')
        if self.accept and not self.check:
            raise ValueError("accept requires check. Set check to screening, attention or comprehension.")
        possible_answers = self.get_possible_answers()
        for answer in self.accept:
            if answer not in possible_answers:
                raise ValueError(f'accept has "{answer}". Choose from {", ".join(possible_answers)}.')
        return self

    def is_accepted(self, stored_values: AnswerValues) -> bool:
        return self.get_selected_answers(stored_values) <= set(self.accept)
