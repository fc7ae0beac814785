from argparse import ArgumentParser
from typing import Any

from analysis.reports.facets_report import facet_experiments
from analysis.reports.rendering.base_report import BaseReport
from study.collections.corpus import open_corpus
from study.db.schema import prepare_database
from study.management.progress import show_progress
from study.management.reporting import ReportCommand


class Command(ReportCommand):
    help = "Test whether C3M's clusters follow the judged subtopics of a collection, as Kural (1999) did."
    printed_table_keys = ["relevant", "retrieved", "overlap"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", help="collection name, or a directory in AMBIENT's layout")
        super().add_arguments(parser)

    def build_report(self, options: dict[str, Any]) -> BaseReport:
        prepare_database()
        with open_corpus(options["source"]) as corpus, show_progress("Clustering") as progress:
            return facet_experiments(corpus, seed=options["seed"], progress=progress)
