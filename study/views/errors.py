"""Message pages, and the handlers for HTTP statuses 400, 403, 404 and 500."""

import sys

from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render


def render_message(request: HttpRequest, status: int, title: str, text: str) -> HttpResponse:
    return render(request, "message.html", {"title": title, "text": text}, status=status)


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "The API has no such address."}, status=404)
    text = "Check that you have the whole address. If you were sent a link, open it again from that message."
    return render_message(request, 404, "This link does not lead anywhere", text)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return render_message(request, 403, "You cannot do this", str(exception))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig | TooManyFieldsSent):
        return render_message(
            request, 413, "That was too much to send", "Go back, shorten your text and try again."
        )
    if isinstance(exception, DisallowedHost):
        text = "Whoever runs it should set CLUSTERSTUDY_URL to the address that participants use."
        return render_message(request, 400, "The server does not know this address", text)
    return render_message(request, 400, "The request could not be read", "Go back and try again.")


def server_error(request: HttpRequest) -> HttpResponse:
    text = "All that you sent before this page is safe. Wait a moment, and then reload the page."
    is_outage = isinstance(sys.exception(), OperationalError | InterfaceError)
    return render_message(request, 503 if is_outage else 500, "Something went wrong on our side", text)
