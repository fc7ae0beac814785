"""Writing a study's tables as a Frictionless data package."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from clusterstudy.common.csv_output import write_csv
from clusterstudy.common.errors import InputError
from study.db.snapshot import open_read_snapshot
from study.export.redaction import Redactor
from study.export.schema import EXPORT_TABLES, RECRUITER_IDS_TABLE, ExportTable
from study.export.scope import SIMULATION_NOTICE, ExportScope
from study.export.trec import iter_qrels_lines, iter_run_lines
from study.export.wide import build_wide_table
from study.export.workbook import write_workbook
from study.models import CollectionVersion, Study, StudyVersion
from study.versions.snapshots import load_study_document
from study.work_directories import open_work_directory

WORKBOOK_FILENAME = "workbook.xlsx"
MAX_ATTEMPTS = 5
DESCRIPTOR_FILENAME = "datapackage.json"
_RECRUITER_IDS_FILENAME = f"{RECRUITER_IDS_TABLE.name}.csv"


def export_study(scope: ExportScope, output_directory: Path) -> list[Path]:
    """Write the package, replacing an earlier export of the same study and kind, and nothing else."""
    output_directory.mkdir(parents=True, exist_ok=True)
    # The files are staged, so that a failure leaves the previous export intact.
    with open_work_directory(output_directory) as staging_directory:
        retry_after_erasure(scope.study, partial(write_package, scope, staging_directory))
        filenames = [path.name for path in staging_directory.iterdir()]
        slug = scope.study.slug
        is_replacement = _read_export_origin(output_directory) == (slug, scope.kind)
        conflicts = sorted(filename for filename in filenames if (output_directory / filename).exists())
        if conflicts and not is_replacement:
            raise InputError(
                f"{output_directory / conflicts[0]} exists, and only an earlier export of the {scope.kind} "
                f'participants of "{slug}" can be replaced. Choose another directory.'
            )
        if is_replacement:  # The previous export may have included recruiter ids.
            (output_directory / _RECRUITER_IDS_FILENAME).unlink(missing_ok=True)
        return [(staging_directory / filename).replace(output_directory / filename) for filename in filenames]


def retry_after_erasure[T](study: Study, read_data: Callable[[], T]) -> T:
    """Call `read_data` again if a participant was erased meanwhile, since its snapshot included them."""
    erased_participants = study.participants.exclude(erased_at=None)
    for _ in range(MAX_ATTEMPTS):
        erased_count = erased_participants.count()
        result = read_data()
        if erased_participants.count() == erased_count:
            return result
    raise InputError(
        f"A participant was erased during each of {MAX_ATTEMPTS} attempts to read the data. Try again later."
    )


@contextmanager
def write_temporary_export(
    scope: ExportScope, filenames: Collection[str] | None = None, parent: Path | None = None
) -> Iterator[Path]:
    """Yield a temporary directory in `parent` with the files that `write_package` writes."""
    with open_work_directory(parent) as directory:
        write_package(scope, directory, filenames)
        yield directory


def write_package(scope: ExportScope, directory: Path, filenames: Collection[str] | None = None) -> None:
    """Write the files in `filenames`, or by default all files except the workbook."""
    with open_read_snapshot():
        tables = [*EXPORT_TABLES, build_wide_table(scope)]
        if scope.recruiter_ids:
            tables.append(RECRUITER_IDS_TABLE)
        for table in tables:
            path = directory / f"{table.name}.csv"
            if filenames is None or path.name in filenames:
                with path.open("w", encoding=table.encoding, newline="") as stream:
                    write_csv(stream, table.column_names, table.iter_rows(scope))
        for filename, get_lines in _list_text_files(scope, tables).items():
            if filenames is None or filename in filenames:
                with (directory / filename).open("w", encoding="utf-8", newline="") as stream:
                    stream.writelines(get_lines())
        if filenames and WORKBOOK_FILENAME in filenames:
            write_workbook(directory / WORKBOOK_FILENAME, scope, tables)


def _list_text_files(
    scope: ExportScope, tables: Sequence[ExportTable]
) -> dict[str, Callable[[], Iterable[str]]]:
    """Return a function that generates the lines of each text file, by filename."""
    redactor = Redactor(map(load_study_document, scope.get_versions()))
    files: dict[str, Callable[[], Iterable[str]]] = {
        DESCRIPTOR_FILENAME: lambda: [
            json.dumps(_build_package_descriptor(scope, tables, redactor), indent=2, ensure_ascii=False)
            + "\n"
        ],
        "qrels.txt": partial(iter_qrels_lines, scope),
        "run.txt": partial(iter_run_lines, scope),
    }

    def get_source_lines(version: StudyVersion) -> list[str]:
        return [redactor.redact_source(version)]

    for study_version in scope.get_versions().exclude(number=None):
        files[f"version-{study_version.number}.yaml"] = partial(get_source_lines, study_version)
    if scope.simulated:
        files["SIMULATED.txt"] = lambda: [SIMULATION_NOTICE + "\n"]
    return files


def _read_export_origin(directory: Path) -> tuple[object, object] | None:
    """Return the study and the kind of participant of the export in `directory`."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        metadata = json.loads((directory / DESCRIPTOR_FILENAME).read_bytes())["clusterstudy"]
        return metadata["study"], metadata["kind"]
    return None


def _build_package_descriptor(
    scope: ExportScope, tables: Sequence[ExportTable], redactor: Redactor
) -> dict[str, Any]:
    study = scope.study
    versions = [
        {
            "version": study_version.number,
            "digest": study_version.digest,
            "conditions": redactor.redact_definition(study_version.definition),
            "collections": list(map(serialise_collection, study_version.collections.all())),
        }
        for study_version in scope.get_versions().prefetch_related("collections__collection")
    ]
    erased_count = study.participants.filter(kind=scope.kind).exclude(erased_at=None).count()
    return {
        "name": study.slug.lower(),
        "description": "Text that starts with = + - @ ' tab or carriage return has gained an apostrophe.",
        "resources": [_build_resource_descriptor(table, tables) for table in tables],
        "clusterstudy": {
            "software": version("clusterstudy"),
            "study": study.slug,
            "kind": scope.kind.value,
            "erased": erased_count,
            "versions": versions,
        },
    }


def serialise_collection(collection_version: CollectionVersion) -> dict[str, Any]:
    return {
        "name": collection_version.collection.name,
        "documents": collection_version.size,
        "engine": collection_version.engine["type"],
    }


def _build_resource_descriptor(table: ExportTable, tables: Sequence[ExportTable]) -> dict[str, Any]:
    column_names = set(table.column_names)
    referenced_tables = [
        other_table
        for other_table in tables[: tables.index(table)]
        if column_names.issuperset(other_table.primary_key)
    ]
    return {
        "name": table.name,
        "path": f"{table.name}.csv",
        "description": table.description,
        "format": "csv",
        "encoding": table.encoding,
        "dialect": {"delimiter": ",", "skipInitialSpace": False},
        "schema": {
            "fields": [column._asdict() for column in table.columns],
            "primaryKey": table.primary_key,
            "foreignKeys": [
                {
                    "fields": other_table.primary_key,
                    "reference": {"resource": other_table.name, "fields": other_table.primary_key},
                }
                for other_table in referenced_tables
            ],
        },
    }
