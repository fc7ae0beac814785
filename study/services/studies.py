"""The study lifecycle: creation, draft editing and validation, publication, and status changes."""

from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.errors import InputError
from study.collections.topics import list_candidate_topics
from study.definition.document import StudyDocument, validate_slug
from study.definition.presets import render_preset
from study.definition.yaml_loader import YamlSource, to_yaml
from study.models import (
    BrowseTask,
    Collection,
    CollectionVersion,
    Invitation,
    Role,
    Study,
    StudyVersion,
)
from study.services.embeddings import check_model_permission, find_missing_embeddings, list_required_models
from study.services.errors import ConflictError
from study.services.permissions import Actor, has_role, record_audit_entry, set_role
from study.steps.base import Step
from study.steps.query import QueryStep
from study.versions.snapshots import freeze_version, load_study_document, resolve_collections
from study.versions.validation import ResolvedStudyDocument, validate_study_document

MAX_INVITATIONS = 10_000
REVISION_CONFLICT_MESSAGE = "The draft has been edited since you loaded it, so your change was not saved."


def get_draft_source(study: Study) -> YamlSource:
    return YamlSource(study.draft, f"{study.slug}.yaml")


def find_study(slug: str) -> Study:
    if study := Study.objects.filter(slug=slug).first():
        return study
    message = f'There is no study "{slug}".'
    if slugs := Study.objects.order_by("slug").values_list("slug", flat=True):
        message += f" Choose one of {', '.join(slugs)}."
    raise InputError(message)


def create_study(actor: Actor, slug: str, draft: str) -> Study:
    validate_slug(slug, "study")
    try:
        with transaction.atomic():
            study = Study.objects.create(slug=slug, draft=draft)
            record_audit_entry(study, actor, "made the study")
            if actor:
                set_role(study, actor, actor.username, Role.OWNER)
    except IntegrityError:
        raise InputError(f'The study name "{slug}" is taken. Choose another.') from None
    return study


def create_study_from_original(actor: Actor, slug: str, original: str | Study, collection_name: str) -> Study:
    """Create a study from a preset's name, or from another study's draft without its `delete_on`."""
    if isinstance(original, str):
        draft = render_preset(original, slug, collection_name, topics=list_candidate_topics(collection_name))
    else:
        data = {key: value for key, value in get_draft_source(original).data.items() if key != "delete_on"}
        draft = to_yaml(data | {"slug": slug, "collection": collection_name})
    return create_study(actor, slug, draft)


def normalise_yaml(text: str) -> str:
    """Format `text` as the form editor does, so that a diff ignores layout. Invalid YAML is unchanged."""
    try:
        return to_yaml(YamlSource(text, "").data)
    except InputError:
        return text


def save_draft(study: Study, actor: Actor, text: str, revision: int) -> None:
    """Save `text`, valid or not, with optimistic locking: raise `ConflictError` if `revision` is stale."""
    text = text.replace("\r\n", "\n").replace("\0", "")
    if text == study.draft:
        return
    with transaction.atomic():
        unchanged_study = Study.objects.filter(pk=study.pk, revision=revision)
        updated_count = unchanged_study.update(draft=text, revision=F("revision") + 1)
        if updated_count == 0:
            raise ConflictError(REVISION_CONFLICT_MESSAGE)
        study.draft = text
        study.revision = revision + 1
        record_audit_entry(study, actor, f"edited the draft, to revision {study.revision}")


