"""A collection's topics, with their qrels."""

from django.db import transaction

from search.topics import Topic
from study.models import Collection, CollectionVersion, StoredTopic

_SUFFICIENT_RELEVANT_COUNT = 30  # Topics with this many relevant documents keep their original order.


def store_topics(version: CollectionVersion, topics: list[Topic]) -> None:
    """Replace the collection's topics. They stay when its documents are imported again."""
    collection = version.collection
    with transaction.atomic():
        collection.topics.all().delete()
        StoredTopic.objects.bulk_create(
            StoredTopic(
                collection=collection,
                identifier=topic.id,
                **{name: value for name, value in vars(topic).items() if name != "id"},
            )
            for topic in topics
        )


def load_stored_topics(version: CollectionVersion) -> list[Topic]:
    fields = ("identifier", "query", "description", "narrative", "grades", "aspects")
    return [Topic(*row) for row in version.collection.topics.order_by("pk").values_list(*fields)]


def find_unknown_document_ids(version: CollectionVersion, topics: list[Topic]) -> set[str]:
    """Return the document ids that are in the qrels of `topics` but not in `version`."""
    judged_ids = {document_id for topic in topics for document_id in topic.grades}
    if judged_ids:
        judged_ids.difference_update(version.documents.values_list("identifier", flat=True).iterator())
    return judged_ids


def list_candidate_topics(collection_name: str) -> list[Topic]:
    """Return the topics by descending number of relevant documents, or none if there is no collection."""
    collection = Collection.objects.filter(name=collection_name).first()
    if collection is None or collection.current is None:
        return []
    return sorted(load_stored_topics(collection.current), key=_get_capped_relevant_count, reverse=True)


def _get_capped_relevant_count(topic: Topic) -> int:
    return min(_SUFFICIENT_RELEVANT_COUNT, sum(grade > 0 for grade in topic.grades.values()))
