"""Researchers' roles, API tokens, audit log, uploads and stored reports."""

import uuid
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from study.models.collections import Collection
from study.models.studies import Study


class Role(models.IntegerChoices):
    """Each role includes the permissions of the lower roles."""

    VIEWER = 1
    EDITOR = 2
    OWNER = 3


class Membership(models.Model):
    """A role in either a study or a collection."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="members")
    collection = models.ForeignKey(Collection, models.CASCADE, null=True, related_name="members")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "study"], name="one_role_per_study"),
            models.UniqueConstraint(fields=["user", "collection"], name="one_role_per_collection"),
        ]


class AuditEntry(models.Model):
    """Refers to participants by number and never quotes them, so that erasure need not change it."""

    study = models.ForeignKey(Study, models.PROTECT, null=True, related_name="audit")
    collection = models.ForeignKey(Collection, models.PROTECT, null=True, related_name="audit")
    time = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=200)
    action = models.TextField()


class ApiToken(models.Model):
    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)


class Upload(models.Model):
    """Uploaded files that are to be imported as a collection."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        IMPORTING = "importing"
        DONE = "done"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=60)
    files = models.JSONField()
    size = models.PositiveBigIntegerField(default=0)  # The total of all files, in bytes.
    options = models.JSONField(default=dict)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    progress = models.FloatField(default=0)
    report = models.JSONField(null=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def directory(self) -> Path:
        return Path(settings.HOME) / "uploads" / self.id.hex


class UploadPart(models.Model):
    """A chunk of an uploaded file, stored so that other hosts can read it."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    file = models.CharField(max_length=100)
    content = models.BinaryField()


class StoredReport(models.Model):
    """A finished or pending report. It quotes answers, so any erasure deletes it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    study = models.ForeignKey(Study, models.CASCADE, related_name="reports")
    options = models.JSONField()  # The options of `analyse`.
    codes = models.BinaryField(null=True)
    # A fingerprint of the analysed data. Empty until the report is finished.
    data_state = models.CharField(max_length=100, blank=True)
    error = models.TextField(blank=True)
    body = models.TextField(blank=True)
    archive = models.BinaryField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
