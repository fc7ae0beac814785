"""The root URL configuration."""

from django.urls import include, path

from study.views import errors, health, index
from study.views.participant import entry, links, steps

urlpatterns = [
    path("", index.front_page),
    path("health/", health.health),
    path("s/<slug:slug>/", entry.enter_study, name="entry"),
    path("s/<slug:slug>/resume/<str:signed_token>/", entry.resume_session, name="resume"),
    path("p/<slug:token>/", steps.current_step, name="participant"),
    path("p/<slug:token>/events/", steps.receive_events, name="events"),
    path("p/<slug:token>/web/<int:key>/", links.redirect_to_web_result, name="web_result"),
    path("p/<slug:token>/earlier/", links.show_earlier_searches, name="earlier_searches"),
    path("p/<slug:token>/withdraw/", links.withdraw, name="withdraw"),
    path("p/<slug:token>/relevant-<int:number>.<slug:kind>", links.download_references, name="download"),
    path("console/", include("study.views.console.urls")),
    path("api/v1/", include("study.views.api.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
