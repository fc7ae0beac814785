"""Resume links, for participants who have lost their private URL."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from study.models import Role, Session, Study
from study.participation.resumption import RESUME_LINK_LIFETIME
from study.services import sessions
from study.views.console.base import (
    ConsoleForm,
    build_absolute_url,
    get_request_user,
    render_console_page,
    requires_role,
)


class RecruiterIdForm(ConsoleForm):
    recruiter_id = forms.CharField(
        label="Recruiter's id", max_length=200, help_text="Such as their SONA survey code."
    )


@requires_role(Study, read_role=Role.OWNER, write_role=Role.OWNER)
def issue_by_recruiter_id(request: HttpRequest, study: Study) -> HttpResponse:
    form = RecruiterIdForm(request)
    if form.is_valid():
        with form.capture_input_errors():
            session = sessions.find_session_by_recruiter_id(study, form.cleaned_data["recruiter_id"])
            return _render_link(request, study, session)
    return render_console_page(request, "resume_link", study, form=form, tab="recruit")


@requires_role(Study, read_role=Role.OWNER, write_role=Role.OWNER)
def issue_by_session(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    session = get_object_or_404(sessions.get_study_sessions(study), number=number)
    if request.method == "POST":
        return _render_link(request, study, session)
    return render_console_page(request, "resume_link", study, session=session, tab="sessions")


def _render_link(request: HttpRequest, study: Study, session: Session) -> HttpResponse:
    link = build_absolute_url(request, sessions.issue_resume_path(session, get_request_user(request)))
    return render_console_page(
        request,
        "resume_link",
        study,
        session=session,
        link=link,
        lifetime_days=RESUME_LINK_LIFETIME.days,
        tab="sessions",
    )
