"""The replication package of a report in the console."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import IO

from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.errors import InputError
from study.export.package import retry_after_erasure, write_temporary_export
from study.export.scope import ExportScope
from study.models import StoredReport, Study
from study.server.concurrency import release_slot
from study.server.processes import run_in_subprocess
from study.services.permissions import Actor, record_audit_entry
from study.services.reports import StoredReportOptions, is_out_of_date
from study.work_directories import open_work_directory

PACKAGE_FILENAME = "replication.zip"


def open_replication_package(report: StoredReport, actor: Actor) -> IO[bytes]:
    """Return a temporary file with the package of `report`. The caller must close it.

    The package is built from the current data, so raise `InputError` if those differ from the report's.
    """
    _require_current_report(report)
    options = StoredReportOptions(**report.options)
    with open_work_directory() as work_directory:
        path = work_directory / PACKAGE_FILENAME
        write_package = partial(_write_package, report.study, options, bytes(report.codes or b""), path)
        run_in_subprocess(partial(retry_after_erasure, report.study, write_package))
        _require_current_report(report)
        output_file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        with release_slot(), path.open("rb") as stream:
            shutil.copyfileobj(stream, output_file)
    record_audit_entry(report.study, actor, f"exported {PACKAGE_FILENAME}")
    output_file.seek(0)
    return output_file


def _require_current_report(report: StoredReport) -> None:
    if is_out_of_date(report):
        raise InputError("The replication package would not match this report. Analyse the data again first.")


def _write_package(study: Study, options: StoredReportOptions, codes: bytes, output_path: Path) -> None:
    # Lazy imports, so that a web worker never loads SciPy.
    from analysis import analyse
    from study.export.replication import write_replication_package

    codes_path = None
    if codes:
        codes_path = output_path.with_name("codes.csv")
        codes_path.write_bytes(codes)
    scope = ExportScope(study, simulated=options.kind == ParticipantKind.SIMULATED)
    with write_temporary_export(scope, parent=output_path.parent) as directory:
        report = analyse(
            directory, kind=scope.kind.value, codes=codes_path, **options.to_analysis_arguments()
        )
        write_replication_package(report, directory, output_path, codes_path)
