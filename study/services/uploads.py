"""Collection uploads: storing the files, previewing the import, and the job that imports them."""

import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.db import connection, transaction
from django.tasks import TaskContext, task
from django.utils import timezone
from django.utils.text import get_valid_filename

from clusterstudy.common.errors import InputError
from search.documents import Document
from search.reading import ImportReport, read_documents
from study.collections.importer import ImportOptions, import_files
from study.definition.document import validate_slug
from study.models import Collection, Role, Upload
from study.server.concurrency import release_slot
from study.services.job_recovery import handle_job_errors
from study.services.permissions import has_role, record_audit_entry, set_role

# A preview runs within a request, so it reads only the first records of the first files.
MAX_PREVIEW_RECORDS = 2_000
_MAX_PREVIEW_FILES = 20
_MAX_SAMPLE_DOCUMENTS_PER_FILE = 3
_MAX_SAMPLE_DOCUMENTS = 6

_CHUNK_BYTES = 250_000
_MAX_FILENAME_LENGTH = 100
_PROGRESS_INTERVAL_SECONDS = 0.5
_RETENTION_PERIOD = timedelta(days=7)
_ORPHAN_GRACE_SECONDS = 3_600  # An upload's directory is written before its row is saved.


def create_upload(user: User, collection_name: str, files: Sequence[File[bytes]]) -> Upload:
    validate_slug(collection_name, "collection")
    _check_import_permission(user, collection_name)
    if not files:
        raise InputError("Choose at least one file.")
    filenames = [_sanitise_filename(file.name) for file in files]
    if len(set(filenames)) < len(filenames):
        duplicate_name = max(filenames, key=filenames.count)
        raise InputError(f'File names must be unique, got "{duplicate_name}" more than once.')

    upload = Upload(user=user, name=collection_name, files=filenames, size=sum(file.size for file in files))
    upload.directory.parent.mkdir(mode=0o700, exist_ok=True)
    upload.directory.mkdir()
    for filename, file in zip(filenames, files, strict=True):
        save_uploaded_file(file, upload.directory / filename)
    upload.save()
    if connection.vendor != "sqlite":  # SQLite implies a single host.
        _copy_files_to_database(upload)
    return upload


def _sanitise_filename(filename: str | None) -> str:
    # The temporary prefix keeps `get_valid_filename` from raising for a name with no valid characters.
    valid_name = get_valid_filename(f"_{filename}").removeprefix("_").lstrip(".")
    return valid_name[-_MAX_FILENAME_LENGTH:] or "file"  # Truncating the start preserves the extension.


def _copy_files_to_database(upload: Upload) -> None:
    """Store the files in chunks, so that a worker on another host can import them."""
    try:
        for filename in upload.files:
            with (upload.directory / filename).open("rb") as stream:
                while True:
                    with release_slot():
                        chunk = stream.read(_CHUNK_BYTES)
                    if not chunk:
                        break
                    upload.parts.create(file=filename, content=chunk)
    except BaseException:
        upload.delete()
        raise


def preview_import(upload: Upload, options: ImportOptions) -> tuple[list[Document], ImportReport]:
    """Parse the first records of each file with `options`. Return sample documents and the import report."""
    report = ImportReport()
    sample_documents = []
    for path in _ensure_local_files(upload)[:_MAX_PREVIEW_FILES]:
        documents = list(islice(read_documents([path], report, options.reading_options), MAX_PREVIEW_RECORDS))
        sample_documents += documents[:_MAX_SAMPLE_DOCUMENTS_PER_FILE]
    return sample_documents[:_MAX_SAMPLE_DOCUMENTS], report


def start_import(upload: Upload, options: ImportOptions) -> None:
    """Enqueue the import job, unless the upload is already being imported or is done."""
    _check_import_permission(upload.user, upload.name)
    with transaction.atomic():
        updated_count = Upload.objects.filter(pk=upload.pk, status=Upload.Status.WAITING).update(
            status=Upload.Status.IMPORTING, options=options.model_dump(mode="json"), error="", progress=0
        )
        if updated_count:
            run_import.enqueue(str(upload.pk))
    upload.refresh_from_db()


