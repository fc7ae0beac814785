"""The report of an import. Field names are JSON keys in `--json`, the API and `Upload.report`."""

from dataclasses import dataclass, field


@dataclass
class FileReport:
    name: str
    format: str
    records: int = 0


@dataclass
class ImportNotice:
    """A skipped or merged record. `place` is its location, such as "line 12", or "" for a whole file."""

    file: str
    place: str
    reason: str


@dataclass
class ImportReport:
    documents: int = 0
    with_abstract: int = 0
    files: list[FileReport] = field(default_factory=list)
    skipped: list[ImportNotice] = field(default_factory=list)
    merges: list[ImportNotice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
