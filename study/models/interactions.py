"""Browse tasks on live result pages: the views displayed, and the participant's interactions."""

from django.db import models
from django.utils import timezone

from study.determinism import get_current_time
from study.models.participants import Session
from study.models.responses import Result, Search
from study.models.studies import Study


class BrowseTask(models.Model):
    """One session's execution of one browse step. Its timer starts when its first page is ready."""

    class Ending(models.TextChoices):
        FINISHED = "finished"
        FOUND = "found"
        TIME_UP = "time_up"

    session = models.ForeignKey(Session, models.CASCADE, related_name="tasks", db_index=False)
    step = models.CharField(max_length=60)
    search = models.ForeignKey(Search, models.CASCADE, related_name="+")  # The initial search.
    interface = models.CharField(max_length=120)
    goal = models.CharField(max_length=20)
    takes_queries = models.BooleanField()
    limit_seconds = models.PositiveIntegerField(null=True)
    started_at = models.DateTimeField(default=timezone.now)
    seconds = models.FloatField(null=True)
    ending = models.CharField(max_length=20, choices=Ending, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "step"], name="one_task_per_step")]

    def get_elapsed_seconds(self) -> float:
        return round((get_current_time() - self.started_at).total_seconds(), 3)


class ResultView(models.Model):
    """An immutable presentation of a subset of one search's results, which are identified by rank."""

    task = models.ForeignKey(BrowseTask, models.CASCADE, related_name="views")
    search = models.ForeignKey(Search, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=20)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")  # Zoomed in from.
    subset = models.TextField(blank=True)  # Such as "index 2 + index 5". Empty for all of the results.
    place = models.PositiveIntegerField(default=0)  # The number of its first group in the parent view.
    title = models.TextField(blank=True)
    phrases = models.JSONField(default=list)  # Suggested for refining the query.
    ranks = models.JSONField()  # In display order.
    entries = models.JSONField(default=list)  # Result groups, from `study.result_pages.groups`.
    dismissed = models.JSONField(default=list)
    potential = models.FloatField(null=True)  # The clustering potential, if the step has a threshold.
    offers_clusters = models.BooleanField(default=True)


class Interaction(models.Model):
    """One action. The latest interaction of a task also determines its current page."""

    task = models.ForeignKey(BrowseTask, models.CASCADE, related_name="interactions", db_index=False)
    number = models.PositiveIntegerField()
    action = models.CharField(max_length=20)
    view = models.ForeignKey(ResultView, models.CASCADE, related_name="+")
    page = models.PositiveIntegerField(default=1)
    # The result that is open, if any.
    result = models.ForeignKey(Result, models.CASCADE, null=True, related_name="interactions")
    button = models.CharField(max_length=40, blank=True)  # The button to which focus returns.

    # The subset, and the position in it, to which the action applied.
    subset = models.TextField(blank=True)
    subset_place = models.PositiveIntegerField(null=True)
    subset_size = models.PositiveIntegerField(null=True)
    position = models.PositiveIntegerField(null=True)

    seconds = models.FloatField(default=0)
    server_ms = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="one_interaction_per_number")]


class Adjudication(models.Model):
    """A researcher's relevance judgement of a document on which participants had no majority."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="adjudications", db_index=False)
    topic = models.CharField(max_length=60)
    document = models.TextField()
    relevant = models.BooleanField()
    settled_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "topic", "document"], name="one_verdict")]
