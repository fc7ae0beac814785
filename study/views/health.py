"""The health check endpoint. It is unauthenticated, so it reports only which checks fail and why."""

import logging
import shutil
from collections.abc import Callable

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from clusterstudy.common.errors import InputError
from search.engines.base import EngineError
from study.collections.engine_configs import check_opensearch
from study.models import Study
from study.services.job_recovery import HEARTBEAT_TIMEOUT_SECONDS, check_shared_secret_key, get_active_workers

logger = logging.getLogger(__name__)

_OK = "ok"
_MIN_FREE_BYTES = 200_000_000


@require_safe
def health(request: HttpRequest) -> JsonResponse:
    checks = {"database": _check_database, "jobs": _check_job_workers, "disk": _check_disk_space}
    if settings.OPENSEARCH_URL:
        checks["opensearch"] = _check_opensearch
    results = {name: _run_check(check) for name, check in checks.items()}
    if all(result == _OK for result in results.values()):
        return JsonResponse({"status": _OK, **results})
    return JsonResponse({"status": "failing", **results}, status=503)


def _run_check(check: Callable[[], str]) -> str:
    try:
        return check()
    except DatabaseError:
        logger.exception("The database does not answer")
        return "The database does not answer."
    except (EngineError, InputError) as error:
        return str(error)


def _check_database() -> str:
    Study.objects.exists()
    if connection.vendor != "sqlite":
        check_shared_secret_key()
    return _OK


def _check_job_workers() -> str:
    if not get_active_workers().exists():
        return f"No job worker has sent a heartbeat in the last {HEARTBEAT_TIMEOUT_SECONDS} s."
    return _OK


def _check_disk_space() -> str:
    if shutil.disk_usage(settings.HOME).free < _MIN_FREE_BYTES:
        return f"The disk of the home directory has under {_MIN_FREE_BYTES // 10**6} MB free."
    return _OK


def _check_opensearch() -> str:
    check_opensearch()
    return _OK
