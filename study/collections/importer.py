"""Collection import: write an unpublished version in short transactions, then make it current atomically."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Literal

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from more_itertools import constrained_batches
from pydantic import BaseModel, Field

from clusterstudy.common.errors import InputError
from search.documents import Document
from search.engines.base import EngineError, IndexDocument
from search.external_clusters import is_clustering_file
from search.files.input_file import InputFile
from search.reading import ImportReport, ProgressCallback, ReaderOptions, read_documents
from search.result_lists import is_result_list_file
from search.text import GAP, Analyser, TextSettings
from study.collections import document_store
from study.collections.engine_configs import (
    EmbeddedEngineConfig,
    EngineConfig,
    ManagedOpenSearchConfig,
    load_engine_config,
)
from study.collections.fixed_lists import read_fixed_lists
from study.definition.document import validate_slug
from study.models import Collection, CollectionVersion, StoredDocument

# Each batch is one transaction, which may block a participant's write.
_BATCH_CHARACTERS = 150_000
_STALL_TIMEOUT = timedelta(hours=1)


class ImportOptions(BaseModel):
    text: TextSettings = Field(default_factory=TextSettings)
    columns: dict[str, str] = {}
    sheet: str = ""
    engine: Literal["embedded", "opensearch", "fixed"] | None = None
    shards: int = 1

    @property
    def reading_options(self) -> ReaderOptions:
        return ReaderOptions(self.columns, self.sheet)


def import_files(
    name: str, paths: Sequence[Path], options: ImportOptions, progress: ProgressCallback
) -> ImportReport:
    report = ImportReport()
    documents: Iterable[Document]
    engine_config: EngineConfig
    if options.engine == "fixed" or (
        not options.engine and all(map(_contains_result_lists_or_clusters, paths))
    ):
        documents, engine_config = read_fixed_lists(map(InputFile, paths), report, options.columns)
    else:
        documents = read_documents(paths, report, options.reading_options, progress)
        if options.engine == "opensearch":
            engine_config = ManagedOpenSearchConfig(shards=options.shards)
        else:
            engine_config = EmbeddedEngineConfig()
    import_collection(name, documents, options.text, engine_config)
    return report


def _contains_result_lists_or_clusters(path: Path) -> bool:
    if not path.is_file():
        return False
    file = InputFile(path)
    return is_result_list_file(file) or is_clustering_file(file)


def import_collection(
    name: str, documents: Iterable[Document], settings: TextSettings, engine: EngineConfig | None = None
) -> CollectionVersion:
    """Make `documents` the collection's current version. On any error the collection stays as it was."""
    validate_slug(name, "collection")
    engine = engine or EmbeddedEngineConfig()
    collection, _ = Collection.objects.get_or_create(name=name)
    version = collection.versions.create(text_settings={}, engine=engine.model_dump(mode="json"))
    writer = _DocumentWriter(version, Analyser(settings))
    try:
        engine.build_index(version, writer.store_documents(documents))
        with transaction.atomic():
            writer.record_heartbeat()
            version.size = writer.document_count
            version.average_length = writer.token_count / max(writer.document_count, 1)
            version.text_settings = settings.model_dump(mode="json") | {
                "accented": writer.analyser.accented_forms
            }
            version.save(update_fields=["size", "average_length", "text_settings"])
            collection.current = version
            collection.save(update_fields=["current"])
    except BaseException:
        _abort_imports(_get_unfinished_versions().filter(pk=version.pk))
        raise
    return version


def delete_stalled_imports() -> None:
    """Delete unfinished imports with no heartbeat for `_STALL_TIMEOUT`, such as those that were killed."""
    _abort_imports(_get_unfinished_versions().exclude(filled_at__gt=timezone.now() - _STALL_TIMEOUT))


class _DocumentWriter:
    def __init__(self, version: CollectionVersion, analyser: Analyser) -> None:
        self.version = version
        self.analyser = analyser
        self.document_count = 0
        self.token_count = 0

    def store_documents(self, documents: Iterable[Document]) -> Iterator[IndexDocument]:
        for batch in constrained_batches(
            documents,
            _BATCH_CHARACTERS,
            document_store.MAX_INSERT_ROWS,
            lambda document: len(document.abstract),
            strict=False,
        ):
            analysed_documents = [self._analyse_document(document) for document in batch]
            if analysed_documents:
                with transaction.atomic():
                    self.record_heartbeat()
                    document_store.insert_documents(self.version.pk, analysed_documents)
            for number, document, (terms, _, title_length) in analysed_documents:
                yield IndexDocument(number, document.id, terms, title_length)

    def record_heartbeat(self) -> None:
        """Update `CollectionVersion.filled_at`. Raise InputError if the import has been aborted."""
        running_import = _get_unfinished_versions().filter(pk=self.version.pk).exclude(filled_at=None)
        if not running_import.update(filled_at=timezone.now()):
            raise InputError(
                f'Import of "{self.version.collection.name}" was aborted: no progress for '
                f"{_STALL_TIMEOUT.total_seconds():.0f} s. Run it again."
            )

    def _analyse_document(self, document: Document) -> tuple[int, Document, document_store.PackedText]:
        text = self.analyser.analyse(document)
        self.document_count += 1
        self.token_count += len(text.terms) - text.terms.count(GAP)
        return self.document_count - 1, document, text.pack()


def _get_unfinished_versions() -> QuerySet[CollectionVersion]:
    return CollectionVersion.objects.filter(size=None)


def _abort_imports(versions: QuerySet[CollectionVersion]) -> None:
    # The heartbeat is cleared first, so that a stalled import cannot resume and finish with rows missing.
    versions.update(filled_at=None)
    for version in versions.filter(filled_at=None):
        with suppress(EngineError):
            load_engine_config(version).delete_index(version)
        _delete_version(version)


def _delete_version(version: CollectionVersion) -> None:
    # No result can reference these rows yet, so raw SQL skips the ORM's cascade collection.
    table = StoredDocument._meta.db_table
    select_batch_sql = f"SELECT id FROM {table} WHERE version_id = %s LIMIT {document_store.MAX_INSERT_ROWS}"
    with connection.cursor() as cursor:
        while version.documents.exists():
            cursor.execute(f"DELETE FROM {table} WHERE id IN ({select_batch_sql})", [version.pk])
    version.delete()
