"""Numeric questions: a text input or a slider."""

from decimal import Decimal
from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from surveys.number_parsing import AmbiguousNumberError, format_number, parse_number
from surveys.questions.base import AnswerValues, CheckableQuestion, Input, InvalidAnswerError
from surveys.wording import Say

_FRACTIONAL_SLIDER_STEP_COUNT = 100


class Number(CheckableQuestion):
    type: Literal["number"]
    least: FiniteFloat | None = Field(None, description="Minimum valid answer.")
    most: FiniteFloat | None = Field(None, description="Maximum valid answer.")
    whole: bool = Field(False, description="Allow only integers.")
    accept_from: FiniteFloat | None = Field(None, description="Minimum answer that passes the check.")
    accept_to: FiniteFloat | None = Field(None, description="Maximum answer that passes the check.")

    @model_validator(mode="after")
    def _validate_limits(self) -> Self:
        if self.least is not None and self.most is not None and self.least >= self.most:
            raise ValueError(f"least ({self.least:.15g}) must be less than most ({self.most:.15g}).")
        if self.accept_from is not None and self.accept_to is not None and self.accept_from > self.accept_to:
            raise ValueError(
                f"accept_from ({self.accept_from:.15g}) must not exceed accept_to ({self.accept_to:.15g}), "
                "or nobody could pass."
            )
        has_accepted_range = self.accept_from is not None or self.accept_to is not None
        if self.check and not has_accepted_range:
            raise ValueError(f'check is "{self.check}", so accept_from or accept_to must be set.')
        if has_accepted_range and not self.check:
            raise ValueError(
                "accept_from and accept_to require check. Set check to screening, attention or comprehension."
            )
        return self

    def inputs(self, translate: Say) -> list[Input]:
        return [Input(self.id, "number")]

    def describe_limits(self, translate: Say) -> str:
        hints = []
        if self.least is not None:
            hints.append(translate("number_too_small", least=_to_decimal(self.least)))
        if self.most is not None:
            hints.append(translate("number_too_large", most=_to_decimal(self.most)))
        return " ".join(hints)

    def normalise_values(self, values: AnswerValues, language: str, translate: Say) -> AnswerValues:
        if not values[self.id]:
            return values
        try:
            value = parse_number(values[self.id], language, is_integer=self.whole)
        except ValueError as error:
            if self.whole:
                message = translate("whole_number_invalid")
            elif isinstance(error, AmbiguousNumberError):
                message = translate("number_ambiguous", integer=error.as_integer, decimal=error.as_decimal)
            else:
                message = translate("number_invalid")
            raise InvalidAnswerError(message) from None
        return {**values, self.id: format_number(value)}

    def localise_values(self, stored_values: AnswerValues, language: str) -> AnswerValues:
        if not stored_values.get(self.id):
            return stored_values
        return {**stored_values, self.id: format_number(Decimal(stored_values[self.id]), language)}

    def problem_with_answer(self, values: AnswerValues, translate: Say) -> str | None:
        value = float(values[self.id])
        if self.whole and not value.is_integer():
            return translate("whole_number_invalid")
        if self.least is not None and value < self.least:
            return translate("number_too_small", least=_to_decimal(self.least))
        if self.most is not None and value > self.most:
            return translate("number_too_large", most=_to_decimal(self.most))
        return None

    def is_accepted(self, stored_values: AnswerValues) -> bool:
        value = float(stored_values[self.id])
        if self.accept_from is not None and value < self.accept_from:
            return False
        return self.accept_to is None or value <= self.accept_to


class Slider(Number):
    """A number input that JavaScript pairs with a slider. A range input alone has a value even untouched."""

    type: Literal["slider"]  # type: ignore[assignment]
    least: FiniteFloat = Field(0, description="The value at the start of the slider.")
    most: FiniteFloat = Field(100, description="The value at the end of the slider.")
    whole: bool = Field(True, description="Allow only integers.")
    least_label: str = Field("", description="Anchor label of the minimum.")
    most_label: str = Field("", description="Anchor label of the maximum.")

    def describe_limits(self, translate: Say) -> str:
        return ""  # The anchor labels state the limits.

    def inputs(self, translate: Say) -> list[Input]:
        step = 1 if self.whole else (self.most - self.least) / _FRACTIONAL_SLIDER_STEP_COUNT
        ends = (
            translate("slider_end", value=_to_decimal(self.least), label=self.least_label),
            translate("slider_end", value=_to_decimal(self.most), label=self.most_label),
        )
        return [Input(self.id, "slider", ends=ends, limits=(self.least, self.most, step))]


def _to_decimal(limit: float) -> Decimal:
    """Convert to Decimal, which `translate` formats for the study's locale."""
    return Decimal(str(limit))
