"""URL patterns of the API."""

from collections.abc import Sequence

from django.conf import settings
from django.urls import path
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from study.views.api import collections, sessions, studies

app_name = "api"

_STUDY_PREFIX = "studies/<slug:slug>/"
# Swagger UI needs inline styles and data: images.
_DOCS_CSP: dict[str, Sequence[str]] = settings.SECURE_CSP | {
    "style-src": [CSP.SELF, CSP.UNSAFE_INLINE],
    "img-src": [CSP.SELF, "data:"],
}
_docs_view = csp_override(_DOCS_CSP)(SpectacularSwaggerSplitView.as_view(url_name="api:schema"))


urlpatterns = [
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", _docs_view, name="docs"),
    path("collections/", collections.CollectionListView.as_view(), name="collections"),
    path("collections/<slug:slug>/search/", collections.CollectionSearchView.as_view(), name="search"),
    path(
        "collections/<slug:slug>/clusters/",
        collections.CollectionClustersView.as_view(),
        name="collection_clusters",
    ),
    path(
        "collections/<slug:slug>/embeddings/",
        collections.EmbeddingListView.as_view(),
        name="collection_embeddings",
    ),
    path("uploads/<uuid:key>/", collections.UploadDetailView.as_view(), name="upload"),
    path("studies/", studies.StudyListView.as_view(), name="studies"),
    path(_STUDY_PREFIX, studies.StudyDetailView.as_view(), name="study"),
    path(_STUDY_PREFIX + "draft/", studies.DraftView.as_view(), name="draft"),
    path(_STUDY_PREFIX + "versions/", studies.VersionListView.as_view(), name="versions"),
    path(_STUDY_PREFIX + "sessions/", sessions.SessionListView.as_view(), name="sessions"),
    path(_STUDY_PREFIX + "sessions/<int:number>/", sessions.SessionDetailView.as_view(), name="session"),
    path(_STUDY_PREFIX + "sessions/<int:number>/events/", sessions.EventListView.as_view(), name="events"),
    path(
        _STUDY_PREFIX + "sessions/<int:number>/resume-link/",
        sessions.ResumeLinkView.as_view(),
        name="resume_link",
    ),
    path(_STUDY_PREFIX + "export/<str:name>", sessions.ExportView.as_view(), name="export"),
    path(_STUDY_PREFIX + "analysis/", sessions.AnalysisView.as_view(), name="analysis"),
]
