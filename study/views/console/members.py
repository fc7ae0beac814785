"""The members of a study or a collection, their roles, and the audit trail."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from study.models import Collection, Role, Study
from study.services.permissions import Resource, filter_accessible, set_role
from study.views.console.base import (
    ConsoleForm,
    get_request_user,
    paginate_rows,
    render_console_page,
    requires_role,
)


class RoleForm(ConsoleForm):
    username = forms.CharField(label="Account")
    role = forms.TypedChoiceField(
        choices=[*Role.choices, ("", "No access")],
        coerce=lambda value: Role(int(value)),
        empty_value=None,
        required=False,
        initial=Role.VIEWER,
    )


def _manage_members(request: HttpRequest, resource: Resource) -> HttpResponse:
    form = RoleForm(request)
    user = get_request_user(request)
    if form.is_valid():
        with form.capture_input_errors():
            set_role(resource, user, **form.cleaned_data)
            has_access = filter_accessible(type(resource), user).filter(pk=resource.pk).exists()  # type: ignore[type-var]
            return redirect(request.path if has_access else "console:home")
    members = resource.members.select_related("user").order_by("-role", "user__username")
    audit_page = paginate_rows(request, resource.audit.order_by("-pk"))
    return render_console_page(
        request, "members", resource, form=form, members=members, page=audit_page, tab="members"
    )


study_members = requires_role(Study, write_role=Role.OWNER)(_manage_members)
collection_members = requires_role(Collection, write_role=Role.OWNER)(_manage_members)
