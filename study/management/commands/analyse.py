from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from analysis import Report, analyse
from analysis.measure_names import KURAL_MEASURES
from analysis.plan import MAX_LEVEL
from analysis.reports.rendering.base_report import BaseReport
from clusterstudy.common.constants import PARTICIPANT_KINDS
from clusterstudy.common.errors import InputError
from study.export.replication import write_replication_package
from study.management.base import make_integer_parser
from study.management.reporting import ReportCommand


class Command(ReportCommand):
    help = "Analyse a study from its exported tables, and write a report."
    printed_table_keys = [key for measure in KURAL_MEASURES for key in (measure, f"{measure}_by_search")]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("directory", type=Path, help="an export, or tables in the same format")
        parser.add_argument(
            "--codes", type=Path, metavar="FILE", help="qualitative codes for the free-text answers"
        )
        parser.add_argument(
            "--k",
            type=make_integer_parser(1, MAX_LEVEL),
            action="append",
            help=f"number of top or bottom cluster ranks, up to {MAX_LEVEL}; repeatable (default: 1 and 2)",
        )
        parser.add_argument(
            "--max-relevant",
            type=make_integer_parser(0, 100),
            metavar="PERCENT",
            help="exclude searches with a higher percentage of relevant results (default: the plan's)",
        )
        parser.add_argument(
            "--study-version",
            action="append",
            default=[],
            metavar="N",
            help="analyse only this version; repeatable",
        )
        parser.add_argument(
            "--condition",
            action="append",
            default=[],
            metavar="ID",
            help="analyse only this condition; repeatable",
        )
        parser.add_argument(
            "--kind",
            choices=PARTICIPANT_KINDS,
            help="participant kind (default: the first of these that the export contains)",
        )
        parser.add_argument(
            "--thesis-tests",
            action="store_true",
            help="give the sign and Wilcoxon tests over searches even if those are not independent",
        )
        parser.add_argument(
            "--package",
            type=Path,
            metavar="FILE",
            help="write a replication package, with the tables and an R script, to a new .zip file",
        )
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        package_path: Path | None = options["package"]
        if package_path and package_path.suffix.lower() != ".zip":
            raise InputError(f"--package must be a new file that ends in .zip, got {package_path}.")
        if package_path and package_path.exists():
            raise InputError(f"--package must be a new file, but {package_path} already exists.")
        super().handle(*args, **options)

    def write_extra_files(self, report: BaseReport, options: dict[str, Any]) -> list[Path]:
        if not options["package"]:
            return []
        assert isinstance(report, Report)
        write_replication_package(report, options["directory"], options["package"], options["codes"])
        return [options["package"]]

    def build_report(self, options: dict[str, Any]) -> Report:
        return analyse(
            options["directory"],
            levels=options["k"] or (1, 2),
            codes=options["codes"],
            kind=options["kind"],
            versions=options["study_version"],
            conditions=options["condition"],
            max_relevant_percent=options["max_relevant"],
            thesis_tests=options["thesis_tests"],
            seed=options["seed"],
        )
