"""Import of precomputed result lists as a collection."""

from collections.abc import Container, Iterable

from clusterstudy.common.errors import InputError
from search.documents import Document
from search.engines.fixed import FixedResultList, normalise_query_text
from search.external_clusters import is_clustering_file, read_result_lists_with_clusters
from search.files.input_file import InputFile
from search.formats.field_mapping import FieldAliases
from search.query import validate_query
from search.reading import ImportReport
from search.reading.import_report import FileReport
from search.result_lists import ResultList
from study.collections.engine_configs import FixedEngineConfig


def read_fixed_lists(
    files: Iterable[InputFile], report: ImportReport, field_aliases: FieldAliases
) -> tuple[list[Document], FixedEngineConfig]:
    """Each list keeps its own copy of a document, since a snippet depends on the query."""
    documents: list[Document] = []
    lists_by_query: dict[str, FixedResultList] = {}
    file_reports = {
        file: FileReport(file.name, "clusters" if is_clustering_file(file) else "result lists")
        for file in files
    }
    report.files += file_reports.values()
    for file, location, result_list in read_result_lists_with_clusters(file_reports, field_aliases):
        try:
            _validate_result_list(result_list, lists_by_query)
        except InputError as error:
            raise file.create_error(str(error), location) from None
        lists_by_query[normalise_query_text(result_list.query)] = FixedResultList(
            result_list.id,
            " ".join(result_list.query.split()),
            len(documents),
            result_list.scores,
            result_list.passages,
            result_list.clusters,
        )
        documents += result_list.documents
        file_reports[file].records += 1
    fixed_lists = list(lists_by_query.values())
    clustered_count = sum(fixed_list.clusters is not None for fixed_list in fixed_lists)
    for file_report in file_reports.values():
        if not file_report.records:  # A clustering file has no lists of its own.
            file_report.records = clustered_count
    if not documents:
        raise InputError("The result lists have no documents, so there is nothing to import.")
    report.documents = len(documents)
    report.with_abstract = sum(bool(document.abstract) for document in documents)
    return documents, FixedEngineConfig(lists=fixed_lists)


def _validate_result_list(result_list: ResultList, previous_queries: Container[str]) -> None:
    validate_query(result_list.query)
    for document in result_list.documents:
        if not (document.title or document.abstract):
            raise InputError(
                f'the result "{document.id}" has neither a title nor any text. Set their fields with --map.'
            )
    if normalise_query_text(result_list.query) in previous_queries:
        raise InputError(f'an earlier list has the query "{result_list.query}" too. Queries must be unique.')
