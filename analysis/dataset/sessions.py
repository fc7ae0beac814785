"""Reads the tables about sessions: their participants, their searches, and the duration of each step."""

from pathlib import Path

from analysis.dataset.csv_reader import ExportTableReader, is_missing
from analysis.dataset.records import SessionData
from analysis.dataset.searches import SearchesById, create_standalone_search
from clusterstudy.common.constants import PARTICIPANT_KINDS, SESSION_STATUSES
from clusterstudy.common.errors import InputError

type SessionsById = dict[str, SessionData]


def require_session(reader: ExportTableReader, sessions: SessionsById, session_id: str) -> SessionData:
    if session_id not in sessions:
        raise reader.create_error(f'session "{session_id}" is not in sessions.csv.')
    return sessions[session_id]


def read_sessions(path: Path) -> SessionsById:
    sessions: SessionsById = {}
    optional = ("participant", "kind", "round", "version", "condition", "last_step", "flags", "excluded")
    reader = ExportTableReader(path, "session", "status", optional=optional)
    for session_id, status, *optional_cells in reader:
        participant_id, kind, round_number, version, condition, last_step, flags, excluded = optional_cells
        reader.require_nonempty("session", session_id)
        if session_id in sessions:
            raise reader.create_error(f'duplicate row: session "{session_id}" is listed twice.')
        sessions[session_id] = SessionData(
            id=session_id,
            participant=f"of session {session_id}" if is_missing(participant_id) else participant_id,
            status=reader.parse_choice("status", status, SESSION_STATUSES),
            kind=reader.parse_choice("kind", kind or "real", PARTICIPANT_KINDS),
            version=version,
            condition=condition,
            round=reader.parse_optional_integer("round", round_number),
            last_step=last_step,
            flags=parse_reason(flags),
            exclusion_reason=parse_reason(excluded),
        )
    return sessions


def parse_reason(text: str) -> str:
    """Return "" if `text` means "no reason": R saves an empty column as NA, and other tools as 0 or false."""
    return "" if is_missing(text) or text.lower() in ("0", "false") else text


def link_searches(path: Path, searches: SearchesById, sessions: SessionsById | None) -> None:
    """Read searches.csv, and link each search to its session. If `sessions` is None, infer the sessions."""
    seen_ids = set()
    inferred_sessions: SessionsById = {}
    optional = ("practice", "query", "topic", "step", "problems")
    reader = ExportTableReader(path, "search", "session", "final", optional=optional)
    for search_id, session_id, final, practice, query, topic, step_id, problems in reader:
        reader.require_nonempty("search", search_id)
        if search_id in seen_ids:
            raise reader.create_error(f'duplicate row: search "{search_id}" is listed twice.')
        seen_ids.add(search_id)
        # A search without results has no row in results.csv.
        search = searches.setdefault(search_id, create_standalone_search(search_id))
        search.final = reader.parse_boolean("final", final)
        search.practice = reader.parse_boolean("practice", practice or "0")
        search.query = query
        search.topic = "" if is_missing(topic) else topic
        search.step = "" if is_missing(step_id) else step_id
        search.is_partial = bool(parse_reason(problems))
        if sessions is None:
            reader.require_nonempty("session", session_id)
            placeholder = SessionData(id=session_id, participant=session_id)
            search.session = inferred_sessions.setdefault(session_id, placeholder)
        else:
            search.session = require_session(reader, sessions, session_id)
    if unlisted_ids := searches.keys() - seen_ids:
        raise InputError(f'results.csv has a search "{min(unlisted_ids)}" that is not in searches.csv.')


def read_steps(path: Path, sessions: SessionsById) -> None:
    """Fill in `SessionData.seconds_by_step`, in step order."""
    reader = ExportTableReader(path, "session", "step", "position", "seconds")
    positions: dict[tuple[SessionData, str], int] = {}
    durations: dict[tuple[SessionData, str], float | None] = {}
    for session_id, step_id, position, seconds in reader:
        key = (require_session(reader, sessions, session_id), step_id)
        if key in positions:
            raise reader.create_error(
                f'duplicate row: step "{step_id}" of session "{session_id}" is listed twice.'
            )
        positions[key] = reader.parse_integer("position", position)
        durations[key] = reader.parse_optional_float("seconds", seconds)
    for session, step_id in sorted(positions, key=lambda key: positions[key]):
        duration = durations[session, step_id]
        if duration is not None:
            session.seconds_by_step[step_id] = duration
