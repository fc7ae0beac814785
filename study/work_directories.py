"""Temporary directories for participants' data, which are deleted even if their process is killed.

Each is registered in `settings.HOME` with a file lock, which the OS releases when the process dies.
"""

import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

logger = logging.getLogger(__name__)

_PREFIX = "clusterstudy-partial-"


@contextmanager
def open_work_directory(parent: Path | None = None) -> Iterator[Path]:
    """Yield a new private directory in `parent`, or by default in `settings.HOME`."""
    registry = _get_registry_directory()
    record_path = registry / f"{uuid.uuid4().hex}.parent"
    directory = (parent or registry).resolve() / (_PREFIX + record_path.stem)
    lock = FileLock(record_path.with_suffix(".lock"))
    with suppress(OSError):  # A full home disk must not prevent a backup or an export to another disk.
        registry.mkdir(mode=0o700, exist_ok=True)
        lock.acquire()
        record_path.write_bytes(os.fsencode(directory.parent))
    try:
        directory.mkdir(mode=0o700)
        yield directory
    finally:
        try:
            _delete_directory(directory, record_path)
        finally:
            lock.release()


def delete_orphaned_directories() -> None:
    for record_path in _get_registry_directory().glob("*.parent"):
        try:
            with FileLock(record_path.with_suffix(".lock"), blocking=False):
                _delete_directory(
                    Path(os.fsdecode(record_path.read_bytes()), _PREFIX + record_path.stem), record_path
                )
        except Timeout, FileNotFoundError:
            continue  # Its process is running, or has just finished.
        except OSError as error:
            _log_once(f"A killed job's files cannot be deleted. Delete {_PREFIX + record_path.stem}: {error}")


def has_directory_older_than(cutoff: datetime) -> bool:
    for record_path in _get_registry_directory().glob("*.parent"):
        with suppress(FileNotFoundError):
            if record_path.stat().st_mtime < cutoff.timestamp():
                return True
    return False


def _get_registry_directory() -> Path:
    return Path(settings.HOME, "work")


def _delete_directory(directory: Path, record_path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(directory)
    record_path.unlink(missing_ok=True)
    with suppress(PermissionError):  # Windows cannot delete an open file.
        record_path.with_suffix(".lock").unlink(missing_ok=True)


@cache
def _log_once(message: str) -> None:
    logger.error(message)
