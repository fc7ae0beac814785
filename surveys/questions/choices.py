"""Yes/no, single-choice, multiple-choice and ranking questions."""

from typing import Literal, Self

from pydantic import Field, model_validator

from surveys.questions.base import (
    AcceptedAnswersQuestion,
    AnswerPattern,
    AnswerValues,
    Input,
    OptionLabels,
    Question,
)
from surveys.wording import Say

OTHER_OPTION = "other"


class YesNo(AcceptedAnswersQuestion):
    type: Literal["yes_no"]

    def inputs(self, translate: Say) -> list[Input]:
        return [Input(self.id, "radios", options=(("yes", translate("yes")), ("no", translate("no"))))]

    def get_possible_answers(self) -> tuple[str, ...]:
        return "yes", "no"


class _OptionsQuestion(Question):
    options: OptionLabels = Field(min_length=2, description="The response options.")
    shuffle: bool = Field(False, description="Randomise the order of options for each session.")

    def should_shuffle(self) -> bool:
        return self.shuffle

    def _get_options_by_input_name(self) -> dict[str, str]:
        """Name each option's input by its position in the study document, regardless of shuffling."""
        return {f"{self.id}.{number}": option for number, option in enumerate(self.options, 1)}


class _ChoiceQuestion(_OptionsQuestion, AcceptedAnswersQuestion):
    other: bool = Field(False, description='Add "Other", with a text field.')

    @model_validator(mode="after")
    def _validate_other(self) -> Self:
        if self.other and OTHER_OPTION in self.options:
            raise ValueError(f'options must not contain "{OTHER_OPTION}" when other is true.')
        return self

    def get_possible_answers(self) -> tuple[str, ...]:
        return (*self.options, OTHER_OPTION) if self.other else self.options

    @property
    def _other_input_name(self) -> str:
        return f"{self.id}.{OTHER_OPTION}"

    def _build_other_inputs(self, translate: Say) -> list[Input]:
        return [Input(self._other_input_name, "line", translate("other_text"))] if self.other else []


class SingleChoice(_ChoiceQuestion):
    type: Literal["single_choice"]

    def inputs(self, translate: Say) -> list[Input]:
        options = [(option, option) for option in self.options]
        if self.other:
            options.append((OTHER_OPTION, translate("other")))
        return [Input(self.id, "radios", options=tuple(options)), *self._build_other_inputs(translate)]

    def problem_with_answer(self, values: AnswerValues, translate: Say) -> str | None:
        if self.other and values[self.id] == OTHER_OPTION and not values[self._other_input_name]:
            return translate("other_missing")
        return None

    def get_answer_patterns(self) -> dict[str, list[AnswerPattern]]:
        patterns = super().get_answer_patterns()
        if self.other:
            patterns[OTHER_OPTION].append({self.id: "", self._other_input_name: None})
        return patterns

    def normalise_values(self, values: AnswerValues, language: str, translate: Say) -> AnswerValues:
        """Text in the "Other" field selects that option if none is selected. Any other option discards it."""
        if not self.other:
            return values
        if OTHER_OPTION in self.get_selected_answers(values):
            return {**values, self.id: OTHER_OPTION}
        return {**values, self._other_input_name: ""}


class MultipleChoice(_ChoiceQuestion):
    type: Literal["multiple_choice"]
    least: int = Field(1, ge=1, description="Minimum number of selected options.")
    most: int | None = Field(None, ge=1, description="Maximum number of selected options.")

    @model_validator(mode="after")
    def _validate_limits(self) -> Self:
        if self.least > self._max_count:
            raise ValueError(
                f"least ({self.least}) must not exceed the number of selectable options ({self._max_count})."
            )
        return self

    def inputs(self, translate: Say) -> list[Input]:
        checkboxes = [
            Input(name, "tick", option, (("1", option),))
            for name, option in self._get_options_by_input_name().items()
        ]
        return checkboxes + self._build_other_inputs(translate)

    @property
    def _max_count(self) -> int:
        option_count = len(self.get_possible_answers())
        return min(self.most or option_count, option_count)

    def describe_limits(self, translate: Say) -> str:
        if self.least == self._max_count:
            return translate("choose_exactly", count=self.least)
        if self.least == 1 and self._max_count == len(self.get_possible_answers()):
            return ""
        return translate("choose_between", least=self.least, most=self._max_count)

    def problem_with_answer(self, values: AnswerValues, translate: Say) -> str | None:
        selected_count = sum(map(bool, values.values()))
        return None if self.least <= selected_count <= self._max_count else self.describe_limits(translate)

    def stored(self, values: AnswerValues) -> AnswerValues:
        """Store "0" for each unchecked option, unless the whole question is unanswered."""
        if not any(values.values()):
            return values
        return {**values, **{name: values[name] or "0" for name in self._get_options_by_input_name()}}

    def localise_values(self, stored_values: AnswerValues, language: str) -> AnswerValues:
        return {
            **stored_values,
            **{name: "" for name in self._get_options_by_input_name() if stored_values.get(name) == "0"},
        }

    def get_answer_patterns(self) -> dict[str, list[AnswerPattern]]:
        patterns: dict[str, list[AnswerPattern]] = {
            option: [{name: "1"}] for name, option in self._get_options_by_input_name().items()
        }
        if self.other:
            patterns[OTHER_OPTION] = [{self._other_input_name: None}]
        return patterns

    def is_accepted(self, stored_values: AnswerValues) -> bool:
        """Screening requires any option in `accept`. The other checks require exactly those options."""
        selected = self.get_selected_answers(stored_values)
        if self.check == "screening":
            return not selected.isdisjoint(self.accept)
        return selected == set(self.accept)


class RankingQuestion(_OptionsQuestion):
    type: Literal["ranking"]

    def inputs(self, translate: Say) -> list[Input]:
        ranks = (
            ("", translate("no_rank")),
            *((str(rank), str(rank)) for rank in range(1, len(self.options) + 1)),
        )
        return [
            Input(name, "menu", option, ranks) for name, option in self._get_options_by_input_name().items()
        ]

    def problem_with_answer(self, values: AnswerValues, translate: Say) -> str | None:
        distinct_ranks = set(values.values()) - {""}
        return None if len(distinct_ranks) == len(self.options) else translate("ranks_invalid")
