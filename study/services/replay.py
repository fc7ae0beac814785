"""Session replay: the event log, grouped by the page on which each event occurred."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings

from study.models import Session

_TIMING_KEYS = ("page", "browser_time", "elapsed_ms")


@dataclass
class ReplayEvent:
    seconds: float
    """Time since the page was served."""
    type: str
    details: dict[str, Any]

    @property
    def detail_items(self) -> list[tuple[str, Any]]:
        """For templates, in which `details.items` would return the value of a key "items"."""
        return list(self.details.items())


@dataclass
class ReplayPage:
    sequence: int
    step: str
    seconds: float
    """Time since the session started."""
    event_data: dict[str, Any]
    events: list[ReplayEvent] = field(default_factory=list)

    @property
    def form_values(self) -> dict[str, str]:
        """The last value of each form control, by control name, reconstructed from the events."""
        values: dict[str, Any] = {}
        for event in self.events:
            match event.type, event.details:
                case "answer", {"question": question_id, "value": value}:
                    values |= {f"q-{question_id}": value, question_id: value}
                case "rank", {"position": position, "rank": rank, "comment": comment}:
                    values |= {f"rank-{position}": rank or "", f"comment-{position}": comment}
                case "judgement", {"position": position, "relevant": relevant}:
                    values[f"relevant-{position}"] = event.details.get("grade", int(relevant))
                case "query", {"query": query}:
                    values["query"] = query
                case _, {"field": field_name, "value": value}:
                    values[str(field_name)] = value
                case "validation_failed" | "reformulation", details:
                    # The submitted form values: "sent" in the first event type, "typed" in the second.
                    values |= details.get("sent") or details.get("typed") or {}
        return {name: str(value) for name, value in values.items()}


def rewrite_static_urls(html: str) -> str:
    """Point a page snapshot at the current stylesheet, whose URL has a hash that changes between releases."""
    return re.sub(r'href="/static/[0-9a-f]{8}/', f'href="{settings.STATIC_URL}', html)


def build_replay_pages(session: Session) -> list[ReplayPage]:
    pages: list[ReplayPage] = []
    latest_pages_by_id: dict[str, ReplayPage] = {}
    for event in session.events.order_by("sequence"):
        data = json.loads(event.data)
        session_seconds = (event.time - session.started_at).total_seconds()
        if event.type.startswith("step_shown"):
            page = ReplayPage(event.sequence, event.step, session_seconds, data)
            pages.append(page)
            latest_pages_by_id[data["page"]] = page
        elif pages:
            if event.browser_id:
                # Browser events arrive late, so they are located by their page id and the browser's clock.
                page = latest_pages_by_id.get(data["page"], pages[-1])
                page_seconds = data["elapsed_ms"] / 1000
            else:
                page = pages[-1]
                page_seconds = session_seconds - page.seconds
            details = {key: value for key, value in data.items() if key not in _TIMING_KEYS}
            page.events.append(ReplayEvent(page_seconds, event.type, details))
    for page in pages:
        page.events.sort(key=lambda replay_event: replay_event.seconds)
    return pages