def validate_draft(
    study: Study, actor: Actor, source: YamlSource | None = None
) -> tuple[ResolvedStudyDocument, list[CollectionVersion]]:
    """Validate the draft, or `source` if given, and return the resolved document and its collections.

    Permissions on collections, `follows` and `delete_on` are checked only where the draft differs from the
    published version, so that any editor can publish a study that an owner has set up.
    """
    source = source or get_draft_source(study)
    draft = validate_study_document(source)
    published = load_study_document(study.current) if study.current else None

    _check_collection_permissions(actor, draft, published, source)
    if draft.base.slug != study.slug:
        raise source.build_error(
            ("slug",),
            f'the slug must stay "{study.slug}", got "{draft.base.slug}". To rename a study, copy it.',
        )
    if draft.base.follows != (published.base.follows if published else None):
        _check_follow_up_permission(actor, draft.base, source)
    _check_follow_up_ids(draft.base, source)
    if draft.base.delete_on != (published.base.delete_on if published else None):
        _check_delete_on_change(study, actor, draft.base, source)

    draft, collections = resolve_collections(source, draft)
    if published:
        _check_browsed_topics(study, published, draft, source)
    for _, model in list_required_models(draft, collections):
        check_model_permission(actor, model)
    return draft, collections


def _check_collection_permissions(
    actor: Actor, draft: ResolvedStudyDocument, published: ResolvedStudyDocument | None, source: YamlSource
) -> None:
    new_names = {document.collection for document in draft.conditions.values()}
    if published:
        new_names -= {document.collection for document in published.conditions.values()}
    for name in new_names:
        if not has_role(Collection, actor, Role.VIEWER, name=name):
            raise source.build_error(
                ("collection",), f'you have no collection "{name}". Upload it, or ask its owner for a role.'
            )


def _check_follow_up_permission(actor: Actor, document: StudyDocument[Step], source: YamlSource) -> None:
    parent_slug = document.follows
    if not parent_slug:
        return
    is_allowed = (
        parent_slug != document.slug
        and Study.objects.filter(slug=parent_slug).exists()
        and has_role(Study, actor, Role.EDITOR, slug=parent_slug)
    )
    if not is_allowed:
        raise source.build_error(("follows",), f'you are not an editor of another study "{parent_slug}".')


def _check_follow_up_ids(document: StudyDocument[Step], source: YamlSource) -> None:
    """Check that a follow-up study that recruits through Prolific follows a study that has Prolific ids."""
    if not document.follows or document.recruitment.through != "prolific":
        return
    versions = StudyVersion.objects.filter(study__slug=document.follows).exclude(number=None)
    recruiters = {load_study_document(version).base.recruitment.through for version in versions}
    if recruiters and "prolific" not in recruiters:
        raise source.build_error(
            ("follows",),
            f'"{document.follows}" does not recruit through Prolific, so no Prolific id would be admitted. '
            'Set recruitment.through to "open".',
        )


def _check_delete_on_change(
    study: Study, actor: Actor, document: StudyDocument[Step], source: YamlSource
) -> None:
    today = timezone.now().date()
    if document.delete_on and document.delete_on <= today:
        raise source.build_error(
            ("delete_on",), f"delete_on must be after today ({today}), got {document.delete_on}."
        )
    if not has_role(Study, actor, Role.OWNER, pk=study.pk):
        raise source.build_error(("delete_on",), "only an owner may change delete_on, the date of erasure.")


def _check_browsed_topics(
    study: Study, published: ResolvedStudyDocument, draft: ResolvedStudyDocument, source: YamlSource
) -> None:
    """Reject a change to the statement of a browsed topic, because relevance votes are pooled by topic id."""
    new_statements = _collect_topic_statements(draft) - _collect_topic_statements(published)
    changed_topic_ids = {topic_id for topic_id, _ in new_statements}
    if not changed_topic_ids:
        return
    affected_tasks = BrowseTask.objects.filter(
        session__participant__study=study,
        session__participant__kind=ParticipantKind.REAL,
        search__topic__in=changed_topic_ids,
    )
    if task := affected_tasks.select_related("search").first():
        raise source.build_error(
            ("topics",),
            f'participants have browsed for the topic "{task.search.topic}" with a different description or '
            "query. Give it a new id, because relevance votes are pooled by topic id.",
        )


def _collect_topic_statements(resolved_document: ResolvedStudyDocument) -> set[tuple[str, str]]:
    return {
        (topic.id, topic.description or topic.query)
        for document in resolved_document.conditions.values()
        for topic in document.topics
    }


