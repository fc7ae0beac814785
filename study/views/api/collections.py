"""API views for collections: uploads, search, clustering and embeddings."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from clustering import cluster_and_describe
from clustering.algorithms.topics import Semantic
from clustering.factory import create_algorithm, parse_key_values
from clustering.representations import DEFAULT_REPRESENTATIONS
from clustering.serialisation import compute_serialised_clustering_potential
from search.result_lists import ResultList, serialise_result_list
from search.text import TextSettings
from study.collections.importer import ImportOptions
from study.collections.searcher import get_current_version, get_searcher
from study.models import Collection, CollectionVersion, Role, Upload
from study.services import uploads
from study.services.embeddings import check_model_permission, start_embedding
from study.services.permissions import filter_accessible, require_role
from study.views.api import serializers
from study.views.api.base import BaseApiView


class CollectionListView(BaseApiView):
    serializer_class = serializers.CollectionSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(
        summary="List your collections",
        operation_id="list_collections",
        responses=serializer_class(many=True),
    )
    def get(self, request: Request) -> Response:
        collections = filter_accessible(Collection, self.user).exclude(current=None)
        return self.paginate_rows(collections.select_related("current").order_by("name"))

    @extend_schema(
        summary="Upload files, and start to import them",
        request=serializers.NewUploadSerializer,
        responses={202: serializers.UploadSerializer},
    )
    def post(self, request: Request) -> Response:
        parameters = self.validate_request(serializers.NewUploadSerializer)
        upload = uploads.create_upload(self.user, parameters["name"], parameters["files"])
        text_settings = TextSettings(language=parameters["language"], stemming=parameters["stemming"])
        options = ImportOptions(text=text_settings, columns=parameters["columns"], sheet=parameters["sheet"])
        uploads.start_import(upload, options)
        return Response(serializers.UploadSerializer(upload).data, status=202)


class UploadDetailView(BaseApiView):
    serializer_class = serializers.UploadSerializer

    @extend_schema(summary="Follow an import. One that has failed is waiting again, with an error.")
    def get(self, request: Request, key: UUID) -> Response:
        upload = get_object_or_404(Upload, pk=key, user=self.user)
        return Response(self.serializer_class(upload).data)


class _CollectionView(BaseApiView):
    def get_collection(self, min_role: Role = Role.VIEWER) -> Collection:
        return require_role(Collection, self.user, min_role, name=self.kwargs["slug"])

    def get_collection_version(self, min_role: Role = Role.VIEWER) -> CollectionVersion:
        return get_current_version(self.get_collection(min_role).name)


class CollectionSearchView(_CollectionView):
    @extend_schema(
        summary="Search a collection", parameters=[serializers.QuerySerializer], responses=OpenApiTypes.OBJECT
    )
    def get(self, request: Request, slug: str) -> Response:
        collection = self.get_collection()
        parameters = self.validate_request(serializers.QuerySerializer)
        searcher = get_searcher(get_current_version(collection.name))
        search_results = searcher.search(parameters["query"], parameters["top"])
        documents = list(search_results.results.documents)
        result_list = ResultList(
            "1", parameters["query"], documents, search_results.scores, search_results.passages
        )
        return Response(serialise_result_list(result_list) | {"problems": search_results.engine_warnings})


class CollectionClustersView(_CollectionView):
    @extend_schema(
        summary="Search a collection, and cluster the results",
        parameters=[serializers.ClusteringQuerySerializer],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, slug: str) -> Response:
        version = self.get_collection_version()
        parameters = self.validate_request(serializers.ClusteringQuerySerializer)
        algorithm, display_settings = create_algorithm(
            parameters["algorithm"], parse_key_values(parameters["set"])
        )
        if isinstance(algorithm, Semantic):
            check_model_permission(self.user, algorithm.model)
        search_results = get_searcher(version).search(parameters["query"], parameters["top"])
        representations = parameters["representation"] or DEFAULT_REPRESENTATIONS
        clustering = cluster_and_describe(
            search_results.results, algorithm, representations, display_settings
        )
        potential = compute_serialised_clustering_potential(search_results.results, clustering)
        return Response(clustering | {"potential": potential, "problems": search_results.engine_warnings})


class EmbeddingListView(_CollectionView):
    serializer_class = serializers.EmbeddingSerializer

    @extend_schema(summary="Follow a collection's embeddings", responses=serializer_class(many=True))
    def get(self, request: Request, slug: str) -> Response:
        version = self.get_collection_version()
        return self.paginate_rows(version.embedding_runs.order_by("pk"))

    @extend_schema(summary="Start to compute them", responses={202: serializer_class})
    def post(self, request: Request, slug: str) -> Response:
        version = self.get_collection_version(Role.EDITOR)
        parameters = self.validate_request(self.serializer_class)
        run = start_embedding(version, self.user, parameters["model"])
        return Response(self.serializer_class(run).data, status=202)
