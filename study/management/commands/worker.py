import logging
import secrets
import threading
import time
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.core.management import call_command
from django.db import Error as DatabaseError
from django.db import connection

from study.collections.engine_configs import build_missing_indexes
from study.collections.importer import delete_stalled_imports
from study.db.purge import purge_deleted_rows
from study.db.schema import prepare_database
from study.management.base import StudyCommand
from study.participation.erasure import erase_expired_studies
from study.rate_limits import delete_expired_hits
from study.server.processes import exit_with_parent, lower_process_priority
from study.services import job_recovery
from study.services.uploads import delete_old_uploads
from study.work_directories import delete_orphaned_directories

logger = logging.getLogger(__name__)

_CLEANUP_INTERVAL_SECONDS = 600
_PURGE_INTERVAL_SECONDS = 10
_RETRY_DELAY_SECONDS = 2


class Command(StudyCommand):
    help = (
        "Run imports, embeddings and reports, and erase studies after their delete_on date. "
        '"serve" starts one worker itself.'
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--attached", action="store_true", help="exit when the parent process exits")

    def handle(self, *args: Any, attached: bool, **options: Any) -> None:
        if attached:
            exit_with_parent()
        prepare_database()
        lower_process_priority()
        self.worker_id = secrets.token_hex(16)
        _schedule_periodic_tasks(job_recovery.HEARTBEAT_INTERVAL_SECONDS, self._send_heartbeat)
        _schedule_periodic_tasks(
            job_recovery.HEARTBEAT_INTERVAL_SECONDS,
            job_recovery.requeue_interrupted_jobs,
            build_missing_indexes,
        )
        _schedule_periodic_tasks(_PURGE_INTERVAL_SECONDS, delete_orphaned_directories, purge_deleted_rows)
        _schedule_periodic_tasks(
            _CLEANUP_INTERVAL_SECONDS,
            erase_expired_studies,
            delete_expired_hits,
            delete_old_uploads,
            delete_stalled_imports,
            job_recovery.delete_old_jobs,
        )
        try:
            self._process_jobs()
        finally:
            with suppress(DatabaseError):
                job_recovery.unregister_worker(self.worker_id)

    def _send_heartbeat(self) -> None:
        job_recovery.send_heartbeat(self.worker_id)

    def _process_jobs(self) -> None:
        while True:
            try:
                self._send_heartbeat()
                job_recovery.requeue_worker_jobs(self.worker_id)
                call_command(
                    "db_worker",
                    worker_id=self.worker_id,
                    reload=False,
                    interval=0.5,
                    startup_delay=False,
                    verbosity=0,
                )
                return
            except DatabaseError:
                logger.exception("The job worker lost its database connection; retrying")
                connection.close()
                time.sleep(_RETRY_DELAY_SECONDS)


def _schedule_periodic_tasks(interval_seconds: float, *periodic_tasks: Callable[[], object]) -> None:
    def run_forever() -> None:
        while True:
            for periodic_task in periodic_tasks:
                try:
                    periodic_task()
                except Exception:
                    logger.exception("Periodic task %s failed, and will be retried", periodic_task.__name__)
                    connection.close()
            time.sleep(interval_seconds)

    threading.Thread(target=run_forever, daemon=True).start()
