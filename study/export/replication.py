"""The replication package: an export, with the files that reproduce its report in R."""

import json
import re
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis import Report
from analysis.reports.replication.files import CODES_FILENAME, DATA_DIRECTORY_NAME, write_replication_files
from study.export.package import DESCRIPTOR_FILENAME
from study.export.schema import EXPORT_TABLES, RECRUITER_IDS_TABLE
from study.export.wide import WIDE_TABLE_NAME

# Only known files are copied: the directory may also hold recruiter ids, in a table or in a workbook.
_TABLE_FILENAMES = {f"{name}.csv" for name in (WIDE_TABLE_NAME, *(table.name for table in EXPORT_TABLES))}
_TEXT_FILENAME_PATTERN = re.compile(r"version-\d+\.yaml|(qrels|run|SIMULATED)\.txt")


def write_replication_package(
    report: Report, export_directory: Path, output_path: Path, codes_path: Path | None = None
) -> None:
    """Write a new ZIP file. `report` must be the analysis of `export_directory` and `codes_path`."""
    output_path.parent.mkdir(parents=True, exist_ok=True)
    # The archive is staged, so that a failure leaves no partial file.
    with TemporaryDirectory(dir=output_path.parent) as staging_name:
        staging_directory = Path(staging_name)
        write_replication_files(report, staging_directory, has_codes=codes_path is not None)
        generated_paths = sorted(staging_directory.iterdir())
        archive_path = staging_directory / "package.zip"
        with zipfile.ZipFile(archive_path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for path in generated_paths:
                archive.write(path, path.name)
            if codes_path:
                archive.write(codes_path, CODES_FILENAME)
            _add_export(archive, export_directory)
        archive_path.replace(output_path)


def _add_export(archive: zipfile.ZipFile, export_directory: Path) -> None:
    for path in sorted(export_directory.iterdir()):
        name = f"{DATA_DIRECTORY_NAME}/{path.name}"
        if path.name == DESCRIPTOR_FILENAME:
            archive.writestr(name, _remove_recruiter_resource(path))
        elif path.name in _TABLE_FILENAMES or _TEXT_FILENAME_PATTERN.fullmatch(path.name):
            archive.write(path, name)


def _remove_recruiter_resource(descriptor_path: Path) -> str:
    """Return the descriptor without the table of recruiter ids, so that the data package stays valid."""
    descriptor = json.loads(descriptor_path.read_bytes())
    if "resources" in descriptor:
        descriptor["resources"] = [
            resource for resource in descriptor["resources"] if resource["name"] != RECRUITER_IDS_TABLE.name
        ]
    return json.dumps(descriptor, indent=2, ensure_ascii=False) + "\n"
