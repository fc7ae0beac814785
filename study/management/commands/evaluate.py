from argparse import ArgumentParser
from typing import Any

from analysis.evaluation.experiment import (
    DEFAULT_ALGORITHM_SPECS,
    DEFAULT_RESULT_COUNT,
    ZAMIR_ALGORITHM_SPECS,
)
from analysis.measure_names import RANDOM_CLUSTERING_COUNT
from analysis.reports.evaluation_report import evaluate
from analysis.reports.rendering.base_report import BaseReport
from study.collections.corpus import open_corpus
from study.db.schema import prepare_database
from study.management.base import make_integer_parser
from study.management.progress import show_progress
from study.management.reporting import ReportCommand


class Command(ReportCommand):
    help = "Evaluate clustering algorithms on a collection with qrels, or a directory in AMBIENT's layout."
    printed_table_keys = ["subtopics", "reading", "snippets"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", help="collection name, or a directory")
        parser.add_argument(
            "--algorithm",
            action="append",
            default=[],
            metavar="NAME[:KEY=VALUE,...]",
            help=f"repeatable; the first is the baseline (default: {', '.join(DEFAULT_ALGORITHM_SPECS)})",
        )
        parser.add_argument(
            "--thesis", action="store_true", help="add every variant that Zamir (1999) compared"
        )
        parser.add_argument(
            "--clusters", metavar="FILE", help="evaluate these clusterings, identified by topic id"
        )
        parser.add_argument(
            "--top",
            type=make_integer_parser(2, 10_000),
            metavar="N",
            help=f"results per topic (default: {DEFAULT_RESULT_COUNT}, or as many as --clusters had)",
        )
        parser.add_argument(
            "--random-runs",
            type=make_integer_parser(0, 1_000),
            default=RANDOM_CLUSTERING_COUNT,
            metavar="N",
            help=f"number of random clusterings for the chance level (default: {RANDOM_CLUSTERING_COUNT})",
        )
        super().add_arguments(parser)

    def build_report(self, options: dict[str, Any]) -> BaseReport:
        prepare_database()
        algorithm_specs = list(options["algorithm"])
        if options["thesis"]:
            algorithm_specs.extend(ZAMIR_ALGORITHM_SPECS)
        if not algorithm_specs and not options["clusters"]:
            algorithm_specs.extend(DEFAULT_ALGORITHM_SPECS)
        parameters = {name: options[name] for name in ("top", "clusters", "random_runs", "seed")}
        with open_corpus(options["source"]) as corpus, show_progress("Evaluating") as progress:
            return evaluate(corpus, algorithm_specs, progress=progress, **parameters)
