"""Data export, and analysis of a study from its exported tables."""

import shutil
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from study.export import package
from study.export.schema import EXPORT_TABLES
from study.export.scope import ExportScope
from study.models import Role, Session, Study
from study.server.concurrency import release_slot
from study.server.processes import run_in_subprocess
from study.services.errors import AccessDeniedError, NotFoundError
from study.services.permissions import Actor, has_role, record_audit_entry
from study.work_directories import open_work_directory

if TYPE_CHECKING:
    from analysis import Report

ARCHIVE_FILENAME = "all.zip"

_MAX_IN_PROCESS_SESSIONS = 20  # Up to this size, an export is faster than starting a subprocess.
ANALYSIS_INPUT_FILENAMES = [
    "datapackage.json",
    *(f"{table.name}.csv" for table in EXPORT_TABLES if table.name not in ("events", "views")),
]


def open_export(
    scope: ExportScope, actor: Actor, filename: str, work_parent: Path | None = None
) -> IO[bytes]:
    """Return a temporary file with the archive, the workbook or one file of the archive.

    The file is built under `work_parent`, which defaults to the home directory. The caller must close it.
    """
    if scope.recruiter_ids and not has_role(Study, actor, Role.OWNER, pk=scope.study.pk):
        raise AccessDeniedError("Only owners may export the recruiters' ids.")
    output_file = tempfile.TemporaryFile(dir=work_parent)  # noqa: SIM115 (the caller closes it)
    with open_work_directory(work_parent) as work_directory:
        path = work_directory / "export"
        write_file = partial(_write_export_file, scope, filename, path)
        write_with_retries = partial(package.retry_after_erasure, scope.study, write_file)
        if scope.filter_rows(Session, "participant").count() <= _MAX_IN_PROCESS_SESSIONS:
            write_with_retries()
        else:
            run_in_subprocess(write_with_retries)
        with release_slot(), path.open("rb") as stream:
            shutil.copyfileobj(stream, output_file)
    _record_export(scope, actor, filename)
    output_file.seek(0)
    return output_file


def _write_export_file(scope: ExportScope, filename: str, output_path: Path) -> None:
    filenames = None if filename == ARCHIVE_FILENAME else [filename]
    with package.write_temporary_export(scope, filenames, output_path.parent) as directory:
        if filename == ARCHIVE_FILENAME:
            with output_path.open("wb") as stream:
                write_zip_archive(directory, stream)
        elif filename in [path.name for path in directory.iterdir()]:
            shutil.move(directory / filename, output_path)
        else:
            raise NotFoundError(f'The export has no file "{filename}".')


def write_zip_archive(directory: Path, stream: IO[bytes]) -> None:
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(directory.iterdir()):
            archive.write(path, path.name)


def get_download_name(scope: ExportScope, filename: str) -> str:
    if filename in (ARCHIVE_FILENAME, package.WORKBOOK_FILENAME):
        stem = f"{scope.study.slug}-simulated" if scope.simulated else scope.study.slug
        return stem + Path(filename).suffix
    return f"simulated-{filename}" if scope.simulated else filename


def export_to_directory(scope: ExportScope, output_directory: Path) -> list[Path]:
    paths = package.export_study(scope, output_directory)
    _record_export(scope, None, "every table")
    return paths


def analyse_study(study: Study, *, simulated: bool = False, **options: Any) -> Report:
    """Export the study to a temporary directory, and pass that and `options` to `analysis.analyse`."""
    # A lazy import, so that a web worker that serves only participants never loads SciPy.
    from analysis import analyse

    scope = ExportScope(study, simulated=simulated)
    with package.write_temporary_export(scope, ANALYSIS_INPUT_FILENAMES) as directory:
        return analyse(directory, kind=scope.kind.value, **options)


def analyse_study_in_subprocess(study: Study, **options: Any) -> dict[str, Any]:
    analyse = partial(_analyse_study_to_json, study, options)
    return run_in_subprocess(partial(package.retry_after_erasure, study, analyse))


def _analyse_study_to_json(study: Study, options: dict[str, Any]) -> dict[str, Any]:
    return analyse_study(study, **options).to_json()


def _record_export(scope: ExportScope, actor: Actor, description: str) -> None:
    action = f"exported {description}"
    if scope.recruiter_ids:
        action += ", with the recruiters' ids"
    record_audit_entry(scope.study, actor, action)
