from argparse import ArgumentParser
from typing import Any

from rich import box
from rich.table import Table

from clustering import ALGORITHMS, REPRESENTATIONS
from clustering.factory import create_algorithm, parse_key_values
from clustering.representations import DEFAULT_REPRESENTATIONS
from clusterstudy.common.errors import InputError
from search.external_clusters import read_result_lists_with_clusters
from search.files.input_file import InputFile
from search.result_lists import ResultList
from study.collections.clustering import ClusteredResultList, build_results, cluster_result_list
from study.collections.searcher import get_current_version, get_searcher
from study.db.schema import prepare_database
from study.management.base import StudyCommand, add_json_option


class Command(StudyCommand):
    help = 'Cluster result lists, as "search --json" prints them.'

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help='result lists, or "-" for standard input')
        parser.add_argument("--algorithm", choices=ALGORITHMS, help="clustering algorithm (default: c3m)")
        parser.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="set an algorithm or display parameter",
        )
        parser.add_argument(
            "--collection", metavar="NAME", help="collection that provides background term statistics"
        )
        parser.add_argument(
            "--clusters", metavar="FILE", help='externally computed clusters, for the algorithm "given"'
        )
        parser.add_argument(
            "--representation",
            action="append",
            choices=REPRESENTATIONS,
            help="cluster representation; repeatable (default: D and E)",
        )
        add_json_option(parser)

    def handle(
        self, *args: Any, file: str, clusters: str | None, collection: str | None, **options: Any
    ) -> None:
        algorithm_name = options["algorithm"] or ("given" if clusters else "c3m")
        if clusters and algorithm_name != "given":
            raise InputError(
                f"--algorithm {algorithm_name} would ignore --clusters {clusters}. Omit one of them."
            )
        algorithm, display = create_algorithm(algorithm_name, parse_key_values(options["set"]))
        # All input is validated before anything is printed.
        result_lists = _read_result_lists([InputFile(path) for path in (file, clusters) if path])
        for result_list in result_lists:
            algorithm.validate_input_size(build_results(result_list, None))
        algorithm.prepare()
        searcher = None
        if collection:
            prepare_database()
            searcher = get_searcher(get_current_version(collection))
        representations = list(dict.fromkeys(options["representation"] or DEFAULT_REPRESENTATIONS))
        for result_list in result_lists:
            clustering = cluster_result_list(result_list, algorithm, display, searcher, representations)
            if options["json"]:
                self.print_json(clustering)
            else:
                self._print_table(result_list, clustering, representations)

    def _print_table(
        self, result_list: ResultList, clustering: ClusteredResultList, representations: list[str]
    ) -> None:
        counts = (
            f"{len(clustering['clusters'])} clusters, {len(clustering['unclustered'])} unclustered results"
        )
        self.terminal.print(f"{result_list.query or result_list.id}: {counts}", style="bold")
        headings = [
            "",
            "Size",
            "Terms",
            *(f"Rep-{name}" if name.isupper() else name for name in representations),
        ]
        table = Table(*headings, box=box.HORIZONTALS, show_lines=True)
        for cluster_number, cluster in enumerate(clustering["clusters"], 1):
            titles = [
                "• " + "\n• ".join(summary["titles"]) for summary in cluster["representations"].values()
            ]
            table.add_row(
                str(cluster_number), str(len(cluster["documents"])), ", ".join(cluster["terms"]), *titles
            )
        if clustering["clusters"]:
            self.terminal.print(table)


def _read_result_lists(input_files: list[InputFile]) -> list[ResultList]:
    result_lists = [result_list for _, _, result_list in read_result_lists_with_clusters(input_files)]
    if not result_lists:
        raise input_files[0].create_error("the file contains no result list.")
    return result_lists
