"""Freezing a study document as an immutable `StudyVersion`, and loading it again."""

import hashlib
import json
from functools import lru_cache

from django.db.models import QuerySet

from clusterstudy.common.errors import InputError
from search.engines.fixed import normalise_query_text
from search.query import validate_query
from study.collections.engine_configs import FixedEngineConfig, load_engine_config
from study.collections.searcher import get_current_version
from study.collections.topics import load_stored_topics
from study.definition.document import StudyDocument, TopicConfig
from study.definition.frozen import FROZEN_CONTEXT
from study.definition.messages import DEFAULT_MESSAGES
from study.definition.yaml_loader import YamlSource
from study.models import CollectionVersion, Study, StudyVersion
from study.steps.base import Step
from study.steps.query import QueryStep
from study.versions.validation import ConcreteStudyDocument, ResolvedStudyDocument

_BASE_KEY = ""  # The key of the base document in `StudyVersion.definition`. The others are condition ids.


def resolve_collections(
    source: YamlSource, resolved: ResolvedStudyDocument
) -> tuple[ResolvedStudyDocument, list[CollectionVersion]]:
    """Validate against the current collection versions, and load the topics that are specified only by id."""
    try:
        collections = {
            study_document.collection: get_current_version(study_document.collection)
            for study_document in resolved.conditions.values()
        }
    except InputError as error:
        raise source.build_error(("collection",), str(error)) from None
    for study_document in resolved.conditions.values():
        _validate_fixed_lists(study_document, collections[study_document.collection], source)
    conditions = {
        condition_id: _resolve_topics(study_document, collections[study_document.collection], source)
        for condition_id, study_document in resolved.conditions.items()
    }
    for study_document in conditions.values():
        _validate_fixed_queries(study_document, collections[study_document.collection], source)
    return ResolvedStudyDocument(resolved.base, conditions), list(collections.values())


def _validate_fixed_lists(
    study_document: StudyDocument[Step], collection: CollectionVersion, source: YamlSource
) -> None:
    engine_config = load_engine_config(collection)
    result_lists = engine_config.lists if isinstance(engine_config, FixedEngineConfig) else []
    shortest_list = min(result_lists, key=lambda result_list: len(result_list.scores), default=None)
    unclustered_queries = [result_list.query for result_list in result_lists if result_list.clusters is None]
    for path, step in study_document.iter_steps_with_paths():
        if not isinstance(step, QueryStep):
            continue
        if step.algorithm == "given" and (unclustered_queries or not result_lists):
            subject = f'"{unclustered_queries[0]}"' if unclustered_queries else "this collection"
            raise source.build_error(
                path, f"no clusters were given for {subject}. Import them with the fixed result lists."
            )
        if shortest_list and len(shortest_list.scores) < step.min_results:
            raise source.build_error(
                path,
                f'the list for "{shortest_list.query}" is shorter than min_results ({step.min_results}). '
                f"Its length is {len(shortest_list.scores)}.",
            )


def _validate_fixed_queries(
    study_document: StudyDocument[Step], collection: CollectionVersion, source: YamlSource
) -> None:
    """Check that every fixed query can run, since a participant cannot edit it."""
    available_queries = set(map(normalise_query_text, load_engine_config(collection).fixed_queries))
    for path, step in study_document.iter_steps_with_paths():
        if step.skip or not (isinstance(step, QueryStep) and step.fixed_query and step.need == "assigned"):
            continue
        topic_ids = step.list_possible_topic_ids(study_document)
        for topic in study_document.topics:
            if topic.id not in topic_ids:
                continue
            try:
                validate_query(topic.query)
                if available_queries and normalise_query_text(topic.query) not in available_queries:
                    raise InputError("The collection has no list for it.")
            except InputError as error:
                raise source.build_error(
                    path, f'the query of the topic "{topic.id}" cannot be fixed. {error}'
                ) from None


def _resolve_topics(
    study_document: StudyDocument[Step], collection: CollectionVersion, source: YamlSource
) -> StudyDocument[Step]:
    """Replace each topic that has only an id with the collection's topic, and validate `judged_as`."""
    unresolved_ids = {topic.id for topic in study_document.topics if not (topic.query or topic.description)}
    required_ids = unresolved_ids | {topic.judged_as for topic in study_document.topics if topic.judged_as}
    if not required_ids:
        return study_document
    stored_topics = {
        topic.id: TopicConfig(id=topic.id, query=topic.query, judged_as=topic.id, description=topic.statement)
        for topic in load_stored_topics(collection)
        if topic.id in required_ids
    }
    if missing_ids := required_ids.difference(stored_topics):
        topic_id = min(missing_ids)
        hint = "Give the topic a description here." if topic_id in unresolved_ids else "Check judged_as."
        raise source.build_error(("topics",), f'the collection has no topic "{topic_id}". {hint}')
    topics = tuple(
        stored_topics[topic.id] if topic.id in unresolved_ids else topic for topic in study_document.topics
    )
    return study_document.model_copy(update={"topics": topics})


def freeze_version(
    study: Study,
    source: YamlSource,
    resolved: ResolvedStudyDocument,
    collections: list[CollectionVersion],
    *,
    publish: bool,
) -> StudyVersion:
    """Return the latest version if its digest is unchanged, or else create one.

    With `publish`, `study` must be locked.
    """
    definition = serialise_definition(resolved)
    digest = compute_digest(definition, collections)
    version = study.current if publish else study.versions.filter(number=None).order_by("pk").last()
    if version is None or version.digest != digest:
        number = filter_published_versions(study).count() + 1 if publish else None
        version = study.versions.create(
            number=number, source=source.text, definition=definition, digest=digest
        )
        version.collections.set(collections)
    elif version.source != source.text:
        version.source = source.text  # Only comments or formatting differ.
        version.save(update_fields=["source"])
    return version


def compute_digest(definition: str, collections: list[CollectionVersion]) -> str:
    collection_keys = sorted(collection.key.hex for collection in collections)
    return hashlib.sha256(f"{collection_keys}{definition}".encode()).hexdigest()


def serialise_definition(resolved: ResolvedStudyDocument) -> str:
    """Return JSON by condition id, with every default value and default message written out."""
    definition = {}
    for key, study_document in {_BASE_KEY: resolved.base, **resolved.conditions}.items():
        wording = DEFAULT_MESSAGES | study_document.wording
        definition[key] = study_document.model_dump(mode="json") | {"wording": wording}
    return json.dumps(definition)


def filter_published_versions(study: Study) -> QuerySet[StudyVersion]:
    return study.versions.exclude(number=None).order_by("number")


def load_study_document(version: StudyVersion) -> ResolvedStudyDocument:
    return load_study_document_by_digest(version.digest)


@lru_cache(maxsize=64)
def load_study_document_by_digest(digest: str) -> ResolvedStudyDocument:
    definition = StudyVersion.objects.filter(digest=digest).values_list("definition", flat=True)[0]
    study_documents: dict[str, StudyDocument[Step]] = {
        key: ConcreteStudyDocument.model_validate(data, context=FROZEN_CONTEXT)
        for key, data in json.loads(definition).items()
    }
    return ResolvedStudyDocument(study_documents.pop(_BASE_KEY), study_documents)
