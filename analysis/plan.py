"""The preregistered analysis plan: the `analysis` section of a study document."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from analysis.measure_names import (
    FULL_RANKING_MEASURES,
    GAIN_PREFIX,
    PARTICIPANT_RANKING_MEASURES,
    TASK_MEASURES,
    TOP_VS_LIST,
    TOP_VS_TOP,
    UNIT_BY_TASK_MEASURE,
    UNITS_IN_POINTS,
)

MAX_LEVEL = 10
"""The largest level k, the number of best or worst ranks that a measure uses."""
Level = Annotated[int, Field(ge=1, le=MAX_LEVEL)]

PRIMARY_MEASURE_CHOICES = (*PARTICIPANT_RANKING_MEASURES, TOP_VS_TOP)

ARM_FACTORS = ("condition", "interface", "representation", "block")
"""The kinds of arm that a contrast can compare."""


class Primary(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    comparison: str = Field(
        TOP_VS_LIST,
        description="The comparison to test.",
        json_schema_extra={"enum": [*PRIMARY_MEASURE_CHOICES]},
    )
    representation: str = Field(
        "", description="The representation to test, such as D. Default: every ranked representation."
    )
    k: Level = Field(1, description="The number of best or worst ranks that the comparison uses.")
    conditions: tuple[str, ...] = Field(
        (), description="Two conditions to contrast: the first minus the second."
    )
    arms: tuple[str, ...] = Field(
        (), description="Two arms to contrast: conditions, interfaces, representations or ids of task blocks."
    )
    question: str = Field(
        "",
        description="Test this numeric answer instead: post.score.ease, or score.ease to pool it over tasks.",
    )
    gain: bool = Field(False, description="Test the question's answer after the task minus that before it.")
    measure: str = Field(
        "",
        description="Test this task measure instead. Without arms or conditions, each pair of interfaces.",
        json_schema_extra={"enum": ["", *TASK_MEASURES]},
    )
    margin: float | None = Field(
        None,
        gt=0,
        allow_inf_nan=False,
        description="The equivalence margin in the outcome's unit, or in points for a proportion or nDCG.",
    )

    @model_validator(mode="after")
    def _validate_outcome(self) -> Self:
        if self.measure and self.measure not in TASK_MEASURES:
            raise ValueError(f'unknown measure "{self.measure}". Choose one of {", ".join(TASK_MEASURES)}.')
        if self.measure and (self.representation or self.question):
            raise ValueError(f'measure "{self.measure}" cannot be combined with representation or question.')
        if self.comparison not in PRIMARY_MEASURE_CHOICES:
            raise ValueError(
                f'unknown comparison "{self.comparison}". Choose one of {", ".join(PRIMARY_MEASURE_CHOICES)}.'
            )
        if self.gain and not self.question:
            raise ValueError("gain needs a question that is asked before and after a task.")
        return self

    @model_validator(mode="after")
    def _validate_contrast(self) -> Self:
        if self.conditions and self.arms:
            raise ValueError("conditions and arms cannot be combined. Use one of them.")
        if self.question and not (self.pair or self.gain):
            raise ValueError(
                f'question "{self.question}" needs arms or conditions to contrast, or gain: true.'
            )
        if self.pair and not len(self.pair) == len(set(self.pair)) == 2:
            raise ValueError(
                f"a contrast needs two different conditions or arms as list items, got {list(self.pair)}."
            )
        if self.representation and (self.pair or self.question or self.comparison == TOP_VS_TOP):
            raise ValueError(
                f"representation must be omitted with conditions, arms, question or {TOP_VS_TOP}, "
                f'got "{self.representation}".'
            )
        if self.pair and self.comparison == TOP_VS_TOP:
            raise ValueError(
                f"conditions or arms cannot be contrasted on {TOP_VS_TOP}. Choose another comparison."
            )
        return self

    @model_validator(mode="after")
    def _validate_margin(self) -> Self:
        if self.margin is not None and self.margin < 1 and self._is_in_points:
            raise ValueError(
                f"margin of {self.outcome_name} is in percentage points and must be at least 1, got "
                f"{self.margin:g}, which is ambiguous. For a proportion of 0.1, write 10."
            )
        return self

    @property
    def _is_in_points(self) -> bool:
        if self.measure:
            return UNIT_BY_TASK_MEASURE[self.measure] in UNITS_IN_POINTS
        return not self.question and self.comparison != "reading_vs_list"

    @property
    def pair(self) -> tuple[str, ...]:
        """The two arms of the contrast, or none."""
        return self.arms or self.conditions

    def get_pair_labels(self, factor: str) -> tuple[str, ...]:
        """Return `pair` as labels of `factor`, or none if it cannot refer to that factor."""
        if self.conditions and factor != "condition":
            return ()
        if factor == "representation":
            return tuple(f"Rep-{arm.removeprefix('Rep-')}" for arm in self.pair)
        return self.pair

    @property
    def outcome_name(self) -> str:
        if self.gain:
            return GAIN_PREFIX + self.question
        return self.measure or self.question or self.comparison

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.outcome_name, self.representation, " against ".join(self.pair)]))

    @property
    def level(self) -> int | None:
        return None if self.measure or self.question or self.comparison in FULL_RANKING_MEASURES else self.k


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    primary: tuple[Primary, ...] = Field(
        (), max_length=50, description="The preregistered tests. All others are reported as exploratory."
    )
    equivalence_points: float = Field(
        5, gt=0, lt=100, description="The margin of the equivalence tests, in percentage points."
    )
    max_relevant_percent: int = Field(
        80, ge=0, le=100, description="A search with a higher percentage of relevant results is excluded."
    )
    thesis_tests: bool = Field(
        False,
        description="Report the sign and Wilcoxon tests over searches even if those are not independent.",
    )
    preference_question: str = Field(
        "preference", description="The id of the question that asks for the preferred representation."
    )
    year_question: str = Field(
        "year_mattered",
        description="The id of the question that asks whether the year influenced the judgements.",
    )
    influence_questions: tuple[str, ...] = Field(
        ("author_mattered", "year_mattered", "source_mattered"),
        description="The ids of yes/no questions whose answers are also counted together.",
    )
