"""The base class of the API's views."""

from typing import Any, cast

from django.contrib.auth.models import User
from django.db.models import QuerySet
from rest_framework.generics import GenericAPIView
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from study.models import Role, Study
from study.services.permissions import require_role


class BaseApiView(GenericAPIView[Any]):
    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def get_study(self, min_role: Role = Role.VIEWER) -> Study:
        return require_role(Study, self.user, min_role, slug=self.kwargs["slug"])

    def validate_request(self, serializer_class: type[Serializer[Any]]) -> dict[str, Any]:
        """Return the validated query parameters of a GET request, or the validated body of any other."""
        data = self.request.query_params if self.request.method == "GET" else self.request.data
        serializer = serializer_class(data=data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def paginate_rows(self, rows: QuerySet[Any], **serializer_context: Any) -> Response:
        serializer_class = self.get_serializer_class()
        serializer = serializer_class(self.paginate_queryset(rows), many=True, context=serializer_context)
        return self.get_paginated_response(serializer.data)
