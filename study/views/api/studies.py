"""API views for studies, their drafts and their versions."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from study.models import Role, Study
from study.services import studies
from study.services.permissions import filter_accessible, require_role
from study.versions.snapshots import filter_published_versions
from study.views.api import serializers
from study.views.api.base import BaseApiView


class StudyListView(BaseApiView):
    serializer_class = serializers.StudySerializer

    @extend_schema(
        summary="List your studies", operation_id="list_studies", responses=serializer_class(many=True)
    )
    def get(self, request: Request) -> Response:
        return self.paginate_rows(
            filter_accessible(Study, self.user).select_related("current").order_by("slug")
        )

    @extend_schema(
        summary="Start a study", request=serializers.NewStudySerializer, responses={201: serializer_class}
    )
    def post(self, request: Request) -> Response:
        parameters = self.validate_request(serializers.NewStudySerializer)
        if "copy_of" in parameters:
            original = require_role(Study, self.user, Role.VIEWER, slug=parameters["copy_of"])
        else:
            original = parameters["template"]
        study = studies.create_study_from_original(
            self.user, parameters["slug"], original, parameters["collection"]
        )
        study_with_role = require_role(Study, self.user, Role.OWNER, pk=study.pk)
        return Response(self.serializer_class(study_with_role).data, status=201)


class StudyDetailView(BaseApiView):
    serializer_class = serializers.StudySerializer

    @extend_schema(summary="Read a study")
    def get(self, request: Request, slug: str) -> Response:
        return Response(self.serializer_class(self.get_study()).data)

    @extend_schema(summary="Open, pause or close a study", request=serializers.StatusSerializer)
    def patch(self, request: Request, slug: str) -> Response:
        study = self.get_study(Role.EDITOR)
        parameters = self.validate_request(serializers.StatusSerializer)
        studies.set_status(study, self.user, parameters["status"])
        return Response(self.serializer_class(study).data)


class DraftView(BaseApiView):
    serializer_class = serializers.DraftSerializer

    @extend_schema(summary="Read the draft, with whatever stops it from being published")
    def get(self, request: Request, slug: str) -> Response:
        study = self.get_study()
        return Response(
            {
                "draft": study.draft,
                "revision": study.revision,
                "problems": studies.list_validation_errors(study, self.user),
            }
        )

    @extend_schema(summary="Replace the draft")
    def put(self, request: Request, slug: str) -> Response:
        study = self.get_study(Role.EDITOR)
        parameters = self.validate_request(serializers.DraftSerializer)
        studies.save_draft(study, self.user, parameters["draft"], parameters["revision"])
        return self.get(request, slug)


class VersionListView(BaseApiView):
    serializer_class = serializers.VersionSerializer

    @extend_schema(summary="List the published versions", responses=serializer_class(many=True))
    def get(self, request: Request, slug: str) -> Response:
        return self.paginate_rows(filter_published_versions(self.get_study()))

    @extend_schema(
        summary="Publish the draft", request=serializers.RevisionSerializer, responses={201: serializer_class}
    )
    def post(self, request: Request, slug: str) -> Response:
        study = self.get_study(Role.EDITOR)
        parameters = self.validate_request(serializers.RevisionSerializer)
        version = studies.publish_draft(study, self.user, parameters["revision"])
        return Response(self.serializer_class(version).data, status=201)
