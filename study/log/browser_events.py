"""Browser events. Delivery is at least once, so they are deduplicated by id."""

from collections import defaultdict
from functools import partial
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db.models import QuerySet
from pydantic import (
    AwareDatetime,
    BaseModel,
    Field,
    FiniteFloat,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from clusterstudy.common.constants import SessionStatus
from study.db.prepared_queries import PreparedQuery
from study.log import MAX_EVENTS, Log, write_optimistically
from study.models import Event, Session

MAX_BATCH_SIZE = 200

# The other half of the event limit is reserved for answers.
_BROWSER_EVENT_CUTOFF = MAX_EVENTS // 2
_EVENT_LIMIT_FLAG = "log: too many events"

_DataKey = Annotated[str, StringConstraints(max_length=40)]
_DataText = Annotated[str, StringConstraints(max_length=1_000)]
_BATCH_ADAPTER = TypeAdapter(Annotated[list[Any], Field(max_length=MAX_BATCH_SIZE)])


class BrowserEvent(BaseModel):
    id: UUID
    type: Literal[
        "page_opened",
        "page_left",
        "focus",
        "visibility",
        "scroll",
        "viewport",
        "dwell",
        "rank_changed",
        "judgement_changed",
        "choice_changed",
        "text_changed",
    ]
    page: str = Field(pattern=r"^[0-9]{1,6}\.[0-9]{1,9}\.[A-Za-z0-9_-]{1,60}$")
    time: AwareDatetime
    elapsed_ms: int = Field(ge=0)
    data: dict[_DataKey, bool | int | FiniteFloat | _DataText | None] = Field(
        default_factory=dict, max_length=8
    )


def store_browser_events(latest_session: Session, body: bytes) -> int:
    """Store the new events in the JSON list `body`. Return the number that were invalid or over the limit.

    One invalid event must not block the others, so only a malformed batch raises ValidationError.
    """
    items = _BATCH_ADAPTER.validate_json(body)
    sessions = latest_session.participant.sessions.all() if latest_session.round > 1 else [latest_session]
    sessions_by_round = {
        session.round: session
        for session in sessions
        if session.status != SessionStatus.DECLINED and _EVENT_LIMIT_FLAG not in session.flags
    }
    events_by_session: dict[Session, list[tuple[str, BrowserEvent]]] = defaultdict(list)
    for item in items:
        try:
            event = BrowserEvent.model_validate(item)
        except ValidationError:
            continue
        session_round, _, step_id = event.page.split(".")
        session = sessions_by_round.get(int(session_round))
        if session and step_id in session.plan:
            events_by_session[session].append((step_id, event))
    for session, events in events_by_session.items():
        write_optimistically(session, partial(_store_new_events, events))
    return len(items) - sum(map(len, events_by_session.values()))


@PreparedQuery
def _fetch_stored_events(session_pk: int, *browser_ids: str) -> QuerySet[Event]:
    return Event.objects.filter(session=session_pk, browser_id__in=browser_ids).only("browser_id")


def _store_new_events(events: list[tuple[str, BrowserEvent]], log: Log) -> None:
    session = log.session
    stored_events = _fetch_stored_events(session.pk, *(event.id.hex for _, event in events))
    stored_ids = {event.browser_id for event in stored_events}
    for step_id, event in events:
        if event.id in stored_ids:
            continue
        stored_ids.add(event.id)
        data: dict[str, object] = {
            **event.data,
            "page": event.page,
            "browser_time": event.time.isoformat(),
            "elapsed_ms": event.elapsed_ms,
        }
        log.add_step_event(event.type, step_id, data, event.id)
    if session.last_event >= _BROWSER_EVENT_CUTOFF and _EVENT_LIMIT_FLAG not in session.flags:
        session.flags = [*session.flags, _EVENT_LIMIT_FLAG]
        log.add_event("browser_events_cut_off")
