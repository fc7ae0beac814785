"""The base class of step types, and the request state and form that it works with."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, ClassVar

from django import forms
from django.db.models import QuerySet
from more_itertools import one

from analysis.dataset.records import NUMERIC_KINDS
from clusterstudy.common.constants import SessionStatus
from study.collections.searcher import Searcher, get_searcher
from study.db.prepared_queries import PreparedQuery
from study.db.writes import build_insert_statements
from study.definition.document import StepConfig, StudyDocument, TopicConfig
from study.log import Log
from study.models import Answer, CollectionVersion, Participant, Search, Session
from surveys.wording import Say

type FormData = Mapping[str, Any]

_RESUME_KEY_LENGTH = 24  # Hexadecimal digits. Browsers store these keys, so it must not change.


class Move(Enum):
    """The transition after a valid form. `Step.submit` may instead end the session with a status."""

    SAME_PAGE = auto()
    NEW_PAGE = auto()
    NEXT_STEP = auto()
    BACK_TO_QUERY = auto()
    NEW_SESSION = auto()


@dataclass(frozen=True)
class Meaning:
    """The codebook entry of one variable in answers.csv."""

    text: str
    coding: str = ""
    """The option or item label, and the value labels. Answers with different codings cannot be pooled."""
    kind: str = "record"
    """The input kind, "score" for a scale mean, or "record" for a value that the system recorded."""
    options: tuple[str, ...] = ()
    scales: tuple[str, ...] = ()
    reverse: bool = False
    values: tuple[str, ...] = ()
    """The value of each of a scale's `options`."""

    @property
    def is_numeric(self) -> bool:
        return self.kind in NUMERIC_KINDS


@PreparedQuery
def _fetch_final_search(session_pk: int) -> QuerySet[Search]:
    return Search.objects.filter(session=session_pk, final=True).defer("clustering").order_by("-pk")[:1]


@PreparedQuery
def _fetch_collection_version(study_version_pk: int, collection_name: str) -> QuerySet[CollectionVersion]:
    return CollectionVersion.objects.filter(
        study_versions=study_version_pk, collection__name=collection_name
    ).only("key")


def get_resume_key(participant: Participant) -> str:
    """Return the browser storage key for the URL of `participant`. It is not a credential."""
    return hashlib.sha256(participant.guest_token.encode()).hexdigest()[:_RESUME_KEY_LENGTH]


@dataclass
class Visit:
    """A session and its study document, for the duration of one request."""

    session: Session
    study_document: StudyDocument[Step]
    has_restricted_access: bool = False
    """Identified only by a Prolific id or an invitation: may continue, but not see earlier responses."""
    request_cache: dict[str, Any] = field(default_factory=dict)
    """Query results that a step reuses within this request."""

    @cached_property
    def steps_by_id(self) -> dict[str, Step]:
        return {step.id: step for step in self.study_document.iter_steps()}

    @property
    def step(self) -> Step:
        return self.steps_by_id[self.session.step_id]

    @property
    def previous_steps(self) -> list[Step]:
        return [self.steps_by_id[step_id] for step_id in self.session.plan[: self.session.position]]

    @property
    def page_id(self) -> str:
        """The id of the current page in its form and its events. It is unique for the participant."""
        return f"{self.session.round}.{self.session.turn}.{self.session.step_id}"

    @property
    def resume_key(self) -> str:
        return get_resume_key(self.session.participant) if self.study_document.identifies_participants else ""

    @property
    def translate(self) -> Say:
        return self.study_document.translate

    @cached_property
    def search(self) -> Search:
        """The search that is being ranked and judged."""
        return one(_fetch_final_search(self.session.pk))

    @cached_property
    def searcher(self) -> Searcher:
        versions = _fetch_collection_version(
            self.session.participant.version_id, self.study_document.collection
        )
        return get_searcher(one(versions))

    def find_topic(self, topic_id: str | None) -> TopicConfig | None:
        return next((topic for topic in self.study_document.topics if topic.id == topic_id), None)

    def get_search_context(self) -> dict[str, Any]:
        """Return the template context for displaying the query and its topic."""
        return {"search": self.search, "topic": self.find_topic(self.search.topic)}


class StepForm(forms.Form):
    # Validation is server-side only, so that error messages are the same in every browser and are logged.
    use_required_attribute = False

    def __init__(
        self, data: FormData | None, fields: Mapping[str, forms.Field] | None = None, **options: Any
    ):
        super().__init__(data, label_suffix="", **options)
        self.fields.update(fields or {})

    @property
    def action(self) -> str:
        return get_submitted_action(self.data)


def get_submitted_action(data: FormData | None) -> str:
    """Return the value of the submit button, or "next" if `data` has none."""
    return str((data or {}).get("action", "next"))


class Step(StepConfig):
    """A step type's fields are its settings, and its template is `participant/<type>.html`."""

    can_be_first: ClassVar[bool] = False
    """The first page is rendered before a session is stored, so it must not depend on one."""
    is_last: ClassVar[bool] = False

    @property
    def template_name(self) -> str:
        return f"participant/{self.type}.html"

    @property
    def allows_break(self) -> bool:
        """Whether the participant may be told that they can take a break."""
        return not self.is_last

    @property
    def shows_snippets(self) -> bool:
        return False

    def problems(self, previous_steps: Sequence[Step], study_document: StudyDocument[Step]) -> Iterator[str]:
        """Yield a validation error for each reason why this step cannot follow `previous_steps`."""
        return iter(())

    def get_ranked_representations(self) -> Collection[str]:
        """Return the representations in which the participant ranks clusters in this step."""
        return ()

    def get_required_representations(self) -> Collection[str]:
        """Return the representations that a search must compute for this step."""
        return self.get_ranked_representations()

    def get_early_outcomes(self, study_document: StudyDocument[Step]) -> Collection[str]:
        """Return the `recruitment` outcomes with which this step can end a session early."""
        return ()

    def meanings(self, translate: Say) -> Mapping[str, Meaning]:
        """Return the codebook entry of each variable that the step can add to answers.csv."""
        return {}

    def prepare_page(self, visit: Visit) -> None:
        """Store the rows that must exist before the page is rendered or its form is submitted."""

    def get_actions(self, visit: Visit) -> Collection[str]:
        return {"next"}

    def form(self, visit: Visit, data: FormData | None) -> StepForm:
        """Build the form. It is validated outside any transaction, so slow work belongs in `clean`."""
        return StepForm(data)

    def context(self, visit: Visit, form: StepForm) -> dict[str, Any]:
        return {}

    def get_page_event_data(self, visit: Visit) -> dict[str, object]:
        """Return the data to log with a view of the current page."""
        return {}

    def submit(self, visit: Visit, form: StepForm, log: Log) -> Move | SessionStatus:
        """Store a valid form's answers and their events."""
        return Move.NEXT_STEP

    def store_answers(self, log: Log, values: Mapping[str, str]) -> None:
        # Replace the answers of a previous attempt. They remain in the event log.
        log.session.answers.filter(step=self.id).delete()
        log.pending_statements += build_insert_statements(
            Answer(session_id=log.session.pk, step=self.id, question=name, value=value)
            for name, value in values.items()
        )
        for name, value in values.items():
            log.add_event("answer", question=name, value=value)


def since_query(previous_steps: Sequence[Step]) -> Sequence[Step] | None:
    """Return the steps after the last query step, or None if `previous_steps` has no query step."""
    query_indices = [index for index, step in enumerate(previous_steps) if step.type == "query"]
    return previous_steps[query_indices[-1] + 1 :] if query_indices else None
