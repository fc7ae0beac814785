"""Queues SQLite's writers on a file lock. SQLite itself would poll, sleeping up to 100 ms at a time."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import IO

from django.db import OperationalError
from django.db.backends.sqlite3 import base

if sys.platform != "win32":
    import fcntl

    def _acquire_file_lock(file: IO[bytes], timeout_seconds: float) -> None:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return

        # flock has no timeout, so a thread blocks on it. The lock is held until both descriptors are closed.
        def wait_for_lock(descriptor: int) -> None:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            os.close(descriptor)

        thread = Thread(target=wait_for_lock, args=[os.dup(file.fileno())], daemon=True)
        thread.start()
        thread.join(timeout_seconds)
        if thread.is_alive():
            raise OperationalError(
                f"Another process has held the database's write lock for {timeout_seconds} s. "
                "Is it suspended?"
            )


class DatabaseWrapper(base.DatabaseWrapper):
    _write_lock: IO[bytes] | None = None

    def _start_transaction_under_autocommit(self) -> None:
        try:
            if sys.platform != "win32":
                self._write_lock = Path(f"{self.settings_dict['NAME']}.lock").open("ab", 0)  # noqa: SIM115
                _acquire_file_lock(self._write_lock, self.settings_dict["OPTIONS"]["timeout"])
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._release_write_lock()
            raise

    def _set_autocommit(self, autocommit: bool) -> None:  # noqa: FBT001 (Django's signature)
        """Every transaction ends with this call or with `_close`."""
        self._release_write_lock()
        super()._set_autocommit(autocommit)  # type: ignore[misc]

    def _close(self) -> None:
        super()._close()  # type: ignore[misc]
        self._release_write_lock()

    def _release_write_lock(self) -> None:
        if self._write_lock:
            self._write_lock.close()
            self._write_lock = None
