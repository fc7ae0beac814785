"""The published or unpublished version that a preregistration describes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from analysis.dataset.records import VersionData
from study.export.package import serialise_collection
from study.export.redaction import Redactor
from study.models import CollectionVersion, Study, StudyVersion
from study.versions.snapshots import (
    compute_digest,
    filter_published_versions,
    load_study_document,
    serialise_definition,
)
from study.versions.validation import ResolvedStudyDocument


@dataclass
class PreregisteredVersion:
    resolved: ResolvedStudyDocument
    """Not redacted. Pass any text that is quoted from it through `redactor`."""
    definition: str
    digest: str
    collections: list[CollectionVersion]
    study: Study | None
    """None if no study has the document's slug."""
    published: StudyVersion | None

    @classmethod
    def from_version(cls, version: StudyVersion) -> Self:
        collections = list(version.collections.all())
        return cls(
            load_study_document(version),
            version.definition,
            version.digest,
            collections,
            version.study,
            version,
        )

    @classmethod
    def from_document(cls, resolved: ResolvedStudyDocument, collections: list[CollectionVersion]) -> Self:
        """Describe a document as publishing would freeze it. Nothing is stored."""
        definition = serialise_definition(resolved)
        digest = compute_digest(definition, collections)
        study = Study.objects.filter(slug=resolved.base.slug).first()
        published = filter_published_versions(study).filter(digest=digest).last() if study else None
        return cls(resolved, definition, digest, collections, study, published)

    @cached_property
    def redactor(self) -> Redactor:
        # A page may still quote the code of another version.
        versions = filter_published_versions(self.study) if self.study else ()
        return Redactor([self.resolved, *map(load_study_document, versions)])

    @cached_property
    def redacted(self) -> VersionData:
        """The version as the analysis would read it from an export."""
        conditions = self.redactor.redact_definition(self.definition)
        document = conditions.pop("")
        number = str(self.published.number) if self.published else ""
        collections = list(map(serialise_collection, self.collections))
        return VersionData(number, self.resolved.base.analysis, document, conditions, collections)
