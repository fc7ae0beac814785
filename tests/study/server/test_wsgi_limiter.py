import io
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from unittest.mock import patch

import pytest

from study.server import wsgi_limiter
from study.server.concurrency import has_slot
from tests.support.processes import wait_until


def wrap_application(handle_request):
    # Other tests rely on Django's own signal receivers.
    with patch.object(wsgi_limiter, "close_old_connections", lambda **arguments: None):
        return wsgi_limiter.limit_concurrency(handle_request)


def return_request_body(environ, start_response):
    start_response("200 OK" if has_slot() else "500 No slot", [])
    return [environ["wsgi.input"].read()]


def send_request(application, body=b"", **headers):
    statuses = []
    environ = {"PATH_INFO": "/", "wsgi.input": io.BytesIO(body), **headers}
    with ThreadPoolExecutor(1) as pool:
        chunks = pool.submit(application, environ, lambda status, _: statuses.append(status)).result(60)
    return statuses[0], b"".join(chunks)


@pytest.mark.parametrize("size", [10, 200_000])
def test_body_reaches_application_in_slot(size):
    body = b"x" * size
    status, response_body = send_request(
        wrap_application(return_request_body), body, CONTENT_LENGTH=str(size)
    )
    assert status == "200 OK"
    assert response_body == body


def test_truncated_small_body_is_rejected():
    status, _ = send_request(wrap_application(return_request_body), b"half", CONTENT_LENGTH="8")
    assert status == "400 Bad Request"


def test_truncated_large_body_releases_slot():
    application = wrap_application(return_request_body)
    for _ in range(3):  # More than there are slots.
        with pytest.raises(OSError, match="Content-Length"):
            send_request(application, b"half", CONTENT_LENGTH="200000")


def test_chunked_body_is_rejected():
    status, _ = send_request(wrap_application(return_request_body), b"text", HTTP_TRANSFER_ENCODING="chunked")
    assert status == "411 Length Required"


def test_long_queue_is_logged_once(monkeypatch, caplog):
    monkeypatch.setattr(wsgi_limiter, "_WARNING_QUEUE_LENGTH", 1)
    may_finish = Event()

    def wait_then_respond(environ, start_response):
        may_finish.wait(60)
        return return_request_body(environ, start_response)

    application = wrap_application(wait_then_respond)
    with ThreadPoolExecutor(8) as pool:
        responses = [pool.submit(send_request, application) for _ in range(8)]
        wait_until(lambda: caplog.records)
        may_finish.set()
    assert [response.result()[0] for response in responses] == ["200 OK"] * 8
    assert len(caplog.records) == 1
