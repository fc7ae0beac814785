"""API views for a study's data: sessions, events, exports and the analysis."""

from django.db.models import prefetch_related_objects
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from study.export.scope import ExportScope
from study.models import Role, Session
from study.participation.quality_flags import compute_speeding_thresholds
from study.services import exports, sessions
from study.views.api import serializers
from study.views.api.base import BaseApiView
from study.views.console.base import build_absolute_url


class SessionListView(BaseApiView):
    serializer_class = serializers.SessionSerializer

    @extend_schema(
        summary="List a study's sessions", operation_id="list_sessions", responses=serializer_class(many=True)
    )
    def get(self, request: Request, slug: str) -> Response:
        study = self.get_study()
        return self.paginate_rows(
            sessions.get_study_sessions(study).select_related("participant"),
            speeding_thresholds=compute_speeding_thresholds(study),
        )


class _SessionView(BaseApiView):
    def get_session(self, min_role: Role = Role.VIEWER) -> Session:
        study = self.get_study(min_role)
        return get_object_or_404(sessions.get_study_sessions(study), number=self.kwargs["number"])


class SessionDetailView(_SessionView):
    serializer_class = serializers.WholeSessionSerializer

    @extend_schema(summary="Read a session, with its answers, searches, rankings and judgements")
    def get(self, request: Request, slug: str, number: int) -> Response:
        session = self.get_session()
        prefetch_related_objects(
            [session], "searches__rankings", "searches__results__document", "searches__results__judgement"
        )
        context = {"speeding_thresholds": compute_speeding_thresholds(session.participant.study)}
        return Response(self.serializer_class(session, context=context).data)

    @extend_schema(summary="Exclude a session, or take it back in", request=serializers.ExclusionSerializer)
    def patch(self, request: Request, slug: str, number: int) -> Response:
        session = self.get_session(Role.EDITOR)
        parameters = self.validate_request(serializers.ExclusionSerializer)
        sessions.set_exclusion(session, self.user, parameters["reason"])
        return self.get(request, slug, number)

    @extend_schema(summary="Erase the session's participant, with all of their sessions")
    def delete(self, request: Request, slug: str, number: int) -> Response:
        sessions.erase_participant(self.get_session(Role.OWNER), self.user)
        return Response(status=204)


class ResumeLinkView(_SessionView):
    serializer_class = serializers.ResumeLinkSerializer

    @extend_schema(summary="Issue a link with which the session's participant can resume", request=None)
    def post(self, request: Request, slug: str, number: int) -> Response:
        path = sessions.issue_resume_path(self.get_session(Role.OWNER), self.user)
        return Response({"link": build_absolute_url(request, path)})


class EventListView(_SessionView):
    serializer_class = serializers.EventSerializer

    @extend_schema(summary="List a session's events", responses=serializer_class(many=True))
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.paginate_rows(self.get_session().events.order_by("sequence"))


class ExportView(BaseApiView):
    @extend_schema(
        summary="Download all.zip, workbook.xlsx, or one file of the archive",
        parameters=[serializers.ExportSerializer],
        responses={(200, "*/*"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str, name: str) -> FileResponse:
        scope = ExportScope(self.get_study(), **self.validate_request(serializers.ExportSerializer))
        file = exports.open_export(scope, self.user, name)
        return FileResponse(file, as_attachment=True, filename=exports.get_download_name(scope, name))


class AnalysisView(BaseApiView):
    @extend_schema(
        summary="Analyse a study", parameters=[serializers.AnalysisSerializer], responses=OpenApiTypes.OBJECT
    )
    def get(self, request: Request, slug: str) -> Response:
        study = self.get_study()
        options = self.validate_request(serializers.AnalysisSerializer)
        return Response(exports.analyse_study_in_subprocess(study, **options))
