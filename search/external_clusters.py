"""Clusterings from external systems, read from JSON Lines and joined to their result lists by id."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from search.documents import Document, ExternalClusters
from search.files.input_file import InputFile
from search.files.json_lines import iter_json_objects
from search.formats.field_mapping import FieldAliases
from search.result_lists import ResultList, read_result_lists


def is_clustering_file(file: InputFile) -> bool:
    if file.is_binary() or not re.match(r'\s*\{.*"(?:clusters|documents)"\s*:\s*\[', file.head):
        return False
    _, first_record = next(iter_json_objects(file))
    return "clusters" in first_record and {"title", "abstract", "text"}.isdisjoint(first_record)


@dataclass(frozen=True)
class ExternalClustering:
    """One line of a clustering file."""

    file: InputFile
    location: str
    fields: dict[str, Any]

    @property
    def result_count(self) -> int | None:
        """The length of the clustered list, or None if the line has no "documents" or "unclustered"."""
        documents = self.fields.get("documents")
        if isinstance(documents, list):
            return len(documents)
        unclustered_ids = self.fields.get("unclustered")
        if not isinstance(unclustered_ids, list):
            return None
        document_ids = set(map(str, unclustered_ids))
        for cluster in self._get_cluster_records():
            document_ids.update(map(str, cluster["documents"]))
        return len(document_ids)

    def resolve_clusters(self, list_id: str, documents: Sequence[Document]) -> ExternalClusters:
        """Return the clusters with each member's id replaced by its index in `documents`."""
        index_by_id = {document.id: index for index, document in enumerate(documents)}
        clusters = []
        for cluster_number, cluster in enumerate(self._get_cluster_records(), 1):
            member_ids = list(dict.fromkeys(map(str, cluster["documents"])))
            unknown_ids = [member_id for member_id in member_ids if member_id not in index_by_id]
            if unknown_ids:
                raise self.file.create_error(
                    f'cluster {cluster_number} has "{unknown_ids[0]}", which is not in the list "{list_id}".',
                    self.location,
                )
            label = " ".join(str(cluster.get("label") or "").replace("\0", " ").split())
            clusters.append((label, [index_by_id[member_id] for member_id in member_ids]))
        return clusters

    def _get_cluster_records(self) -> list[dict[str, Any]]:
        clusters = self.fields.get("clusters")
        if not isinstance(clusters, list) or not all(map(_is_cluster_record, clusters)):
            raise self.file.create_error(
                'a clustering needs "clusters": [{"label": ..., "documents": [...]}, ...].', self.location
            )
        return clusters


def read_external_clusterings(files: Iterable[InputFile]) -> dict[str, ExternalClustering]:
    """Return the clusterings by result list id, which defaults to the record's number in its file."""
    clusterings = {}
    for file in files:
        for record_number, (location, fields) in enumerate(iter_json_objects(file), 1):
            list_id = str(fields.get("id", record_number))
            if list_id in clusterings:
                raise file.create_error(f'duplicate clustering for the result list "{list_id}".', location)
            clusterings[list_id] = ExternalClustering(file, location, fields)
    return clusterings


def read_result_lists_with_clusters(
    files: Iterable[InputFile], columns: FieldAliases | None = None
) -> Iterator[tuple[InputFile, str, ResultList]]:
    """Yield (file, location, result list), with the clusters that any of `files` has for the list's id."""
    files = list(files)
    clusterings = read_external_clusterings(filter(is_clustering_file, files))
    unmatched_clusterings = dict(clusterings)
    for file in filter(_contains_result_lists, files):
        for location, result_list in read_result_lists(file, columns):
            list_id = result_list.id
            if list_id in clusterings:
                if list_id not in unmatched_clusterings:
                    raise file.create_error(
                        f'duplicate result list id "{list_id}". A list with a clustering needs a unique id.',
                        location,
                    )
                clustering = unmatched_clusterings.pop(list_id)
                clusters = clustering.resolve_clusters(list_id, result_list.documents)
                result_list = result_list._replace(clusters=clusters)
            yield file, location, result_list
    if unmatched_clusterings:
        list_id, clustering = next(iter(unmatched_clusterings.items()))
        raise clustering.file.create_error(
            f'there is no result list with the id "{list_id}". Pass the file of result lists too.',
            clustering.location,
        )


def _is_cluster_record(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("documents"), list)


def _contains_result_lists(file: InputFile) -> bool:
    if not is_clustering_file(file):
        return True
    _, first_record = next(iter_json_objects(file))
    return "documents" in first_record
