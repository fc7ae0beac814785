"""Request and response serializers. Text is returned verbatim, without the escaping of CSV exports."""

import json
from typing import Any, get_args

from rest_framework import serializers

from analysis.plan import MAX_LEVEL
from clustering import ALGORITHMS, REPRESENTATIONS
from clustering.features.embeddings import DEFAULT_EMBEDDING_MODEL
from search.text.languages import ENGLISH, LANGUAGES, StemmingMode
from study.definition.presets import DEFAULT_PRESET, PRESET_NAMES
from study.models import (
    Answer,
    Collection,
    EmbeddingRun,
    Event,
    Ranking,
    Result,
    Search,
    Session,
    Study,
    StudyVersion,
    Upload,
)
from study.participation.quality_flags import list_quality_flags
from study.services.permissions import get_user_role

_MAX_REVISION = 2**31 - 2  # The next revision must fit a signed 32-bit column.


class CollectionSerializer(serializers.ModelSerializer[Collection]):
    documents = serializers.IntegerField(source="current.size", help_text="0 for a remote engine.")
    engine = serializers.CharField(source="current.engine.type")
    role = serializers.SerializerMethodField()

    class Meta:
        model = Collection
        fields = ["name", "documents", "engine", "role"]

    def get_role(self, collection: Collection) -> str:
        return get_user_role(collection).label.lower()


class NewUploadSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    files = serializers.ListField(child=serializers.FileField())
    language = serializers.ChoiceField(LANGUAGES, default=ENGLISH)
    stemming = serializers.ChoiceField(get_args(StemmingMode), default="weak")
    columns = serializers.DictField(
        child=serializers.CharField(), default=dict, help_text="As columns.title=Name."
    )
    sheet = serializers.CharField(default="")


class UploadSerializer(serializers.ModelSerializer[Upload]):
    class Meta:
        model = Upload
        fields = ["id", "name", "status", "progress", "report", "error"]


class QuerySerializer(serializers.Serializer[Any]):
    query = serializers.CharField()
    top = serializers.IntegerField(min_value=1, max_value=1_000, default=50)


class ClusteringQuerySerializer(QuerySerializer):
    algorithm = serializers.ChoiceField(list(ALGORITHMS), default="c3m")
    set = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Parameters, as KEY=VALUE."
    )
    representation = serializers.ListField(
        child=serializers.ChoiceField(list(REPRESENTATIONS)), default=list, help_text="Default: D and E."
    )


class EmbeddingSerializer(serializers.ModelSerializer[EmbeddingRun]):
    model = serializers.CharField(max_length=300, default=DEFAULT_EMBEDDING_MODEL)

    class Meta:
        model = EmbeddingRun
        fields = ["model", "done", "is_complete", "error"]
        read_only_fields = ["done", "is_complete", "error"]


class StudySerializer(serializers.ModelSerializer[Study]):
    version = serializers.IntegerField(source="current.number", allow_null=True, default=None)
    role = serializers.SerializerMethodField()

    class Meta:
        model = Study
        fields = ["slug", "status", "version", "revision", "sessions_started", "role"]

    def get_role(self, study: Study) -> str:
        return get_user_role(study).label.lower()


class NewStudySerializer(serializers.Serializer[Any]):
    slug = serializers.CharField()
    collection = serializers.CharField()
    template = serializers.ChoiceField(PRESET_NAMES, default=DEFAULT_PRESET)
    copy_of = serializers.CharField(required=False, help_text="A study to copy, in place of the template.")


class RevisionSerializer(serializers.Serializer[Any]):
    revision = serializers.IntegerField(
        min_value=0, max_value=_MAX_REVISION, help_text="The one that you last read. Any other gets a 409."
    )


class DraftSerializer(RevisionSerializer):
    draft = serializers.CharField(trim_whitespace=False, help_text="The study document, in YAML.")
    problems = serializers.ListField(child=serializers.CharField(), read_only=True)


class StatusSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(["open", "paused", "closed"])


class VersionSerializer(serializers.ModelSerializer[StudyVersion]):
    class Meta:
        model = StudyVersion
        fields = ["number", "digest", "published_at", "source"]


class SessionSerializer(serializers.ModelSerializer[Session]):
    participant = serializers.IntegerField(source="participant.number")
    condition = serializers.CharField(source="participant.condition")
    step = serializers.CharField(source="step_id")
    flags = serializers.SerializerMethodField()

    class Meta:
        model = Session
        fields = [
            "number",
            "participant",
            "condition",
            "round",
            "status",
            "step",
            "started_at",
            "ended_at",
            "flags",
            "excluded",
        ]

    def get_flags(self, session: Session) -> list[str]:
        return list_quality_flags(session, self.context["speeding_thresholds"])


class ResumeLinkSerializer(serializers.Serializer[Any]):
    link = serializers.CharField()


class AnswerSerializer(serializers.ModelSerializer[Answer]):
    class Meta:
        model = Answer
        fields = ["step", "question", "value"]


class RankingSerializer(serializers.ModelSerializer[Ranking]):
    class Meta:
        model = Ranking
        fields = ["representation", "cluster", "position", "rank", "comment"]


class ResultSerializer(serializers.ModelSerializer[Result]):
    document = serializers.CharField(source="document.identifier")
    relevant = serializers.BooleanField(source="judgement.relevant", allow_null=True)
    grade = serializers.IntegerField(source="judgement.grade", allow_null=True)

    class Meta:
        model = Result
        fields = ["document", "rank", "position", "relevant", "grade"]


class SearchSerializer(serializers.ModelSerializer[Search]):
    rankings = RankingSerializer(many=True)
    results = ResultSerializer(many=True)

    class Meta:
        model = Search
        fields = [
            "id",
            "step",
            "query",
            "topic",
            "practice",
            "outcome",
            "final",
            "clustering",
            "rankings",
            "results",
        ]


class WholeSessionSerializer(SessionSerializer):
    answers = AnswerSerializer(many=True)
    searches = SearchSerializer(many=True)

    class Meta(SessionSerializer.Meta):
        fields = [*SessionSerializer.Meta.fields, "answers", "searches"]


class ExclusionSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField(allow_null=True, help_text="Null takes the session back in.")


class EventSerializer(serializers.ModelSerializer[Event]):
    data = serializers.SerializerMethodField()  # type: ignore[assignment]

    class Meta:
        model = Event
        fields = ["sequence", "time", "type", "step", "data"]

    def get_data(self, event: Event) -> dict[str, Any]:
        return dict(json.loads(event.data))


class ExportSerializer(serializers.Serializer[Any]):
    previews = serializers.BooleanField(default=False)
    simulated = serializers.BooleanField(default=False, help_text="In place of the real participants.")
    recruiter_ids = serializers.BooleanField(default=False, help_text="Owners only.")


class AnalysisSerializer(serializers.Serializer[Any]):
    max_relevant_percent = serializers.IntegerField(min_value=0, max_value=100, required=False)
    levels = serializers.ListField(child=serializers.IntegerField(), max_length=MAX_LEVEL, default=[1, 2])
    simulated = serializers.BooleanField(default=False, help_text="In place of the real participants.")
    seed = serializers.IntegerField(min_value=0, default=0)
    versions = serializers.ListField(child=serializers.CharField(), default=list)
    conditions = serializers.ListField(child=serializers.CharField(), default=list)
