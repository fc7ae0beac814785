"""Participants, their recruitment records and their sessions."""

from enum import StrEnum

from django.db import models
from django.utils import timezone

from clusterstudy.common.constants import ParticipantKind, SessionStatus
from study.counterbalancing import DesignCell
from study.models.studies import Study, StudyVersion, new_seed, new_token


def _list_choices(enumeration: type[StrEnum]) -> list[tuple[str, str]]:
    return [(member.value, member.name.replace("_", " ").title()) for member in enumeration]


class Participant(models.Model):
    """After erasure this row remains as a tombstone, which records only that a participant existed."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="participants")
    version = models.ForeignKey(StudyVersion, models.PROTECT, related_name="participants")
    number = models.PositiveIntegerField()
    kind = models.CharField(
        max_length=10, choices=_list_choices(ParticipantKind), default=ParticipantKind.REAL.value
    )
    token = models.CharField(max_length=64, unique=True, default=new_token)
    # Gives restricted access on return with a Prolific id or an invitation, which others may know.
    guest_token = models.CharField(max_length=64, unique=True, default=new_token)
    entry_nonce = models.CharField(max_length=64, unique=True)
    condition = models.CharField(max_length=60)
    order = models.PositiveIntegerField(default=0)
    rotation = models.PositiveIntegerField(default=0)
    earlier = models.ForeignKey("self", models.PROTECT, null=True, related_name="follow_ups")
    erased_at = models.DateTimeField(null=True)

    @property
    def cell(self) -> DesignCell:
        return DesignCell(self.condition, self.order, self.rotation)


class RecruiterId(models.Model):
    """Stored separately from the responses, since it can identify a person."""

    participant = models.OneToOneField(
        Participant, models.CASCADE, primary_key=True, related_name="recruiter"
    )
    study = models.ForeignKey(Study, models.PROTECT, related_name="+", db_index=False)
    value = models.CharField(max_length=200)
    # Prolific's STUDY_ID and SESSION_ID, and lists of later SESSION_IDs under "resumed" and "repeated".
    details = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "value"], name="one_participant_per_id")]


class WithdrawnId(models.Model):
    """A keyed hash of an erased participant's id, so that it cannot enter again. It has no link to them."""

    pk = models.CompositePrimaryKey("study", "digest")  # A serial key would reveal the order of erasure.
    study = models.ForeignKey(Study, models.PROTECT, related_name="withdrawn_ids", db_index=False)
    digest = models.CharField(max_length=64)


class Invitation(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="invitations")
    code = models.CharField(max_length=64, unique=True, default=new_token)
    used = models.BooleanField(default=False)


class Session(models.Model):
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="sessions", db_index=False)
    number = models.PositiveIntegerField(db_index=True)  # Within the study, in order of start.
    round = models.PositiveIntegerField()  # Within the participant.
    status = models.CharField(
        max_length=20, choices=_list_choices(SessionStatus), default=SessionStatus.ACTIVE.value, db_index=True
    )
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    seen_at = models.DateTimeField(default=timezone.now)

    seed = models.PositiveIntegerField(default=new_seed)  # Seeds every shuffle but the judging order.
    plan = models.JSONField()  # Step ids, in this session's order.
    topics = models.JSONField(default=dict)  # Rotated topic ids, by step id.
    position = models.PositiveIntegerField(default=0)  # The index of the current step in `plan`.
    cursor = models.PositiveIntegerField(default=0)  # The page or attempt index within the step.
    turn = models.PositiveIntegerField(default=0)  # The page sequence number. No form is valid twice.
    shown = models.BooleanField(default=False)  # Whether the current page has been sent.
    last_form = models.CharField(max_length=64, blank=True)  # A hash, to detect a resubmitted form.
    last_event = models.PositiveIntegerField(default=0)

    arrived_at = models.DateTimeField(default=timezone.now)  # At the current step.
    step_seconds = models.JSONField(default=dict)
    flags = models.JSONField(default=list)  # Such as "attention: post.check".
    excluded = models.TextField(blank=True)  # The researcher's reason.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["participant", "round"], name="one_session_per_round")]

    @property
    def step_id(self) -> str:
        return str(self.plan[self.position])

    @property
    def has_ended_early(self) -> bool:
        return self.status not in (SessionStatus.ACTIVE, SessionStatus.COMPLETED)
