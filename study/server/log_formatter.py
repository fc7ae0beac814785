"""Formats the server log as JSON Lines, without credentials, answers or IP addresses."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime

from django.db import InterfaceError, OperationalError

_CREDENTIAL_PATTERN = re.compile(r"(/p/|/resume/|/first-run/|/sign-in/\d+/)[^/\s]+")
# These describe disks and connections. The message of any other exception may quote user input.
_SAFE_TO_LOG_ERRORS = (OSError, OperationalError, InterfaceError)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": _CREDENTIAL_PATTERN.sub(r"\1…", record.getMessage()),
        }
        if status := getattr(record, "status_code", None):
            entry["status"] = status
        if record.exc_info and (error := record.exc_info[1]):
            entry["error"] = type(error).__name__
            if isinstance(error, _SAFE_TO_LOG_ERRORS):
                entry["cause"] = str(error).partition("\n")[0]
            frames = traceback.extract_tb(error.__traceback__)
            entry["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(entry)
