"""Import of a collection's topics and qrels. The qrels affect the analysis of every study that uses them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django.contrib.auth.models import User
from django.core.files import File

from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.errors import InputError
from search.engines.fixed import normalise_query_text
from search.files.input_file import InputFile
from search.topics import Topic, load_qrels, read_topics
from study.collections.searcher import get_current_version
from study.collections.topics import find_unknown_document_ids, load_stored_topics, store_topics
from study.models import Collection, CollectionVersion, Result, Study
from study.services.permissions import Actor, record_audit_entry
from study.services.uploads import save_uploaded_file


def import_uploaded_topics(
    collection: Collection, user: User, topics_upload: File[bytes], qrels_upload: File[bytes] | None
) -> list[str]:
    """Run `import_topics` on uploaded files, and return its notes."""
    with TemporaryDirectory() as directory:
        topics_file = _save_input_file(topics_upload, Path(directory, "topics"))
        qrels_file = _save_input_file(qrels_upload, Path(directory, "judgements")) if qrels_upload else None
        _, notes = import_topics(collection.name, user, topics_file, qrels_file)
    return notes


def _save_input_file(uploaded_file: File[bytes], path: Path) -> InputFile:
    save_uploaded_file(uploaded_file, path)
    return InputFile(path, uploaded_file.name or path.name)


def import_topics(
    collection_name: str, actor: Actor, topics_file: InputFile, qrels_file: InputFile | None
) -> tuple[list[Topic], list[str]]:
    """Replace the collection's topics. Return them, with notes on what was inferred, missing or affected."""
    topics = read_topics(topics_file)
    notes = load_qrels(qrels_file, topics) if qrels_file else []
    version = get_current_version(collection_name)
    if version.size and (unknown_ids := find_unknown_document_ids(version, topics)):
        notes.append(
            f'"{collection_name}" lacks {len(unknown_ids):,} of the judged documents, '
            f'such as "{min(unknown_ids)}".'
        )
    affected_studies = _find_studies_with_changed_qrels(version, topics)
    store_topics(version, topics)
    for study in affected_studies:
        record_audit_entry(study, actor, f"changed the known judgements in the collection {collection_name}")
        notes.append(f'This changes the qrels (known judgements) in the data of the study "{study.slug}".')
    record_audit_entry(version.collection, actor, f"imported the topics of {topics_file.name}")
    return topics, notes


def _find_studies_with_changed_qrels(version: CollectionVersion, topics: list[Topic]) -> list[Study]:
    """Return the studies in which real participants have searched for a topic whose qrels `topics` changes.

    Raise `InputError` if `topics` omits a searched topic or changes its query.
    """
    old_topics = {topic.id: topic for topic in load_stored_topics(version)}
    new_topics = {topic.id: topic for topic in topics}
    top_results = Result.objects.filter(
        rank=1,
        document__version__collection=version.collection,
        search__session__participant__kind=ParticipantKind.REAL,
    )
    searched_topics = top_results.values_list("search__session__participant__study", "search__judged_as")
    study_ids = set()
    for study_id, topic_id in searched_topics.distinct():
        old_topic = old_topics.get(topic_id)
        if old_topic is None:
            continue
        new_topic = new_topics.get(topic_id)
        if new_topic is None or normalise_query_text(new_topic.query) != normalise_query_text(
            old_topic.query
        ):
            raise InputError(
                f'Participants have searched for the topic "{topic_id}", so the file must keep it, with the '
                f'query "{old_topic.query}". Give other topics new ids.'
            )
        if new_topic.grades != old_topic.grades:
            study_ids.add(study_id)
    return list(Study.objects.filter(pk__in=study_ids).order_by("slug"))
