"""WSGI middleware: a request waits for a concurrency slot, and holds none while its body is received."""

import io
import logging
import time
from collections.abc import Iterable
from typing import IO
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.signals import request_finished, request_started
from django.db import close_old_connections

from study.server.concurrency import ConcurrencyLimiter, release_slot

logger = logging.getLogger(__name__)

# The second request runs while the first waits for the database. More only contend for the GIL.
_SLOT_COUNT = 2
_MAX_BUFFERED_BYTES = 100_000
_WARNING_QUEUE_LENGTH = 30  # Nearly all of the threads. Further requests queue inside Granian.
_WARNING_INTERVAL_SECONDS = 60


def limit_concurrency(application: WSGIApplication) -> WSGIApplication:
    limiter = ConcurrencyLimiter(_SLOT_COUNT)
    warned_at = -float("inf")
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)  # The limiter manages the connections.

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        nonlocal warned_at
        if environ["PATH_INFO"].startswith(settings.STATIC_URL):
            return application(environ, start_response)
        if (length := environ.get("CONTENT_LENGTH", "")).isdecimal():
            body = _RequestBody(environ["wsgi.input"], int(length))
            environ["wsgi.input"] = body
            if int(length) <= _MAX_BUFFERED_BYTES:
                try:
                    environ["wsgi.input"] = io.BytesIO(body.read(int(length)))
                except OSError:
                    start_response("400 Bad Request", [])
                    return []
        elif "HTTP_TRANSFER_ENCODING" in environ:  # Django would treat the body as empty.
            start_response("411 Length Required", [("Content-Type", "text/plain")])
            return [b"Send a Content-Length header."]
        is_overloaded = limiter.queue_length >= _WARNING_QUEUE_LENGTH
        if is_overloaded and time.monotonic() - warned_at > _WARNING_INTERVAL_SECONDS:
            warned_at = time.monotonic()
            logger.warning(
                "%d requests are queuing: the server or its database is overloaded.", _WARNING_QUEUE_LENGTH
            )
        limiter.acquire()
        try:
            return application(environ, start_response)
        finally:
            limiter.release()

    return handle_request


class _RequestBody(io.RawIOBase):
    """Raises on a truncated body, which Django would accept and so store part of an answer."""

    def __init__(self, stream: IO[bytes], length: int) -> None:
        self._stream = stream
        self._remaining_bytes = length

    def read(self, size: int = -1) -> bytes:
        size = self._remaining_bytes if size < 0 else min(size, self._remaining_bytes)
        with release_slot():
            content = self._stream.read(size) if size else b""
        if len(content) < size:
            raise OSError("The request body is shorter than its Content-Length.")
        self._remaining_bytes -= size
        return content
