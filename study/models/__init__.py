"""The Django models. The database is the single source of truth."""

from study.models.accounts import ApiToken, AuditEntry, Membership, Role, StoredReport, Upload, UploadPart
from study.models.collections import (
    Collection,
    CollectionVersion,
    Embedding,
    EmbeddingRun,
    StoredDocument,
    StoredTopic,
)
from study.models.interactions import Adjudication, BrowseTask, Interaction, ResultView
from study.models.jobs import JobWorker, PendingPurge, RateLimitHit
from study.models.participants import Invitation, Participant, RecruiterId, Session, WithdrawnId
from study.models.responses import Answer, Event, Judgement, PageSnapshot, Ranking, Result, Search
from study.models.studies import Study, StudyVersion

__all__ = [
    "Adjudication",
    "Answer",
    "ApiToken",
    "AuditEntry",
    "BrowseTask",
    "Collection",
    "CollectionVersion",
    "Embedding",
    "EmbeddingRun",
    "Event",
    "Interaction",
    "Invitation",
    "JobWorker",
    "Judgement",
    "Membership",
    "PageSnapshot",
    "Participant",
    "PendingPurge",
    "Ranking",
    "RateLimitHit",
    "RecruiterId",
    "Result",
    "ResultView",
    "Role",
    "Search",
    "Session",
    "StoredDocument",
    "StoredReport",
    "StoredTopic",
    "Study",
    "StudyVersion",
    "Upload",
    "UploadPart",
    "WithdrawnId",
]
