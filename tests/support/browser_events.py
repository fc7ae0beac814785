"""Helpers that post events as the participant pages' JavaScript does."""

import json
import uuid


def build_event(**overrides):
    return {
        "id": str(uuid.uuid4()),
        "type": "scroll",
        "page": "1.1.introduction",
        "time": "2027-01-01T09:00:00+01:00",
        "elapsed_ms": 5,
        **overrides,
    }


def post_events(participant, events):
    """Post `events` for a `ParticipantClient`. A string is sent as the raw request body."""
    body = events if isinstance(events, str) else json.dumps(events)
    return participant.client.post(participant.url + "events/", body, "application/json")
