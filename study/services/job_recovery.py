"""Worker heartbeats and job recovery. An interrupted job is requeued, and any host may then run it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet
from django.tasks import TaskContext, TaskResultStatus
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django_tasks_db.models import DBTaskResult

from clusterstudy.common.errors import InputError
from study.db.statements import execute_statements
from study.db.writes import build_insert_statements
from study.models import JobWorker

logger = logging.getLogger(__name__)

HEARTBEAT_INTERVAL_SECONDS = 5
HEARTBEAT_TIMEOUT_SECONDS = 60

_MAX_ATTEMPTS = 3  # A limit is needed, because the job itself may be what kills its workers.
_RETENTION_PERIOD = timedelta(days=1)
_FINGERPRINT_LENGTH = 16
_CONNECTION_ERRORS = (OperationalError, InterfaceError)


def send_heartbeat(worker_id: str) -> None:
    worker = JobWorker(worker_id, key_mark=_compute_key_fingerprint())
    execute_statements(build_insert_statements([worker], replace=True))


def get_active_workers() -> QuerySet[JobWorker]:
    """Return the workers whose last heartbeat is within the timeout."""
    cutoff = timezone.now() - timedelta(seconds=HEARTBEAT_TIMEOUT_SECONDS)
    return JobWorker.objects.filter(seen_at__gt=cutoff)


def unregister_worker(worker_id: str) -> None:
    JobWorker.objects.filter(pk=worker_id).delete()


def check_shared_secret_key() -> None:
    """Check that all active hosts share `SECRET_KEY`. Otherwise one would reject forms signed by another."""
    if get_active_workers().exclude(key_mark=_compute_key_fingerprint()).exists():
        raise InputError(
            "A server with a different secret key has used this database in the last "
            f"{HEARTBEAT_TIMEOUT_SECONDS} s. Give every host the same CLUSTERSTUDY_SECRET_KEY."
        )


def _compute_key_fingerprint() -> str:
    return salted_hmac("study.jobs", "", algorithm="sha256").hexdigest()[:_FINGERPRINT_LENGTH]


def requeue_interrupted_jobs() -> None:
    """Requeue the jobs that failed with a connection error, and those whose worker's heartbeat timed out."""
    exception_paths = [f"{error.__module__}.{error.__qualname__}" for error in _CONNECTION_ERRORS]
    DBTaskResult.objects.failed().filter(exception_class_path__in=exception_paths).update(
        status=TaskResultStatus.READY, exception_class_path="", traceback="", finished_at=None
    )
    running_jobs = list(DBTaskResult.objects.running())
    active_worker_ids = set(get_active_workers().values_list("pk", flat=True))
    _requeue_jobs(job for job in running_jobs if job.worker_ids[-1] not in active_worker_ids)


def requeue_worker_jobs(worker_id: str) -> None:
    """Requeue a worker's running jobs, whose outcome a lost connection may have left unrecorded."""
    _requeue_jobs(job for job in DBTaskResult.objects.running() if job.worker_ids[-1] == worker_id)


def _requeue_jobs(jobs: Iterable[DBTaskResult[..., object]]) -> None:
    for job in jobs:
        logger.warning("A job (%s) was interrupted, and has been requeued.", job.task_name)
        # Matching `started_at` skips a job that another worker has restarted since it was read.
        same_attempt = DBTaskResult.objects.running().filter(pk=job.pk, started_at=job.started_at)
        same_attempt.update(status=TaskResultStatus.READY)


@contextmanager
def handle_job_errors(
    context: TaskContext[..., None], store_error: Callable[[str], object]
) -> Iterator[None]:
    """Wrap a job's body, and pass the message of a permanent failure to `store_error`.

    Connection errors propagate unrecorded, so that `requeue_interrupted_jobs` retries the job.
    """
    try:
        if context.attempt > _MAX_ATTEMPTS:
            raise InputError(
                f"The job was interrupted {_MAX_ATTEMPTS} times. "
                "The server may have run out of memory or disk space."
            )
        yield
    except _CONNECTION_ERRORS:
        raise
    except (InputError, OSError) as error:
        store_error(str(error).replace("\0", ""))  # PostgreSQL rejects NUL in text.
    except BaseException:
        store_error("The job was interrupted. Try it again.")
        raise


def delete_old_jobs() -> None:
    cutoff = timezone.now() - _RETENTION_PERIOD
    DBTaskResult.objects.filter(finished_at__lt=cutoff).delete()
    JobWorker.objects.filter(seen_at__lt=cutoff).delete()
