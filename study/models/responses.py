"""A session's data: searches, rankings, judgements, answers, events and page snapshots."""

import zlib
from typing import TYPE_CHECKING

from django.db import models
from django.utils import timezone

from study.models.collections import StoredDocument
from study.models.participants import Session

if TYPE_CHECKING:  # Importing clustering would load NumPy with the models.
    from clustering.serialisation import SerialisedClustering


class Search(models.Model):
    """One query as it was run, with its clusters as they were shown."""

    class Outcome(models.TextChoices):
        ACCEPTED = "accepted"
        TOO_FEW_RESULTS = "too_few_results"
        TOO_FEW_CLUSTERS = "too_few_clusters"
        ENGINE_FAILED = "engine_failed"

    session = models.ForeignKey(Session, models.CASCADE, related_name="searches")
    step = models.CharField(max_length=60)
    topic = models.CharField(max_length=60, blank=True)
    judged_as = models.TextField(blank=True)  # The collection's topic whose qrels apply.
    practice = models.BooleanField(default=False)
    query = models.TextField()
    outcome = models.CharField(max_length=20, choices=Outcome)
    final = models.BooleanField()
    size = models.PositiveIntegerField()
    problems = models.TextField(blank=True)  # The engine's errors and warnings, for the researcher.
    clustering: models.JSONField[SerialisedClustering, SerialisedClustering] = (
        models.JSONField()
    )  # As `clustering.cluster_and_describe` returns it.
    seed = models.PositiveIntegerField()  # The seed of the judging order.
    searched_at = models.DateTimeField(default=timezone.now)


class Result(models.Model):
    search = models.ForeignKey(Search, models.CASCADE, related_name="results", db_index=False)
    document = models.ForeignKey(StoredDocument, models.PROTECT, related_name="+")
    rank = models.PositiveIntegerField()
    score = models.FloatField()
    position = models.PositiveIntegerField()  # In the judging order. The browser never gets the rank.
    passage = models.TextField(blank=True)  # The passage that was clustered instead of a long text.
    snippet = models.JSONField(default=list)  # Pairs of a text and whether it matches, if a step shows them.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["search", "position"], name="one_result_per_position")]


class Ranking(models.Model):
    """The rank that one cluster was given in one representation."""

    search = models.ForeignKey(Search, models.CASCADE, related_name="rankings", db_index=False)
    representation = models.CharField(max_length=60)
    cluster = models.PositiveIntegerField()
    position = models.PositiveIntegerField()  # Its position on the page, and its displayed number.
    turn = models.PositiveSmallIntegerField()  # The representation's presentation order, from 1.
    rank = models.PositiveIntegerField(null=True)
    comment = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["search", "representation", "cluster"], name="one_rank_per_cluster"
            )
        ]


class Judgement(models.Model):
    result = models.OneToOneField(Result, models.CASCADE, primary_key=True, related_name="judgement")
    grade = models.PositiveSmallIntegerField()
    relevant = models.BooleanField()
    judged_at = models.DateTimeField(default=timezone.now)


class Answer(models.Model):
    session = models.ForeignKey(Session, models.CASCADE, related_name="answers", db_index=False)
    step = models.CharField(max_length=60)
    question = models.CharField(max_length=130)
    value = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["session", "step", "question"], name="one_answer_per_question")
        ]


class Event(models.Model):
    """One row of the append-only event log."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="events", db_index=False)
    sequence = models.PositiveIntegerField()
    time = models.DateTimeField(default=timezone.now)
    type = models.CharField(max_length=40)
    step = models.CharField(max_length=60)
    data = models.TextField()  # JSON as text, so that both databases keep whatever was typed, even a NUL.
    browser_id = models.UUIDField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["session", "sequence"], name="one_event_per_sequence"),
            models.UniqueConstraint(
                fields=["session", "browser_id"],
                condition=models.Q(browser_id__isnull=False),
                name="browser_events_once",
            ),
        ]


class PageSnapshot(models.Model):
    """A page exactly as it was sent, for the replay."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="page_snapshots", db_index=False)
    sequence = models.PositiveIntegerField()  # The sequence number of its page-view event.
    compressed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "sequence"], name="one_screen_per_event")]

    @property
    def html(self) -> str:
        return zlib.decompress(self.compressed).decode()
