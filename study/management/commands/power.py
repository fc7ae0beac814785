from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

from analysis import power_curve
from analysis.comparisons.measures import MEASURES
from analysis.measure_names import TASK_MEASURES, TOP_VS_LIST, TOP_VS_TOP
from analysis.plan import MAX_LEVEL, PRIMARY_MEASURE_CHOICES, Primary
from analysis.reports.rendering.blocks import ReportFigure
from analysis.reports.rendering.drawing import METADATA_BY_FORMAT, render_figure
from analysis.simulation import sample_size_report
from analysis.simulation.layout import DesignKind, PlannedTest
from analysis.simulation.power import PowerBaseline, PowerCurve, compute_answer_power_curve
from analysis.simulation.power_options import (
    MAX_TASKS,
    MAX_TOPICS,
    RANDOM_TERMS,
    PowerOptions,
    parse_power_options,
)
from analysis.simulation.sample_size import SampleSizeAnalysis, analyse_sample_sizes
from clusterstudy.common.errors import InputError
from study.definition.yaml_loader import YamlSource
from study.management.base import StudyCommand, add_json_option, make_integer_parser
from study.management.behaviour import add_behaviour_options, parse_behaviour_options
from study.management.study_argument import load_study_argument
from study.management.terminal import print_table
from study.services.power import plan_power_analysis

_OUTCOME_OPTIONS = ("comparison", "measure", "question")
_DESIGN_OPTIONS = (
    "study",
    "primary",
    "measure",
    "question",
    "gain",
    "design",
    "tasks",
    "topics",
    "sd",
    "variance",
)
"""Without any of these, each participant has one search or answer per session, on their own topic."""


class Command(StudyCommand):
    help = "Estimate how many participants and topics a study needs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--comparison",
            choices=PRIMARY_MEASURE_CHOICES,
            help=f"primary comparison (default: {TOP_VS_LIST})",
        )
        parser.add_argument(
            "--k",
            type=make_integer_parser(1, MAX_LEVEL),
            help="number of top or bottom cluster ranks (default: 1)",
        )
        parser.add_argument(
            "--against",
            choices=get_args(PowerBaseline),
            help=(
                "test a - b against its chance level (default), against zero, or against another condition's"
            ),
        )
        parser.add_argument(
            "--difference",
            type=float,
            help="effect to detect, in percentage points for precision (default: the effect of --skill)",
        )
        parser.add_argument(
            "--effect-size",
            type=float,
            metavar="D",
            help="Cohen's d, instead of --difference; within participants, on the differences",
        )
        parser.add_argument(
            "--target",
            type=make_integer_parser(1, 99),
            default=80,
            metavar="PERCENT",
            help="target power (default: 80)",
        )
        parser.add_argument(
            "--tests",
            type=make_integer_parser(1, 50),
            metavar="N",
            help="number of primary tests (default: those of --study, or 1)",
        )
        parser.add_argument(
            "--pilot", type=Path, metavar="DIRECTORY", help="pilot export that gives the variances"
        )
        parser.add_argument(
            "--figure", type=Path, metavar="FILE", help="write the curve as .svg, .pdf or .png"
        )
        _add_design_options(parser)
        add_behaviour_options(parser)
        add_json_option(parser)

    def handle(self, *args: Any, figure: Path | None, **options: Any) -> None:
        if figure and figure.suffix.lower()[1:] not in METADATA_BY_FORMAT:
            raise InputError(f"--figure must end in .svg, .pdf or .png, got {figure}.")
        if any(options[name] is not None for name in _DESIGN_OPTIONS):
            self._print_analyses(_analyse_design(options), figure, as_json=options["json"])
        else:
            self._print_curve(_compute_curve(options), figure, as_json=options["json"])

    def _print_curve(self, curve: PowerCurve, figure: Path | None, *, as_json: bool) -> None:
        if figure:
            _write_figure(curve.build_figure(), figure)
        if as_json:
            self.print_json(
                {**asdict(curve), "needed": curve.needed, "curve": list(curve.build_table().iter_records())}
            )
        else:
            self.terminal.print(curve.format_summary())
            self.terminal.print("This assumes that participants share no topics. If they do, add --topics N.")
            print_table(self.terminal, curve.build_table())

    def _print_analyses(
        self, analyses: list[SampleSizeAnalysis], figure: Path | None, *, as_json: bool
    ) -> None:
        for number, analysis in enumerate(analyses, 1):
            if figure:
                path = figure.with_stem(f"{figure.stem}-{number}") if len(analyses) > 1 else figure
                _write_figure(sample_size_report.build_figure(analysis), path)
            if as_json:
                self.print_json(sample_size_report.to_json(analysis))
                continue
            self.terminal.print(("\n" if number > 1 else "") + analysis.label, style="bold")
            self.terminal.print(sample_size_report.format_summary(analysis))
            self.terminal.print(sample_size_report.format_assumptions(analysis))
            print_table(self.terminal, sample_size_report.build_table(analysis))


