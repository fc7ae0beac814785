"""A collection's sentence embeddings, which are computed once and stored in the database."""

from collections.abc import Callable

import numpy as np
from django.db import transaction
from django.utils import timezone
from more_itertools import chunked

from clustering.features.embeddings import load_embedder
from clusterstudy.common.arrays import FloatArray
from study.collections import document_store
from study.db.statements import MAX_SQL_VARIABLES
from study.models import CollectionVersion, Embedding, EmbeddingRun

_VECTOR_DTYPE = "<f4"  # Little-endian float32, as in `Embedding.vector`.
_BATCH_SIZE = 64  # Small, so that each transaction holds the write lock only briefly.


def embed_collection(version: CollectionVersion, model: str, on_progress: Callable[[float], None]) -> None:
    """Embed the documents that have no embedding yet, with one transaction per batch."""
    embedder = load_embedder(model)
    document_count = version.size or 0
    run, _ = version.embedding_runs.get_or_create(model=model)
    for numbers in chunked(range(run.done, document_count), _BATCH_SIZE):
        records = document_store.fetch_documents(version.pk, numbers).values()
        vectors = embedder.embed([record.document for record in records]).astype(_VECTOR_DTYPE)
        embeddings = [
            Embedding(run=run, document_id=record.pk, vector=vector.tobytes())
            for record, vector in zip(records, vectors, strict=True)
        ]
        embedded_count = numbers[-1] + 1
        with transaction.atomic():
            Embedding.objects.bulk_create(embeddings, ignore_conflicts=True)
            EmbeddingRun.objects.filter(pk=run.pk, done__lt=embedded_count).update(
                done=embedded_count, error="", updated_at=timezone.now()
            )
        on_progress(embedded_count / document_count)
    EmbeddingRun.objects.filter(pk=run.pk).update(is_complete=True, error="")


def load_embeddings(version: CollectionVersion, document_pks: list[int], model: str) -> FloatArray | None:
    """Load the stored embeddings of some documents.

    Parameters
    ----------
    version : CollectionVersion
    document_pks : list of int, of length document_count
    model : str
        The name of the embedding model.

    Returns
    -------
    ndarray of shape (document_count, dimension_count) or None
        None if `document_pks` is empty, or if any document has no embedding.
    """
    embeddings = Embedding.objects.filter(run__version=version, run__model=model)
    vectors_by_pk = {
        pk: vector
        for batch in chunked(document_pks, MAX_SQL_VARIABLES)
        for pk, vector in embeddings.filter(document__in=batch).values_list("document", "vector")
    }
    if not document_pks or len(vectors_by_pk) < len(document_pks):
        return None
    buffer = b"".join(vectors_by_pk[pk] for pk in document_pks)
    return np.frombuffer(buffer, _VECTOR_DTYPE).reshape(len(document_pks), -1).astype(np.float64)
