"""URL patterns of the console."""

from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from study.views.console import (
    accounts,
    collections,
    editor,
    home,
    members,
    monitor,
    open_science,
    power,
    preview,
    recruitment,
    relevance,
    reports,
    resume_links,
    session_pages,
)

app_name = "console"

_STUDY_PREFIX = "studies/<slug:slug>/"

urlpatterns = [
    path("", home.home, name="home"),
    path("first-run/<str:token>/", accounts.first_run, name="first_run"),
    path(
        "sign-in/",
        LoginView.as_view(template_name="console/sign_in.html", form_class=accounts.SignInForm),
        name="sign_in",
    ),
    path("sign-in/<int:user_id>/<str:token>/", accounts.sign_in_by_link, name="sign_in_link"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("account/", accounts.account, name="account"),
    path("accounts/", accounts.account_list, name="accounts"),
    path("study-schema.json", home.study_schema, name="schema"),
    path("uploads/", collections.new_upload, name="new_upload"),
    path("uploads/<uuid:key>/", collections.upload_detail, name="upload"),
    path("collections/<slug:slug>/", collections.collection_detail, name="collection"),
    path("collections/<slug:slug>/people/", members.collection_members, name="collection_members"),
    path("new-study/", home.new_study, name="new_study"),
    path(_STUDY_PREFIX, monitor.monitor_study, name="watch"),
    path(_STUDY_PREFIX + "edit/", editor.edit_form, name="edit"),
    path(_STUDY_PREFIX + "yaml/", editor.edit_yaml, name="yaml"),
    path(_STUDY_PREFIX + "playground/", preview.playground, name="playground"),
    path(_STUDY_PREFIX + "preview/", preview.preview, name="preview"),
    path(_STUDY_PREFIX + "power/", power.power_analysis, name="power"),
    path(_STUDY_PREFIX + "versions/", editor.version_list, name="versions"),
    path(
        _STUDY_PREFIX + "versions/<int:number>/preregistration",
        open_science.download_preregistration,
        name="preregistration",
    ),
    path(_STUDY_PREFIX + "recruit/", recruitment.manage_recruitment, name="recruit"),
    path(_STUDY_PREFIX + "invitations.csv", recruitment.download_invitations, name="invitations"),
    path(_STUDY_PREFIX + "sessions/", session_pages.session_list, name="sessions"),
    path(_STUDY_PREFIX + "sessions/<int:number>/", session_pages.session_detail, name="session"),
    path(
        _STUDY_PREFIX + "sessions/<int:number>/screens/<int:sequence>/",
        session_pages.page_snapshot,
        name="screen",
    ),
    path(_STUDY_PREFIX + "sessions/<int:number>/erase/", session_pages.confirm_erasure, name="erase"),
    path(
        _STUDY_PREFIX + "sessions/<int:number>/resume-link/",
        resume_links.issue_by_session,
        name="session_resume_link",
    ),
    path(_STUDY_PREFIX + "resume-link/", resume_links.issue_by_recruiter_id, name="resume_link"),
    path(_STUDY_PREFIX + "relevance/", relevance.adjudicate_relevance, name="relevance"),
    path(_STUDY_PREFIX + "analysis/", reports.analysis, name="analysis"),
    path(_STUDY_PREFIX + "analysis/<uuid:key>/", reports.report_detail, name="report"),
    path(
        _STUDY_PREFIX + "analysis/<uuid:key>/replication.zip",
        open_science.download_replication_package,
        name="replication_package",
    ),
    path(_STUDY_PREFIX + "analysis/<uuid:key>/<str:name>", reports.download_report, name="report_file"),
    path(_STUDY_PREFIX + "simulate/", reports.simulate, name="simulate"),
    path(_STUDY_PREFIX + "export/", reports.export, name="export"),
    path(_STUDY_PREFIX + "export/<str:name>", reports.download_export, name="download"),
    path(_STUDY_PREFIX + "people/", members.study_members, name="members"),
]