# Queued jobs store this function's dotted path, so renaming or moving it needs a migration.
@task(takes_context=True)
def run_import(context: TaskContext[..., None], upload_id: str) -> None:
    upload_queryset = Upload.objects.filter(pk=upload_id)
    upload = upload_queryset.get()
    if upload.status == Upload.Status.DONE:  # A previous attempt was killed after finishing the import.
        return
    last_progress_time = 0.0

    def store_progress(fraction: float) -> None:
        nonlocal last_progress_time
        if time.monotonic() - last_progress_time > _PROGRESS_INTERVAL_SECONDS:
            last_progress_time = time.monotonic()
            upload_queryset.update(progress=fraction)

    def store_error(message: str) -> None:
        upload_queryset.update(
            status=Upload.Status.WAITING, error=message.replace(f"{upload.directory}/", "")
        )

    with handle_job_errors(context, store_error):
        with transaction.atomic():
            _check_import_permission(upload.user, upload.name)
            collection, _ = Collection.objects.get_or_create(name=upload.name)
            if collection.current is None:
                set_role(collection, upload.user, upload.user.username, Role.OWNER)
        paths = _ensure_local_files(upload)
        report = import_files(
            upload.name, paths, ImportOptions.model_validate(upload.options), store_progress
        )
        record_audit_entry(
            collection, upload.user, f"imported {report.documents:,} documents from {', '.join(upload.files)}"
        )
        upload_queryset.update(status=Upload.Status.DONE, progress=1, report=asdict(report))
        upload.parts.all().delete()
        shutil.rmtree(upload.directory, ignore_errors=True)


def save_uploaded_file(file: File[bytes], path: Path) -> None:
    with release_slot(), path.open("wb") as stream:
        stream.writelines(file.chunks())


def delete_old_uploads() -> None:
    """Delete expired uploads, and the directories that no unfinished upload refers to."""
    Upload.objects.filter(created_at__lt=timezone.now() - _RETENTION_PERIOD).delete()
    unfinished_uploads = Upload.objects.exclude(status=Upload.Status.DONE).only("pk")
    directories_in_use = {upload.directory for upload in unfinished_uploads}
    for directory in set(Path(settings.HOME).glob("uploads/*")) - directories_in_use:
        if directory.stat().st_mtime < time.time() - _ORPHAN_GRACE_SECONDS:
            shutil.rmtree(directory, ignore_errors=True)


def _ensure_local_files(upload: Upload) -> list[Path]:
    """Return the paths of the files, restoring them from the database if another host received them."""
    upload.directory.parent.mkdir(mode=0o700, exist_ok=True)
    if not upload.directory.exists():
        with TemporaryDirectory(dir=upload.directory.parent) as temporary_directory:
            staging_directory = Path(temporary_directory, "files")
            staging_directory.mkdir()
            for filename in upload.files:
                _restore_file(upload, filename, staging_directory / filename)
            restored_size = sum(path.stat().st_size for path in staging_directory.iterdir())
            if restored_size != upload.size:
                raise InputError(
                    f"The upload is incomplete: expected {upload.size:,} bytes, got {restored_size:,}. "
                    "Upload the files again."
                )
            with suppress(OSError):  # A concurrent request has already restored the directory.
                staging_directory.rename(upload.directory)
    return [upload.directory / filename for filename in upload.files]


def _restore_file(upload: Upload, filename: str, output_path: Path) -> None:
    # One query for each chunk keeps only one chunk in memory.
    chunk_ids = upload.parts.filter(file=filename).order_by("pk").values_list("pk", flat=True)
    with output_path.open("wb") as stream:
        for chunk_id in chunk_ids:
            chunk = upload.parts.get(pk=chunk_id).content
            with release_slot():
                stream.write(chunk)


def _check_import_permission(user: User, collection_name: str) -> None:
    collection_exists = Collection.objects.filter(name=collection_name).exists()
    if collection_exists and not has_role(Collection, user, Role.EDITOR, name=collection_name):
        raise InputError(f'The collection name "{collection_name}" is taken. Choose another.')
