"""Django middleware: privacy headers, the participant fast path, and the request size limit."""

from collections.abc import Callable, Sequence
from ipaddress import IPv6Address, IPv6Network, ip_address

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve
from django.utils.csp import CSP, build_policy

RequestHandler = Callable[[HttpRequest], HttpResponse]


def allow_framing(response: HttpResponse, origins: Sequence[str]) -> None:
    """Let `origins` frame `response`. They depend on the study, which rules out `csp_override`."""
    response[CSP.HEADER_ENFORCE] = build_policy(settings.SECURE_CSP | {"frame-ancestors": origins})
    response.xframe_options_exempt = True


def get_client_network(request: HttpRequest) -> str:
    """Return the client's IPv4 address or IPv6 network. X-Forwarded-For is trusted only from a proxy."""
    peer = request.META.get("REMOTE_ADDR", "")
    # The proxy appends the last entry. The client controls the others.
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip()
    is_proxy = settings.IS_HTTPS or peer in ("127.0.0.1", "::1")
    try:
        address = ip_address(forwarded if is_proxy and forwarded else peer)
    except ValueError:
        return str(peer)
    if isinstance(address, IPv6Address):  # One subscriber usually has a full /64.
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)


def add_privacy_headers(get_response: RequestHandler) -> RequestHandler:
    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # A cached page would show an old step, or give two participants the same entry nonce.
        response["Cache-Control"] = "no-store"
        response["X-Robots-Tag"] = "noindex"
        if request.path.startswith(("/p/", "/s/")):
            response["Referrer-Policy"] = "no-referrer"  # The URL may be the participant's credential.
        return response

    return handle_request


def dispatch_participant_views(get_response: RequestHandler) -> RequestHandler:
    """Call participant views directly. They use no cookies or uploads, so later middleware is skipped."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        try:
            match = resolve(request.path_info) if request.path_info.startswith("/p/") else None
        except Resolver404:
            match = None
        if match is None or _get_content_length(request) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return get_response(request)
        request.get_host()  # Raises for a host outside ALLOWED_HOSTS.
        response: HttpResponse = match.func(request, **match.kwargs)
        response["Content-Length"] = len(response.content)
        return response

    return handle_request


def limit_uploads(get_response: RequestHandler) -> RequestHandler:
    """Limit the size of file uploads, which DATA_UPLOAD_MAX_MEMORY_SIZE does not cover."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        if (length := _get_content_length(request)) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            # The API reads a body only after it has checked the token.
            is_researcher = request.path.startswith("/api/") or request.user.is_authenticated
            if not is_researcher or length > settings.MAX_UPLOAD_BYTES:
                raise RequestDataTooBig
        return get_response(request)

    return handle_request


def _get_content_length(request: HttpRequest) -> int:
    length = request.META.get("CONTENT_LENGTH", "")
    return int(length) if length.isdecimal() else 0
