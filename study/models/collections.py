"""Document collections. Each import creates a new version, and leaves existing rows unchanged."""

import uuid

from django.db import models
from django.utils import timezone

from search.documents import Document


class Collection(models.Model):
    name = models.CharField(max_length=60, unique=True)
    current = models.ForeignKey("CollectionVersion", models.PROTECT, null=True, related_name="+")


class CollectionVersion(models.Model):
    collection = models.ForeignKey(Collection, models.PROTECT, related_name="versions")
    # Names the index on disk. A primary key would be reused by a new database.
    key = models.UUIDField(default=uuid.uuid4, unique=True)
    text_settings = models.JSONField()
    engine = models.JSONField()
    # The document count. None until the import has finished, and 0 for a remote engine.
    size = models.PositiveIntegerField(null=True)
    average_length = models.FloatField(default=0)  # In terms.
    created_at = models.DateTimeField(default=timezone.now)
    # The import's heartbeat, updated with each batch. None if the import was aborted.
    filled_at = models.DateTimeField(default=timezone.now, null=True)


class StoredDocument(models.Model):
    """A document with its analysed text. A row is never changed once its version is complete."""

    version = models.ForeignKey(CollectionVersion, models.PROTECT, related_name="documents", db_index=False)
    number = models.PositiveIntegerField(null=True)  # None for a copy of a remote engine's result.
    identifier = models.TextField()
    title = models.TextField()
    abstract = models.TextField()
    authors = models.JSONField()
    year = models.PositiveSmallIntegerField(null=True)
    source = models.TextField()
    doi = models.TextField()
    url = models.TextField()
    # JSON as text, since PostgreSQL's jsonb rejects some values in real files, such as NaN.
    metadata = models.TextField()
    terms = models.TextField()
    words = models.TextField()
    title_length = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "number"], name="one_document_per_number")]

    def as_document(self) -> Document:
        return Document(
            self.identifier,
            self.title,
            self.abstract,
            self.authors,
            self.year,
            self.source,
            self.doi,
            self.url,
        )


class StoredTopic(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="topics")
    identifier = models.TextField()
    query = models.TextField()
    description = models.TextField()
    narrative = models.TextField()
    grades = models.JSONField()  # The qrels: relevance grades by document id.
    aspects = models.JSONField()  # The subtopics that each document covers, if known.


class EmbeddingRun(models.Model):
    """The resumable progress of embedding one version's documents with one model."""

    version = models.ForeignKey(CollectionVersion, models.CASCADE, related_name="embedding_runs")
    model = models.CharField(max_length=300)
    done = models.PositiveIntegerField(default=0)  # Documents embedded so far, in order of number.
    is_complete = models.BooleanField(default=False)
    error = models.TextField(blank=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "model"], name="one_run_per_model")]


class Embedding(models.Model):
    run = models.ForeignKey(EmbeddingRun, models.CASCADE, related_name="+", db_index=False)
    document = models.ForeignKey(StoredDocument, models.CASCADE, related_name="+")
    vector = models.BinaryField()  # Little-endian 32-bit floats.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "document"], name="one_vector_per_document")]
