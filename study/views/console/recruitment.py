"""The recruitment page: the study's entry link, its invitations and its status."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from clusterstudy.common.csv_output import write_csv
from clusterstudy.common.errors import InputError
from study.models import Role, Study
from study.services import studies
from study.versions.snapshots import load_study_document
from study.views.console.base import (
    ConsoleForm,
    build_absolute_url,
    get_request_user,
    render_console_page,
    requires_role,
)


class InvitationsForm(ConsoleForm):
    count = forms.IntegerField(label="Number of new invitations", initial=20)


@requires_role(Study)
def manage_recruitment(request: HttpRequest, study: Study) -> HttpResponse:
    form = InvitationsForm(request, bound="count" in request.POST)
    error_message = ""
    try:
        if "status" in request.POST:
            studies.set_status(study, get_request_user(request), request.POST["status"])
            return redirect("console:recruit", study.slug)
        if form.is_valid():
            studies.create_invitations(study, get_request_user(request), form.cleaned_data["count"])
            return redirect("console:recruit", study.slug)
    except InputError as error:
        error_message = str(error)
    document = load_study_document(study.current).base if study.current else None
    link = _build_entry_url(request, study)
    if document:
        link += document.recruitment.link_suffix
    unused_count = study.invitations.filter(used=False).count()
    return render_console_page(
        request,
        "recruit",
        study,
        form=form,
        error_message=error_message,
        document=document,
        link=link,
        unused_count=unused_count,
    )


@requires_role(Study, read_role=Role.EDITOR)
def download_invitations(request: HttpRequest, study: Study) -> HttpResponse:
    """Return the unused invitation links as CSV. A used link would give access to a participant's session."""
    id_parameter = "invitation"
    if study.current:
        id_parameter = (
            load_study_document(study.current).base.recruitment.effective_id_parameter or id_parameter
        )
    link = _build_entry_url(request, study)
    codes = study.invitations.filter(used=False).order_by("pk").values_list("code", flat=True)
    response = HttpResponse(
        content_type="text/csv", headers={"Content-Disposition": 'attachment; filename="invitations.csv"'}
    )
    write_csv(response, ["link"], ([f"{link}?{id_parameter}={code}"] for code in codes))
    return response


def _build_entry_url(request: HttpRequest, study: Study) -> str:
    return build_absolute_url(request, reverse("entry", args=[study.slug]))
