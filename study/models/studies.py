"""Studies and their versions."""

import secrets

from django.db import models
from django.utils import timezone

from study.determinism import draw_seed
from study.models.collections import CollectionVersion


def new_token() -> str:
    return secrets.token_hex(20)


def new_seed() -> int:
    return draw_seed()


class Study(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    slug = models.CharField(max_length=60, unique=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    draft = models.TextField()  # The YAML as it is being edited, which need not be valid.
    # The draft's revision, for optimistic locking: an edit states the revision that it is based on.
    revision = models.PositiveIntegerField(default=0)
    current = models.ForeignKey("StudyVersion", models.PROTECT, null=True, related_name="+")
    # Denormalised from `follows` in the current version.
    follows = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    participants_started = models.PositiveIntegerField(default=0)
    sessions_started = models.PositiveIntegerField(default=0)
    trials_started = models.PositiveIntegerField(default=0)  # Previews and simulated sessions.
    # Denormalised counts, so that an enrolment need not count all previous sessions.
    started_by_condition = models.JSONField(default=dict)
    completed_by_cell = models.JSONField(default=dict)

    @property
    def has_unpublished_changes(self) -> bool:
        return self.current is None or self.current.source != self.draft


class StudyVersion(models.Model):
    """One frozen definition of a study."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField(null=True)  # None for a draft that was frozen only to be previewed.
    source = models.TextField()
    # JSON for each condition with every default written out, so that a later release cannot change the study.
    definition = models.TextField()
    digest = models.CharField(max_length=64)
    collections = models.ManyToManyField(CollectionVersion, related_name="study_versions")
    published_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="one_version_per_number")]
