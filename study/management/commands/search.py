from argparse import ArgumentParser
from typing import Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

from clusterstudy.common.errors import InputError
from clusterstudy.common.formatting import format_count
from search.files.input_file import InputFile
from search.result_lists import ResultList, serialise_result_list
from search.topics import Topic, read_topics
from study.collections.searcher import SearchResults, get_current_version, get_searcher
from study.collections.topics import load_stored_topics
from study.db.schema import prepare_database
from study.management.base import StudyCommand, add_json_option, make_integer_parser


class Command(StudyCommand):
    help = "Search a collection, and print one result list for each query."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="collection name")
        parser.add_argument("query", nargs="?", help="query text, unless --queries or --topics is used")
        parser.add_argument("--queries", metavar="FILE", help="lines of id<TAB>query, or any file of topics")
        parser.add_argument("--topics", action="store_true", help="use the collection's topics as queries")
        parser.add_argument(
            "--top",
            type=make_integer_parser(1, 10_000),
            default=50,
            metavar="N",
            help="number of results (default: 50)",
        )
        parser.add_argument("--snippets", action="store_true", help="add snippets to the JSON")
        add_json_option(parser)

    def handle(self, *args: Any, name: str, query: str | None, queries: str | None, **options: Any) -> None:
        source_count = sum([query is not None, queries is not None, options["topics"]])
        if source_count != 1:
            raise InputError(
                f"Expected exactly one of a query, --queries FILE and --topics, got {source_count}."
            )
        prepare_database()
        version = get_current_version(name)
        if options["topics"]:
            topics = load_stored_topics(version)
            if not topics:
                raise InputError(f'"{name}" has no topics. Load them with import_topics.')
        else:
            topics = read_topics(InputFile(queries)) if queries else [Topic("1", query or "")]
        for topic in topics:
            try:
                search_results = get_searcher(version).search(topic.query, options["top"])
            except InputError as error:
                raise InputError(error if query is not None else f"Query {topic.id}: {error}") from None
            for warning in search_results.engine_warnings:
                self.stderr.write(warning)
            if options["json"]:
                self.print_json(_serialise_results(topic, search_results, with_snippets=options["snippets"]))
            else:
                self._print_table(search_results)

    def _print_table(self, search_results: SearchResults) -> None:
        documents = search_results.results.documents
        self.terminal.print(
            f"{format_count(len(documents), 'result')} for: {search_results.query.text}", style="bold"
        )
        table = Table(
            Column("Rank", justify="right"),
            Column("Id", overflow="fold", max_width=24),
            "Score",
            "Document",
            box=box.SIMPLE_HEAD,
        )
        rows = zip(documents, search_results.scores, search_results.build_snippets(), strict=True)
        for rank, (document, score, segments) in enumerate(rows, 1):
            snippet = [(segment.text, "bold" if segment.matches else "dim") for segment in segments]
            text = Text.assemble(document.heading, "\n" if segments else "", *snippet)
            table.add_row(str(rank), document.id, f"{score:.2f}", text)
        if documents:
            self.terminal.print(table)


def _serialise_results(topic: Topic, search_results: SearchResults, *, with_snippets: bool) -> dict[str, Any]:
    documents = list(search_results.results.documents)
    result_list = ResultList(topic.id, topic.query, documents, search_results.scores, search_results.passages)
    serialised = serialise_result_list(result_list)
    if with_snippets:
        for document, segments in zip(serialised["documents"], search_results.build_snippets(), strict=True):
            document["snippet"] = [segment._asdict() for segment in segments]
    if search_results.engine_warnings:
        serialised["problems"] = search_results.engine_warnings
    return serialised
