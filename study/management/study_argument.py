"""A command-line argument that is either a study slug or the path of a study document."""

from pathlib import Path

from clusterstudy.common.errors import InputError
from search.files.input_file import InputFile
from study.db.schema import prepare_database
from study.definition.yaml_loader import YamlSource
from study.models import StudyVersion
from study.services.preregistration import find_version
from study.services.studies import find_study


def load_study_argument(argument: str, version_number: int | None = None) -> YamlSource | StudyVersion:
    """Return the document at a path, or a slug's published version: by default the current one."""
    # A slug has no dot or slash, so a file or directory of the same name cannot shadow it.
    if Path(argument).stem == argument:
        prepare_database()
        return find_version(find_study(argument), version_number)
    if version_number:
        raise InputError(f"--study-version needs a study slug, got the file {argument}.")
    return YamlSource.from_file(InputFile(argument))
