"""Loads exported tables, and rejects inconsistent ones."""

import json
from pathlib import Path
from typing import Any

from analysis.dataset.answers import read_answers, read_codes
from analysis.dataset.records import StudyData, VersionData
from analysis.dataset.searches import SearchesById, read_searches
from analysis.dataset.sessions import (
    SessionsById,
    link_searches,
    read_sessions,
    read_steps,
)
from analysis.dataset.tasks import read_adjudications, read_tasks
from analysis.plan import Plan
from clusterstudy.common.constants import PARTICIPANT_KINDS, ParticipantKind
from clusterstudy.common.errors import InputError
from search.documents import get_id_sort_key
from search.files.input_file import MAX_WHOLE_FILE_CHARACTERS, InputFile


def load_study_data(directory: Path, codes_path: Path | None = None) -> StudyData:
    """Load an export. Only results.csv, members.csv, rankings.csv and judgements.csv are required."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory. Specify the directory that contains results.csv.")
    searches = read_searches(directory)
    file_names = {path.name for path in directory.iterdir()}
    sessions = None
    if "searches.csv" in file_names:
        if "sessions.csv" in file_names:
            sessions = read_sessions(directory / "sessions.csv")
        link_searches(directory / "searches.csv", searches, sessions)
    study = _create_study_data(searches, sessions)

    _read_session_details(directory, file_names, sessions, study)
    if "tasks.csv" in file_names:
        study.tasks = read_tasks(directory, searches)
    if "verdicts.csv" in file_names:
        study.adjudications = read_adjudications(directory / "verdicts.csv")
    if codes_path:
        read_codes(codes_path, sessions or {})
    if "datapackage.json" in file_names:
        _read_descriptor(InputFile(directory / "datapackage.json"), study)
    return study


def _create_study_data(searches: SearchesById, sessions: SessionsById | None) -> StudyData:
    """Order the records by id, so that the row order of a table cannot affect the random draws."""
    all_sessions = sessions or {search.session.id: search.session for search in searches.values()}
    return StudyData(
        searches=[searches[search_id] for search_id in sorted(searches, key=get_id_sort_key)],
        sessions=[all_sessions[session_id] for session_id in sorted(all_sessions, key=get_id_sort_key)],
        has_session_table=sessions is not None,
    )


def _read_session_details(
    directory: Path, file_names: set[str], sessions: SessionsById | None, study: StudyData
) -> None:
    if sessions is None:
        if "sessions.csv" in file_names:
            _mark_if_simulated(directory / "sessions.csv", study)
        return
    if "steps.csv" in file_names:
        read_steps(directory / "steps.csv", sessions)
    if "answers.csv" in file_names:
        study.questions = read_answers(directory, sessions)


def _mark_if_simulated(path: Path, study: StudyData) -> None:
    """Mark every session as simulated if any in `path` is.

    Without searches.csv, searches cannot be linked to sessions, and simulated data must not appear as real.
    """
    if any(session.kind == ParticipantKind.SIMULATED for session in read_sessions(path).values()):
        for session in study.sessions:
            session.kind = "simulated"


def _read_descriptor(file: InputFile, study: StudyData) -> None:
    """Read the participant kind, the erasure count and the study versions from datapackage.json."""
    text = file.read_text(MAX_WHOLE_FILE_CHARACTERS)
    try:
        metadata = json.loads(text).get("clusterstudy", {})
        if not study.has_session_table:
            for session in study.sessions:
                session.kind = _validate_kind(metadata.get("kind", session.kind))
        study.erased_count = int(metadata.get("erased", 0))
        study.versions = [_parse_version(version) for version in metadata.get("versions", ())]
    except RecursionError, ValueError, KeyError, TypeError, AttributeError:
        raise file.create_error("it has been modified or truncated. Export the study again.") from None


def _validate_kind(kind: str) -> str:
    if kind not in PARTICIPANT_KINDS:
        raise ValueError(kind)
    return kind


def _parse_version(version: dict[str, Any]) -> VersionData:
    conditions = dict(version["conditions"])
    document = conditions.pop("")  # The study document without any condition's overrides.
    plan = Plan.model_validate(document["analysis"])
    return VersionData(
        str(version["version"]),
        plan,
        document,
        conditions,
        version["collections"],
        str(version.get("digest", "")),
    )