def _add_design_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--study", metavar="STUDY", help="slug or study document whose primary tests are analysed"
    )
    parser.add_argument(
        "--primary",
        type=make_integer_parser(1, 50),
        metavar="N",
        help="with --study, only the Nth primary test",
    )
    parser.add_argument("--measure", choices=TASK_MEASURES, help="task measure, instead of a comparison")
    parser.add_argument("--question", metavar="ID", help="numeric answer or score, instead of a comparison")
    parser.add_argument(
        "--gain", action="store_true", default=None, help="the answer after the task minus that before it"
    )
    parser.add_argument(
        "--design",
        choices=get_args(DesignKind.__value__),
        help="one mean, or a contrast between or within participants",
    )
    parser.add_argument(
        "--tasks",
        type=make_integer_parser(1, MAX_TASKS),
        metavar="N",
        help="tasks in each of a participant's arms (default: 1)",
    )
    parser.add_argument(
        "--topics",
        type=make_integer_parser(0, MAX_TOPICS),
        metavar="N",
        help="number of shared topics, or 0 for participants' own (default: 0)",
    )
    parser.add_argument("--sd", type=float, help="standard deviation of one observation, as --difference")
    parser.add_argument(
        "--variance",
        type=_parse_variance,
        action="append",
        metavar="TERM=PROPORTION",
        help=f"proportion of the variance for one of {', '.join(RANDOM_TERMS)}; repeatable",
    )


def _parse_variance(text: str) -> tuple[str, float]:
    name, _, proportion = text.partition("=")
    try:
        return name, float(proportion)
    except ValueError:
        raise ArgumentTypeError(f"must be TERM=PROPORTION, such as topic=0.3, got {text!r}") from None


def _write_figure(figure: ReportFigure, path: Path) -> None:
    path.write_bytes(render_figure(figure, path.suffix.lower()[1:]))


def _compute_curve(options: dict[str, Any]) -> PowerCurve:
    comparison = options["comparison"] or TOP_VS_LIST
    difference = options["difference"]
    if difference is not None and MEASURES[comparison].unit == "precision":
        difference /= 100
    behaviour = parse_behaviour_options(options)
    target = options["target"] / 100
    tests = options["tests"] or 1
    if options["effect_size"] is not None:
        return compute_answer_power_curve(options["effect_size"], behaviour, tests, target)
    return power_curve(
        comparison,
        difference=difference,
        k=options["k"] or 1,
        behaviour=behaviour,
        tests=tests,
        target=target,
        **{name: options[name] for name in ("against", "pilot", "seed")},
    )


def _analyse_design(options: dict[str, Any]) -> list[SampleSizeAnalysis]:
    values = {name: options[name] for name in PowerOptions.model_fields if options.get(name) is not None}
    values["behaviour"] = parse_behaviour_options(options)
    if options["against"] == "condition":
        _reject_options(options, "--against condition", "study", "design")
        values |= {"against": "zero", "design": "between"}
    power_options = parse_power_options(values)
    if options["study"]:
        _reject_options(options, "--study", *_OUTCOME_OPTIONS, "k", "gain", "design", "tasks")
        subject = load_study_argument(options["study"])
        source = subject if isinstance(subject, YamlSource) else YamlSource(subject.source, options["study"])
        tests, power_options = plan_power_analysis(source, power_options, options["primary"])
    elif options["primary"]:
        raise InputError("--primary needs --study.")
    else:
        tests = [_plan_test(options, power_options.design)]
    return analyse_sample_sizes(tests, power_options, options["pilot"])


def _plan_test(options: dict[str, Any], design: DesignKind | None) -> PlannedTest:
    outcome = {name: options[name] for name in _OUTCOME_OPTIONS if options[name]}
    if len(outcome) > 1:
        raise InputError(f"{' and '.join(f'--{name}' for name in outcome)} cannot be combined.")
    if options["gain"]:
        _reject_options(options, "--gain", "comparison", "measure")
    if options["comparison"] == TOP_VS_TOP and design not in (None, "one"):
        raise InputError(f"--design must be one for comparison {TOP_VS_TOP}, got {design}.")
    if not outcome and (options["gain"] or (options["effect_size"] and not options["pilot"])):
        outcome = {"question": "answer"}
    # Unvalidated, since a contrast in a study document must name its arms.
    return PlannedTest(Primary.model_construct(**outcome, k=options["k"] or 1, gain=bool(options["gain"])))


def _reject_options(options: dict[str, Any], given_option: str, *names: str) -> None:
    for name in names:
        if options[name] is not None:
            raise InputError(f"--{name} cannot be combined with {given_option}.")
