"""The preregistration document of a published version, or of a study document that is not stored."""

from functools import partial

from clusterstudy.common.errors import InputError
from study.definition.yaml_loader import YamlSource
from study.models import Study, StudyVersion
from study.preregistration.subject import PreregisteredVersion
from study.server.processes import run_in_subprocess
from study.services.permissions import Actor, record_audit_entry
from study.versions.snapshots import filter_published_versions, resolve_collections
from study.versions.validation import validate_study_document

FILE_FORMATS = ("html", "md")


def find_version(study: Study, number: int | None) -> StudyVersion:
    """Return the published version `number`, or by default the current one."""
    if study.current is None:
        raise InputError(
            f'"{study.slug}" has no published version. Publish it, or specify its study document.'
        )
    version = (
        study.current if number is None else filter_published_versions(study).filter(number=number).first()
    )
    if version is None:
        raise InputError(
            f'The version of "{study.slug}" must be from 1 to {study.current.number}, got {number}.'
        )
    return version


def render_for_version(version: StudyVersion, actor: Actor, file_format: str) -> str:
    text = run_in_subprocess(partial(_render_stored_version, version.pk, file_format))
    record_audit_entry(version.study, actor, f"exported the preregistration of version {version.number}")
    return text


def render_for_document(source: YamlSource, file_format: str) -> str:
    """Only for the command line: permissions on the document's collections are not checked."""
    resolved, collections = resolve_collections(source, validate_study_document(source))
    return _render_version(PreregisteredVersion.from_document(resolved, collections), file_format)


def _render_stored_version(version_pk: int, file_format: str) -> str:
    return _render_version(
        PreregisteredVersion.from_version(StudyVersion.objects.get(pk=version_pk)), file_format
    )


def _render_version(version: PreregisteredVersion, file_format: str) -> str:
    # A lazy import, so that a web worker never loads SciPy.
    from study.preregistration.document import build_preregistration

    document = build_preregistration(version)
    return document.to_html() if file_format == "html" else document.to_markdown()
