"""The result of a sample size analysis as sentences, a table, a figure and JSON."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

from analysis.inference.design import MIN_RANDOM_TOPICS
from analysis.reports.rendering.blocks import (
    UNDEFINED_TEXT,
    ReportCell,
    ReportColumn,
    ReportFigure,
    ReportRow,
    ReportTable,
)
from analysis.reports.rendering.drawing import MUTED_COLOUR
from analysis.simulation.power import MAX_PARTICIPANTS
from analysis.simulation.power_options import MAX_TOPICS
from analysis.simulation.sample_size import SampleSizeAnalysis
from clusterstudy.common.formatting import format_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DESIGN_PHRASES = {"one": "One mean", "between": "Between participants", "within": "Within participants"}
_TEST_PHRASES = {
    "mixed_model": "a mixed model with Satterthwaite's degrees of freedom",
    "welch": "Welch's test on the participants' means",
    "sign_flip": "the sign-flip test on the participants' means",
}
_UNIT_NOUNS = {"precision": "point", "documents": "document", "seconds": "second"}
_DECREASING_POWER_NOTE = (
    "With few topics, power can fall slightly as the sample grows: a smaller sample more often estimates "
    "a topic variance as 0, which gives the test more degrees of freedom."
)
_MAX_ALTERNATIVE_SIZE_RATIO = 0.5
_FIGURE_POINT_COUNT = 24


def format_summary(analysis: SampleSizeAnalysis) -> str:
    sentences = [_format_sample_size(analysis)]
    if analysis.layout.topic_count:
        sentences += [_format_alternatives(analysis), _format_topic_limit(analysis)]
    if analysis.quota:
        participants = format_count(analysis.quota, "completed participant")
        sentences.append(f"At the study's quota of {participants}, power is {analysis.quota_power:.0%}.")
    return " ".join(filter(None, sentences))


def format_assumptions(analysis: SampleSizeAnalysis) -> str:
    layout = analysis.layout
    topics = format_count(layout.topic_count, "shared topic") if layout.topic_count else "no shared topics"
    proportions = ", ".join(
        f"{name} {proportion:.2f}" for name, proportion in analysis.variances.scale_to(1)._asdict().items()
    )
    text = (
        f"{_DESIGN_PHRASES[layout.kind]}, with {format_count(layout.task_count, 'task')} each and {topics}. "
        f"The test is {_TEST_PHRASES[_get_test_name(analysis)]}. "
        f"About {analysis.analysed_share:.0%} of the participants will be analysed. "
        f"Variance proportions, from {analysis.variance_source}: {proportions}."
    )
    if analysis.unit:
        sd = _format_quantity(analysis, math.sqrt(sum(analysis.variances)))
        text += f" The standard deviation of one observation is {sd}."
    return text


def build_table(analysis: SampleSizeAnalysis) -> ReportTable:
    size_column = ReportColumn("participants", "Participants")
    columns = {
        count: ReportColumn(f"topics_{count}", _format_topics(count)) for count in analysis.topic_counts
    }
    rows: list[ReportRow] = []
    for size in analysis.sample_sizes:
        powers = {column: analysis.compute_power(size, count) for count, column in columns.items()}
        cells: ReportRow = {column: ReportCell(f"{power:.0%}", power) for column, power in powers.items()}
        rows.append({size_column: size, **cells})
    needed_sizes = {column: analysis.find_participant_count(count) for count, column in columns.items()}
    cells = {
        column: ReportCell(f"{size:,}" if size else UNDEFINED_TEXT, size)
        for column, size in needed_sizes.items()
    }
    rows.append({size_column: ReportCell("Needed", None), **cells})
    note = f"The last row is the sample size for {analysis.target:.0%} power, if any reaches it."
    if any(_has_decreasing_power(analysis, count) for count in analysis.topic_counts):
        note += f" {_DECREASING_POWER_NOTE}"
    return ReportTable("power", "Power by participants recruited and topics", rows, note)


def build_figure(analysis: SampleSizeAnalysis) -> ReportFigure:
    return ReportFigure("power", format_summary(analysis), partial(_draw_power_curves, analysis=analysis))


def to_json(analysis: SampleSizeAnalysis) -> dict[str, Any]:
    def list_points(topic_count: int) -> list[dict[str, float]]:
        return [
            {"participants": size, "power": analysis.compute_power(size, topic_count)}
            for size in analysis.sample_sizes
        ]

    layout = analysis.layout
    return {
        "name": analysis.label,
        "design": layout.kind,
        "tasks": layout.task_count,
        "topics": layout.topic_count,
        "test": _get_test_name(analysis),
        "difference": analysis.difference if analysis.unit else None,
        "effect_size": analysis.effect_size,
        "standard_deviation": math.sqrt(sum(analysis.variances)) if analysis.unit else None,
        "variance_proportions": analysis.variances.scale_to(1)._asdict(),
        "analysed_share": analysis.analysed_share,
        "alpha": analysis.alpha,
        "target": analysis.target,
        "needed": analysis.needed,
        "min_topics": analysis.min_topics,
        "max_power": analysis.max_power,
        "quota": analysis.quota,
        "quota_power": analysis.quota_power,
        "curve": list_points(layout.topic_count),
        "by_topics": [
            {"topics": count, "needed": analysis.find_participant_count(count), "curve": list_points(count)}
            for count in analysis.topic_counts
        ],
    }


def _format_sample_size(analysis: SampleSizeAnalysis) -> str:
    goal = f"{analysis.target:.0%} power at alpha = {analysis.alpha:.3g} to find {_format_effect(analysis)}"
    if analysis.needed:
        return f"Recruit {analysis.needed:,} participants in all, for {goal}."
    if not analysis.uses_mixed_model:
        return f"Over {MAX_PARTICIPANTS:,} participants are needed for {goal}."
    # Power is not monotonic in the sample size, so a row of the table can exceed the limit.
    max_power = max(analysis.max_power, *map(analysis.compute_power, analysis.sample_sizes))
    return (
        f"With {format_count(analysis.layout.topic_count, 'topic')}, no sample size gives {goal}: "
        f"power stays below {math.floor(100 * max_power) + 1}%, even in a very large sample."
    )


def _format_alternatives(analysis: SampleSizeAnalysis) -> str:
    """Name the table's topic counts that reach the target with a much smaller sample than the design's."""
    max_size = _MAX_ALTERNATIVE_SIZE_RATIO * (analysis.needed or math.inf)
    alternatives = []
    for count in analysis.topic_counts:
        size = analysis.find_participant_count(count)
        if size and size <= max_size:
            alternatives.append(f"{size:,} with {count} topics")
            # A larger topic count is only an alternative if it reduces the sample further.
            max_size = size - 1
    if not alternatives:
        return ""
    return f"{'Alternatively, recruit only' if analysis.needed else 'Recruit'} {', or '.join(alternatives)}."


def _format_topic_limit(analysis: SampleSizeAnalysis) -> str:
    if analysis.min_topics is None:
        text = f"Even {MAX_TOPICS} topics are too few to generalise over topics."
    else:
        text = (
            f"Generalising over topics takes at least {analysis.min_topics} topics, "
            "which is the limit for a very large sample."
        )
    if analysis.needed and analysis.layout.topic_count < MIN_RANDOM_TOPICS:
        topics = format_count(analysis.layout.topic_count, "topic")
        return f"The finding will hold only for its {topics}, and not for topics in general. {text}"
    return text


def _has_decreasing_power(analysis: SampleSizeAnalysis, topic_count: int) -> bool:
    """Compare whole percentages, as the table displays them."""
    percentages = [round(100 * analysis.compute_power(size, topic_count)) for size in analysis.sample_sizes]
    return percentages != sorted(percentages)


def _get_test_name(analysis: SampleSizeAnalysis) -> str:
    if analysis.uses_mixed_model:
        return "mixed_model"
    return "welch" if analysis.layout.kind == "between" else "sign_flip"


def _format_topics(topic_count: int) -> str:
    return format_count(topic_count, "topic") if topic_count else "Own topics"


def _format_quantity(analysis: SampleSizeAnalysis, value: float) -> str:
    scaled = 100 * value if analysis.unit == "precision" else value
    number = f"{float(f'{scaled:.3g}'):g}"
    noun = _UNIT_NOUNS.get(analysis.unit or "")
    if noun is None:
        return number
    return f"{number} {noun}" if number == "1" else f"{number} {noun}s"


def _format_effect(analysis: SampleSizeAnalysis) -> str:
    effect_size = f"d = {analysis.effect_size:.2f}"
    if analysis.layout.kind == "within":
        effect_size += " on the differences"
    if not analysis.unit:
        return effect_size
    return f"a difference of {_format_quantity(analysis, abs(analysis.difference))} ({effect_size})"


def _draw_power_curves(figure: Figure, analysis: SampleSizeAnalysis) -> None:
    figure.set_size_inches(5.5, 3.4)
    axes = figure.subplots()
    max_size = analysis.sample_sizes[-1]
    sizes = [*range(0, max_size, max(1, max_size // _FIGURE_POINT_COUNT)), max_size]
    for count in analysis.topic_counts:
        powers = [100 * analysis.compute_power(size, count) for size in sizes]
        line_width = 2.2 if count == analysis.layout.topic_count else 1
        axes.plot(sizes, powers, lw=line_width, label=_format_topics(count))
    axes.axhline(100 * analysis.target, color=MUTED_COLOUR, lw=0.8, ls="--")
    axes.set(xlim=(0, max_size), ylim=(0, 101), xlabel="Participants recruited", ylabel="Power, %")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
