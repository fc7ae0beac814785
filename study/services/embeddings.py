"""The document embeddings that a study requires before publication, and the job that computes them."""

from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.tasks import TaskContext, task
from django.utils import timezone

from clustering.algorithms.topics import Semantic
from clustering.features.embeddings import DEFAULT_EMBEDDING_MODEL
from clusterstudy.common.errors import InputError
from study.collections.embeddings import embed_collection
from study.models import CollectionVersion, EmbeddingRun
from study.services.job_recovery import handle_job_errors
from study.services.permissions import Actor, record_audit_entry
from study.steps.query import QueryStep
from study.versions.validation import ResolvedStudyDocument

# A killed `embed` command records no error, so a run with no progress for this long counts as stopped.
_STALL_TIMEOUT = timedelta(minutes=5)


class MissingEmbedding(NamedTuple):
    collection: CollectionVersion
    model: str
    run: EmbeddingRun | None

    @property
    def is_running(self) -> bool:
        return self.run is not None and _is_running(self.run)


def _is_running(run: EmbeddingRun) -> bool:
    return not run.error and run.updated_at > timezone.now() - _STALL_TIMEOUT


def list_required_models(
    resolved_document: ResolvedStudyDocument, collections: list[CollectionVersion]
) -> list[tuple[CollectionVersion, str]]:
    """Return the distinct (collection, embedding model) pairs that the study's query steps use."""
    versions_by_name = {version.collection.name: version for version in collections}
    pairs = []
    for document in resolved_document.conditions.values():
        for step in document.iter_steps():
            if not isinstance(step, QueryStep) or step.skip:
                continue
            algorithm = step.clustering_algorithm
            if isinstance(algorithm, Semantic):
                pairs.append((versions_by_name[document.collection], algorithm.model))
    return list(dict.fromkeys(pairs))


def check_model_permission(actor: Actor, model: str) -> None:
    """Allow only administrators to use a new model, since its name selects a download or a server file."""
    if actor is None or actor.is_superuser or model == DEFAULT_EMBEDDING_MODEL:
        return
    if not EmbeddingRun.objects.filter(model=model, is_complete=True).exists():
        raise InputError(
            f'Only an administrator may add the embedding model "{model}". '
            'Ask one to run "clusterstudy embed".'
        )


def find_missing_embeddings(
    resolved_document: ResolvedStudyDocument, collections: list[CollectionVersion]
) -> list[MissingEmbedding]:
    """Return the required embeddings that have no complete run.

    A remote engine has no stored documents, so its run is complete once the model has been loaded.
    """
    missing_embeddings = []
    for collection, model in list_required_models(resolved_document, collections):
        run = collection.embedding_runs.filter(model=model).first()
        if run is None or not run.is_complete:
            missing_embeddings.append(MissingEmbedding(collection, model, run))
    return missing_embeddings


def start_embedding(collection: CollectionVersion, actor: Actor, model: str) -> EmbeddingRun:
    """Enqueue an embedding job, unless a run for `model` is complete or in progress."""
    check_model_permission(actor, model)
    with transaction.atomic():
        existing_run = collection.embedding_runs.filter(model=model).first()
        if existing_run and (existing_run.is_complete or _is_running(existing_run)):
            return existing_run
        run, _ = collection.embedding_runs.update_or_create(
            model=model, defaults={"error": "", "updated_at": timezone.now()}
        )
        record_audit_entry(collection.collection, actor, f"started to embed it with {model}")
        run_embedding.enqueue(run.pk)
    return run


# Queued jobs store this function's dotted path, so renaming or moving it needs a migration.
@task(takes_context=True)
def run_embedding(context: TaskContext[..., None], run_id: int) -> None:
    run_queryset = EmbeddingRun.objects.filter(pk=run_id)
    with handle_job_errors(context, lambda message: run_queryset.update(error=message)):
        run = run_queryset.select_related("version").get()
        embed_collection(run.version, run.model, lambda progress: None)