def list_validation_errors(study: Study, actor: Actor) -> list[str]:
    try:
        validate_draft(study, actor)
    except InputError as error:
        return str(error).splitlines()
    return []


def find_undersized_collections(
    resolved_document: ResolvedStudyDocument, collections: list[CollectionVersion]
) -> list[CollectionVersion]:
    """Return the collections that have fewer documents than the `results` of a query step."""
    max_result_counts: dict[str, int] = {}
    for document in resolved_document.conditions.values():
        for step in document.iter_steps():
            if isinstance(step, QueryStep) and not step.skip:
                previous_max = max_result_counts.get(document.collection, 0)
                max_result_counts[document.collection] = max(previous_max, step.results)
    return [
        version
        for version in collections
        # A remote engine has no size.
        if version.size and version.size < max_result_counts.get(version.collection.name, 0)
    ]


def publish_draft(study: Study, actor: Actor, revision: int) -> StudyVersion:
    """Freeze `revision` of the draft as the current version. An unchanged definition reuses that version."""
    with transaction.atomic():
        study.refresh_from_db(from_queryset=Study.objects.select_for_update(no_key=True))
        if study.revision != revision:
            raise ConflictError(
                f"The draft has been edited since you loaded it, and is now at revision {study.revision}. "
                "Review it, then publish."
            )
        draft, collections = validate_draft(study, actor)
        if missing_embeddings := find_missing_embeddings(draft, collections):
            collection_name = missing_embeddings[0].collection.collection.name
            raise InputError(f'The embeddings of "{collection_name}" are not ready. Compute them first.')
        version = freeze_version(study, get_draft_source(study), draft, collections, publish=True)
        if version != study.current:
            record_audit_entry(study, actor, f"published version {version.number}")
        study.current = version
        study.follows = Study.objects.filter(slug=draft.base.follows).first()
        study.save(update_fields=["current", "follows"])
    return version


def create_preview_version(study: Study, actor: Actor) -> StudyVersion:
    draft, collections = validate_draft(study, actor)
    with transaction.atomic():
        return freeze_version(study, get_draft_source(study), draft, collections, publish=False)


def set_status(study: Study, actor: Actor, status: str) -> None:
    if status not in (Study.Status.OPEN, Study.Status.PAUSED, Study.Status.CLOSED):
        raise InputError(f'status must be open, paused or closed, got "{status}".')
    if study.current is None:
        raise InputError(f'Publish the study "{study.slug}" first.')
    if status != study.status:
        with transaction.atomic():
            study.status = status
            study.save(update_fields=["status"])
            record_audit_entry(study, actor, f"set the study to {status}")


def load_study(source: YamlSource, status: str | None = None, *, force: bool = False) -> StudyVersion:
    """Create or update a study from `source` and publish it. `force` overwrites unpublished console edits."""
    slug = validate_study_document(source).base.slug
    with transaction.atomic():
        study = Study.objects.select_for_update(no_key=True).filter(slug=slug).first()
        if study is None:
            study = create_study(None, slug, source.text)
        validate_draft(study, None, source)
        if study.has_unpublished_changes and study.draft != source.text and not force:
            raise ConflictError(
                f'"{slug}" has unpublished edits in the console. Add --force to replace them.'
            )
        save_draft(study, None, source.text, study.revision)
        version = publish_draft(study, None, study.revision)
        if status:
            set_status(study, None, status)
    version.study = study
    return version


def create_invitations(study: Study, actor: Actor, count: int) -> list[Invitation]:
    if not 1 <= count <= MAX_INVITATIONS:
        raise InputError(f"The number of invitations must be from 1 to {MAX_INVITATIONS:,}, got {count:,}.")
    with transaction.atomic():
        record_audit_entry(study, actor, f"made {count} invitations")
        return Invitation.objects.bulk_create(Invitation(study=study) for _ in range(count))
