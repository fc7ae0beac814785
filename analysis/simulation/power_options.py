"""The options of a power analysis for any outcome and design. It loads without SciPy."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from analysis.plan import Primary
from analysis.simulation.behaviour import Behaviour
from analysis.simulation.layout import DesignKind
from clusterstudy.common.errors import InputError, format_validation_error

MAX_TOPICS = 200
MAX_TASKS = 50
MAX_EFFECT_SIZE = 10
DEFAULT_EFFECT_SIZE = 0.5

_MIN_RESIDUAL_PROPORTION = 0.001


class Variances(NamedTuple):
    """The variance components of one observation. `topic_arm` is lme4's `topic:arm`."""

    topic: float
    topic_arm: float
    participant: float
    participant_arm: float
    residual: float

    def scale_to(self, total: float) -> Variances:
        return Variances(*(variance * total / sum(self) for variance in self))

    def replace_proportions(self, overrides: Mapping[str, float]) -> Variances:
        """Return proportions, in which the residual is the remainder."""
        proportions = self.scale_to(1)._replace(**overrides)
        if not overrides:
            return proportions
        random_total = sum(proportions) - proportions.residual
        if random_total > 1 - _MIN_RESIDUAL_PROPORTION:
            terms = ", ".join(f"{name}={getattr(proportions, name):.3g}" for name in RANDOM_TERMS)
            raise InputError(f"The variance proportions must sum to less than 1, got {terms}.")
        return proportions._replace(residual=1 - random_total)


RANDOM_TERMS = Variances._fields[:-1]

DEFAULT_PROPORTIONS = {
    "ranking": Variances(0.45, 0.05, 0.03, 0.02, 0.45),
    "task": Variances(0.25, 0.05, 0.20, 0.05, 0.45),
    "answer": Variances(0.05, 0.05, 0.35, 0.05, 0.50),
    "gain": Variances(0.15, 0.05, 0.15, 0.05, 0.60),
}
"""Planning assumptions by outcome family, which docs/simulation.md states."""


def get_family(primary: Primary) -> str:
    if primary.question:
        return "gain" if primary.gain else "answer"
    return "task" if primary.measure else "ranking"


class PowerOptions(BaseModel):
    """Values are in the units of the command line: a proportion is in percentage points."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    difference: float | None = None
    effect_size: float | None = Field(None, gt=0, lt=MAX_EFFECT_SIZE)
    sd: float | None = Field(None, gt=0)
    against: Literal["chance", "zero"] = "chance"
    """What a single mean of a ranking comparison is tested against."""
    design: DesignKind | None = None
    tasks: int | None = Field(None, ge=1, le=MAX_TASKS)
    topics: int | None = Field(None, ge=0, le=MAX_TOPICS)
    variance: tuple[tuple[str, float], ...] = ()
    """Overrides of the variance proportions, by the names in `RANDOM_TERMS`."""
    tests: int | None = Field(None, ge=1)
    quota: int | None = Field(None, ge=1)
    """The study document's number of completed participants."""
    target: int = Field(80, ge=1, le=99)
    behaviour: Behaviour = Behaviour()
    seed: int = 0

    @model_validator(mode="after")
    def _validate_effect(self) -> Self:
        if self.difference is not None and self.effect_size is not None:
            raise ValueError("difference and effect size cannot be combined. Give one of them.")
        if self.difference == 0:
            raise ValueError("difference must not be 0.")
        for name, proportion in self.variance:
            if name not in RANDOM_TERMS or not 0 <= proportion < 1:
                raise ValueError(
                    f"variance must name one of {', '.join(RANDOM_TERMS)} and a proportion in [0, 1), "
                    f"got {name}={proportion:g}."
                )
        return self

    @property
    def completed_sessions(self) -> int:
        """The expected number for a participant who completes the first. Dropping out ends participation."""
        return round(sum((1 - self.behaviour.dropout) ** index for index in range(self.behaviour.sessions)))


def parse_power_options(values: Mapping[str, object]) -> PowerOptions:
    """Validate `values`, and raise InputError with one line for each error."""
    try:
        return PowerOptions.model_validate(values)
    except ValidationError as error:
        messages = [
            format_validation_error(detail, str(detail["loc"][-1]))
            if detail["loc"]
            else detail["msg"].removeprefix("Value error, ")
            for detail in error.errors()
        ]
        raise InputError("\n".join(messages)) from None
