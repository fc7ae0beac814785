"""The demo: Kural's study on a collection that needs no download."""

import hashlib
from pathlib import Path

import scipy

from analysis import Behaviour
from search.files.input_file import InputFile
from search.reading import read_documents
from search.text import TextSettings
from study.collections.importer import import_collection
from study.collections.searcher import get_current_version
from study.collections.topics import list_candidate_topics, store_topics
from study.definition.presets import render_preset
from study.definition.yaml_loader import YamlSource
from study.demo.scipy_reference import COLLECTION_DESCRIPTION, SUGGESTED_QUERIES, iter_scipy_documents
from study.demo.topics import TOPICS
from study.models import Collection, Study, StudyVersion
from study.services.reports import DEMO_SLUG, start_simulation
from study.services.studies import load_study, set_status

_SIMULATED_PARTICIPANT_COUNT = 30


def set_up_demo(path: Path | None) -> StudyVersion:
    """Create the demo's collection and study if they are missing. Collected data and edits are kept."""
    name = f"demo-{_hash_files(path)}" if path else f"scipy-{scipy.__version__.replace('.', '-')[:20]}"
    if not Collection.objects.filter(name=name).exclude(current=None).exists():
        import_collection(name, read_documents([path]) if path else iter_scipy_documents(), TextSettings())
    if not (path or list_candidate_topics(name)):
        store_topics(get_current_version(name), TOPICS)
    study = Study.objects.filter(slug=DEMO_SLUG).first()
    if study and study.current and study.current.collections.filter(collection__name=name).exists():
        set_status(study, None, Study.Status.OPEN)
        return study.current
    suggestions = () if path else SUGGESTED_QUERIES
    description = "" if path else COLLECTION_DESCRIPTION
    version = load_study(
        YamlSource(render_preset("kural-1999", DEMO_SLUG, name, suggestions, description), DEMO_SLUG),
        Study.Status.OPEN,
    )
    # Queued for the job worker, so that it does not delay the server's start.
    start_simulation(version.study, None, _SIMULATED_PARTICIPANT_COUNT, Behaviour())
    return version


def _hash_files(path: Path) -> str:
    digest = hashlib.sha256()
    for file_path in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with InputFile(file_path).open_binary() as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()[:10]
