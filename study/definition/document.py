"""The schema of a study document. Each step type declares its own settings, in `study.steps`."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, StringConstraints, Tag

from analysis.plan import Plan
from clusterstudy.common.config_model import ConfigModel, Identifier
from clusterstudy.common.errors import InputError
from study.definition.frozen import create_draft_validator
from study.definition.messages import DEFAULT_MESSAGES, format_message, validate_messages
from study.definition.recruitment import Recruitment
from surveys.number_parsing import format_number

_SLUG_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,59}$"
Slug = Annotated[str, StringConstraints(pattern=_SLUG_PATTERN)]
Origin = Annotated[str, StringConstraints(pattern=r"^https?://[A-Za-z0-9.*-]+(:\d+)?$")]
type DocumentPath = tuple[str | int, ...]

DEFAULT_CONDITION = "default"
_RIGHT_TO_LEFT_LANGUAGES = ("ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi")


def validate_slug(slug: str, kind: str) -> None:
    if not re.fullmatch(_SLUG_PATTERN, slug):
        raise InputError(f'"{slug}" cannot name a {kind}. Use up to 60 letters, digits, "-" and "_".')


class StepConfig(ConfigModel):
    type: str
    id: Identifier = Field(description="Names the step in the exported tables.")
    title: str = Field(min_length=1, description="The page's heading.")
    text: str = Field("", description="Markdown, shown under the heading.")
    first_session_only: bool = Field(False, description="Skip the step when a participant searches again.")
    skip: bool = Field(False, description="Omit the step. A condition can override this.")

    @property
    def uses_rotated_topic(self) -> bool:
        return False


def _get_union_tag(item: object) -> str:
    kind = item.get("type") if isinstance(item, dict) else getattr(item, "type", None)
    return "(block)" if kind == "block" else "(step)"


class Block[StepT: StepConfig](ConfigModel):
    """Steps whose order differs between sessions. A block inside it moves as one, and so makes a task."""

    type: Literal["block"]
    id: Identifier | None = Field(None, description="Needed only if a condition changes the block.")
    order: Literal["fixed", "alternating", "random", "latin", "williams"] = Field(
        "fixed", description="How the order of its steps is counterbalanced."
    )
    steps: tuple[
        Annotated[
            Annotated[Block[StepT], Tag("(block)")] | Annotated[StepT, Tag("(step)")],
            Discriminator(_get_union_tag),
        ],
        ...,
    ] = Field(min_length=1, max_length=100, description="Steps, or blocks.")


class Condition(ConfigModel):
    id: Identifier = Field(description="Names the condition in sessions.csv.")
    set: dict[str, Any] = Field(
        {}, description="Overrides by dotted path, one per line, as in query.results: 30"
    )


class TopicConfig(ConfigModel):
    id: str = Field(
        min_length=1,
        max_length=60,
        description="If no query or description is set, the collection's topic with this id is used.",
    )
    description: str = Field("", description="Markdown: the assigned information need.")
    query: str = Field("", description="The initial query.")
    judged_as: str = Field("", description="The collection's topic whose qrels apply to it.")


class StudyDocument[StepT: StepConfig](ConfigModel):
    slug: Slug = Field(description="The study's name in its link and in commands.")
    title: str = Field(min_length=1, description="Shown to participants on every page.")
    contact: str = Field("", description="Markdown, shown at the foot of every page: who runs the study.")
    collection: Slug = Field(description="The collection that participants search.")
    language: Annotated[str, StringConstraints(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$")] = Field(
        "en", description="The pages' language, such as de or ar. It also sets the direction of writing."
    )
    sessions: int = Field(
        1, ge=1, le=100, description="How many times one participant may go through the steps."
    )
    quota: int | None = Field(
        None, ge=1, description="The study closes when this many participants have completed it."
    )
    time_limit_minutes: int = Field(
        90,
        ge=1,
        le=1_000_000,
        description="A session's quota slot is released after this many minutes of inactivity.",
    )
    fastest_minutes: float | None = Field(
        None,
        gt=0,
        le=10_000,
        description="Shorter sessions are flagged as speeding. Default: a third of the median duration.",
    )
    attention_failures: int | None = Field(
        None, ge=1, description="This many failed attention checks end a session. Default: they only flag it."
    )
    delete_on: date | None = Field(
        None, description="The day (UTC) on which all participants' data is erased."
    )
    follows: Slug | None = Field(None, description="An earlier study, whose participants alone may enter.")
    shared_computers: bool = Field(
        False, description="Never remember a session in the browser, even on request."
    )
    embed_in: tuple[Origin, ...] = Field(
        (), description="Sites that may show the study in a frame, as https://host."
    )
    steps: tuple[
        Annotated[
            Annotated[Block[StepT], Tag("(block)")] | Annotated[StepT, Tag("(step)")],
            Discriminator(_get_union_tag),
        ],
        ...,
    ] = Field(min_length=2, max_length=200, description="Steps, or blocks of them, in order.")
    conditions: tuple[Condition, ...] = Field(
        (), max_length=50, description="Each participant is assigned to one."
    )
    topics: tuple[TopicConfig, ...] = Field(
        (), max_length=200, description="For query steps with an assigned information need."
    )
    recruitment: Recruitment = Field(Recruitment(), description="Where participants come from and return to.")
    analysis: Plan = Field(Plan(), description="The primary comparisons, specified before the study opens.")
    wording: Annotated[dict[str, str], create_draft_validator(validate_messages)] = Field(
        {},
        description="Overrides for buttons, messages and every other fixed text.",
        json_schema_extra={
            "properties": {
                key: {"type": "string", "default": text} for key, text in DEFAULT_MESSAGES.items()
            },
            "additionalProperties": False,
        },
    )

    @property
    def text_direction(self) -> str:
        return "rtl" if self.language.partition("-")[0] in _RIGHT_TO_LEFT_LANGUAGES else "ltr"

    @property
    def identifies_participants(self) -> bool:
        """Whether the link identifies the participant, so that repeat enrolment can be prevented."""
        return bool(self.recruitment.effective_id_parameter or self.follows)

    def has_failed_attention(self, flags: Sequence[str]) -> bool:
        failure_count = sum(flag.startswith("attention") for flag in flags)
        return self.attention_failures is not None and failure_count >= self.attention_failures

    def translate(self, key: str, /, **values: object) -> str:
        for name, value in values.items():
            if isinstance(value, Decimal):
                values[name] = format_number(value, self.language)
        return format_message(self.wording, key, values)

    def iter_steps(self) -> Iterator[StepT]:
        """Yield every step in document order, including skipped steps and those nested in blocks."""
        return (step for _, step in self.iter_steps_with_paths())

    def iter_steps_with_paths(self) -> Iterator[tuple[DocumentPath, StepT]]:
        """Yield the steps of `iter_steps`, each after its path in the document."""
        return ((path, item) for path, item in walk_step_tree(self.steps) if not isinstance(item, Block))


def walk_step_tree[StepT: StepConfig](
    items: Sequence[Block[StepT] | StepT], parent_path: DocumentPath = ()
) -> Iterator[tuple[DocumentPath, Block[StepT] | StepT]]:
    """Yield every block and step with its path, in pre-order."""
    for index, item in enumerate(items):
        path = (*parent_path, "steps", index)
        yield path, item
        if isinstance(item, Block):
            yield from walk_step_tree(item.steps, path)
