"""Decorators, rendering helpers and the base form of the console's views."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, cast

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from clusterstudy.common.errors import InputError
from study.models import Collection, Role, Study
from study.services.errors import AccessDeniedError, NotFoundError
from study.services.permissions import Resource, get_user_role, require_role

type _ViewFunction = Callable[..., HttpResponseBase]
type _ResourceViewFunction[R] = Callable[Concatenate[HttpRequest, R, ...], HttpResponseBase]

_PAGE_SIZE = 50


def get_request_user(request: HttpRequest) -> User:
    return cast(User, request.user)


def require_sign_in(view: _ViewFunction) -> _ViewFunction:
    """Restrict `view` to GET and POST by signed-in users, and map its access errors to HTTP 404 and 403."""

    @wraps(view)
    def call_view(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        try:
            return view(request, **kwargs)
        except NotFoundError as error:
            raise Http404 from error
        except AccessDeniedError as error:
            raise PermissionDenied(str(error)) from error

    return login_required(require_http_methods(["GET", "POST"])(call_view))


def requires_role[R: (Study, Collection)](
    model: type[R], read_role: Role = Role.VIEWER, write_role: Role = Role.EDITOR
) -> Callable[[_ResourceViewFunction[R]], _ViewFunction]:
    """Require `read_role` for GET and `write_role` for POST, and pass the view the resource of `slug`."""
    lookup_field = "slug" if issubclass(model, Study) else "name"

    def wrap_view(view: _ResourceViewFunction[R]) -> _ViewFunction:
        @require_sign_in
        @wraps(view)
        def call_view(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
            min_role = write_role if request.method == "POST" else read_role
            resource = require_role(model, get_request_user(request), min_role, **{lookup_field: slug})
            return view(request, resource, **kwargs)

        return call_view

    return wrap_view


def render_console_page(
    request: HttpRequest, page_name: str, resource: Resource | None = None, status: int = 200, **context: Any
) -> HttpResponse:
    """Render `console/<page_name>.html`, with `resource` in the context as `study` or `collection`.

    The base template also reads `tab` (the URL name of the current tab, by default `page_name`),
    `error_message`, `form`, `validation_errors` and `located_errors`.
    """
    context = {"user": request.user, "tab": page_name, **context}
    if resource is not None:
        role = get_user_role(resource)
        context[type(resource).__name__.lower()] = resource
        context["can_edit"] = role >= Role.EDITOR
        context["is_owner"] = role is Role.OWNER
    return render(request, f"console/{page_name}.html", context, status=status)


def paginate_rows(request: HttpRequest, rows: QuerySet[Any]) -> Page[Any]:
    return Paginator(rows, _PAGE_SIZE).get_page(request.GET.get("page"))


def build_absolute_url(request: HttpRequest, path: str) -> str:
    return str(settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")) + path


class ConsoleForm(forms.Form):
    """A form that takes its data from `request`. By default it is bound only for a POST."""

    def __init__(self, request: HttpRequest, *, bound: bool | None = None, **options: Any) -> None:
        is_post = request.method == "POST"
        if bound is None:
            bound = is_post
        if bound:
            options["data"] = request.POST if is_post else request.GET
            options["files"] = request.FILES
        super().__init__(label_suffix="", **options)

    def set_choices(self, field_name: str, choices: list[tuple[str, str]]) -> None:
        cast(forms.ChoiceField, self.fields[field_name]).choices = choices

    @contextmanager
    def capture_input_errors(self) -> Iterator[None]:
        """Catch an `InputError`, and add each line of its message as a non-field error."""
        try:
            yield
        except InputError as error:
            self.add_error(None, str(error).splitlines())
