"""The mapping from domain errors to HTTP responses, and its description in the OpenAPI schema."""

from typing import Any

from rest_framework import exceptions
from rest_framework.response import Response

from clusterstudy.common.errors import InputError
from search.engines.base import EngineError
from study.services.errors import AccessDeniedError, ConflictError, ErasureError, NotFoundError

# The first match applies, so `ConflictError` precedes its base class `InputError`.
_STATUS_BY_ERROR_TYPE = {ConflictError: 409, InputError: 400, EngineError: 503, ErasureError: 503}


def handle_api_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    # A lazy import, because `rest_framework.views` imports this module through the settings.
    from rest_framework.views import exception_handler

    if isinstance(error, NotFoundError):
        return exception_handler(exceptions.NotFound(), context)
    if isinstance(error, AccessDeniedError):
        return exception_handler(exceptions.PermissionDenied(str(error)), context)
    for error_type, status in _STATUS_BY_ERROR_TYPE.items():
        if isinstance(error, error_type):
            return Response({"detail": str(error)}, status=status)
    return exception_handler(error, context)


def add_error_responses(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """Add the error responses to every operation of the schema `result` (a drf-spectacular hook)."""
    content = {"application/json": {"schema": {"type": "object"}}}
    descriptions = {
        "4XX": "The request was refused. The reason is under `detail`, or under each faulty field's name.",
        "503": "The search engine is down.",
    }
    for operations in result["paths"].values():
        for operation in operations.values():
            operation["responses"] |= {
                status: {"description": description, "content": content}
                for status, description in descriptions.items()
            }
    return result
