"""The chart types of the reports. Each function draws on a Matplotlib figure."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from analysis.comparisons.paired_values import PairedValues
from analysis.measure_names import MeasureUnit
from analysis.reports.rendering.drawing import MUTED_COLOUR, PRIMARY_COLOUR, SECONDARY_COLOUR
from analysis.stats.significance import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FIGURE_WIDTH_INCHES = 7.5
_MAX_PANEL_COLUMNS = 4
_MAX_VECTOR_POINTS = 300
"""A scatter plot with more points is rasterised, to limit the file size."""
_COLUMN_WIDTH_INCHES = 3.3
"""One column of a two-column paper."""
_MAX_LABEL_LINE_LENGTH = 14
_MAX_STEP_TITLE_LINE_LENGTH = 50
_AXIS_UNITS: dict[MeasureUnit, str] = {"precision": ", %", "seconds": ", s"}
_DIFFERENCE_AXIS_UNITS: dict[MeasureUnit, str] = {"precision": ", points", "seconds": ", s"}


class MeanWithInterval(NamedTuple):
    mean: float | None
    interval: tuple[float, float] | None = None


def draw_means_and_difference(
    figure: Figure,
    means: Mapping[str, MeanWithInterval],
    estimate: Estimate,
    quantity: str,
    unit: MeasureUnit,
    *,
    has_signed_means: bool,
    has_chance_level: bool,
) -> None:
    """Plot the two means above their difference, each with its confidence interval.

    The difference has its own axis, since the intervals of two means can overlap although they differ.
    """
    scale = 100 if unit == "precision" else 1
    interval = None if estimate.low is None or estimate.high is None else (estimate.low, estimate.high)
    differences = {"Difference": MeanWithInterval(estimate.difference, interval)}
    if has_chance_level:
        differences["By chance"] = MeanWithInterval(estimate.chance_difference)
    figure.set_size_inches(_COLUMN_WIDTH_INCHES, 2.1)
    mean_axes, difference_axes = figure.subplots(2, height_ratios=[2.4, len(differences)])

    if not has_signed_means and unit != "answer":
        # A t interval can exceed the range of its measure. Clipping it does not change its coverage.
        upper_limit = 1 if unit in ("precision", "ndcg") else math.inf
        means = {
            label: MeanWithInterval(mean, bounds and (max(bounds[0], 0), min(bounds[1], upper_limit)))
            for label, (mean, bounds) in means.items()
        }
    _draw_intervals(mean_axes, means, scale, PRIMARY_COLOUR)
    mean_units = _DIFFERENCE_AXIS_UNITS if has_signed_means else _AXIS_UNITS
    mean_axes.set_xlabel(quantity + mean_units.get(unit, ""))

    difference_axes.axvline(0, color=MUTED_COLOUR, lw=0.8)
    label = f"Difference{_DIFFERENCE_AXIS_UNITS.get(unit, '')}"
    if estimate.margin and estimate.equivalence_p is not None:
        margin = scale * estimate.margin
        difference_axes.axvspan(-margin, margin, color=MUTED_COLOUR, alpha=0.15, lw=0)
        label += " (band: margin)"
    _draw_intervals(difference_axes, differences, scale, SECONDARY_COLOUR)
    difference_axes.set_xlabel(label)


def _draw_intervals(axes: Axes, rows: Mapping[str, MeanWithInterval], scale: float, colour: str) -> None:
    for index, (mean, interval) in enumerate(rows.values()):
        if interval:
            axes.plot(scale * np.array(interval), [index, index], "|-", color=colour, lw=1.3, ms=5)
        if mean is not None:
            axes.plot(scale * mean, index, "o", color=colour, ms=4.5)
    labels = [textwrap.fill(label, _MAX_LABEL_LINE_LENGTH, max_lines=2, placeholder="…") for label in rows]
    axes.set_yticks(range(len(rows)), labels, linespacing=0.95)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.use_sticky_edges = False
    axes.margins(x=0.08)
    axes.locator_params(axis="x", nbins=5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def draw_forest_plot(
    figure: Figure, estimates_by_group: Mapping[str, Mapping[str, Estimate]], equivalence_margin: float
) -> None:
    """Plot each difference with its confidence interval and chance level, in percentage points."""
    rows: list[tuple[str, Estimate | None]] = []
    for group_title, estimates in estimates_by_group.items():
        rows.append((group_title, None))
        rows.extend(estimates.items())
    figure.set_size_inches(_FIGURE_WIDTH_INCHES, 1.1 + 0.2 * len(rows))
    axes = figure.subplots()
    margin_points = 100 * equivalence_margin
    axes.axvspan(
        -margin_points, margin_points, color=MUTED_COLOUR, alpha=0.15, lw=0, label="Equivalence margin"
    )
    axes.axvline(0, color=MUTED_COLOUR, lw=0.8)

    row_indices = [index for index, (_, estimate) in enumerate(rows) if estimate]
    values = [
        [estimate.difference, estimate.low, estimate.high, estimate.chance_difference]
        for _, estimate in rows
        if estimate
    ]
    differences, lower_bounds, upper_bounds, chance_levels = 100 * np.array(values, dtype=float).T
    axes.hlines(row_indices, lower_bounds, upper_bounds, color=PRIMARY_COLOUR)
    axes.plot(chance_levels, row_indices, "x", color=SECONDARY_COLOUR, label="By chance")
    axes.plot(
        differences, row_indices, "o", color=PRIMARY_COLOUR, ms=4.5, label="Observed, with its 95% interval"
    )

    labels = [f"{label} (primary)" if estimate and estimate.primary else label for label, estimate in rows]
    axes.set_yticks(range(len(rows)), labels)
    for tick_label, (_, estimate) in zip(axes.get_yticklabels(), rows, strict=True):
        tick_label.set_fontweight("normal" if estimate else "bold")
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="a − b, in percentage points")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3)


def draw_paired_scatter_plots(
    figure: Figure, panels: Mapping[str, PairedValues], scale: float, y_label: str, x_label: str
) -> None:
    """Plot a against b in each panel. Marker area is proportional to the number of coincident points."""
    column_count = min(_MAX_PANEL_COLUMNS, len(panels))
    row_count = math.ceil(len(panels) / column_count)
    figure.set_size_inches(0.5 + 1.75 * column_count, 0.5 + 1.85 * row_count)
    axis_max = 100 if scale == 100 else max(max(pairs.a.max(), pairs.b.max()) for pairs in panels.values())
    limits = (-0.04 * axis_max, 1.04 * axis_max)
    ticks = [0, axis_max // 2, axis_max]
    for panel_number, (title, pairs) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(row_count, column_count, panel_number)
        points, counts = np.unique(np.c_[pairs.b, pairs.a] * scale, axis=0, return_counts=True)
        marker_areas = counts * min(14, 120 / counts.max())
        is_rasterised = len(points) > _MAX_VECTOR_POINTS
        axes.plot([0, axis_max], [0, axis_max], color=MUTED_COLOUR, lw=0.8)
        axes.scatter(
            points[:, 0],
            points[:, 1],
            marker_areas,
            color=PRIMARY_COLOUR,
            alpha=0.55,
            lw=0,
            rasterized=is_rasterised,
        )
        axes.set(title=title, xlim=limits, ylim=limits, xticks=ticks, yticks=ticks, aspect="equal")
    figure.supxlabel(x_label, size=9)
    figure.supylabel(y_label, size=9)


def draw_step_duration_box_plot(figure: Figure, seconds_by_step: Mapping[str, Sequence[float]]) -> None:
    figure.set_size_inches(_FIGURE_WIDTH_INCHES, 0.8 + 0.3 * len(seconds_by_step))
    axes = figure.subplots()
    axes.boxplot(
        list(seconds_by_step.values()),
        tick_labels=[textwrap.fill(title, _MAX_STEP_TITLE_LINE_LENGTH) for title in seconds_by_step],
        orientation="horizontal",
        whis=(5, 95),
        showfliers=False,
        widths=0.55,
        boxprops={"color": PRIMARY_COLOUR},
        medianprops={"color": SECONDARY_COLOUR, "lw": 1.5},
    )
    axes.invert_yaxis()
    axes.set_xlim(left=0)
    axes.set_xlabel("Seconds")


def draw_relevance_by_year(figure: Figure, groups: Mapping[str, Mapping[int, tuple[int, int]]]) -> None:
    """Plot one or two `groups`, each of which maps a year to (relevant count, judged count)."""
    figure.set_size_inches(_FIGURE_WIDTH_INCHES, 3)
    axes = figure.subplots()
    max_judged_count = max(
        count for counts_by_year in groups.values() for _, count in counts_by_year.values()
    )
    colours = (PRIMARY_COLOUR, SECONDARY_COLOUR)
    for (label, counts_by_year), colour, marker in zip(groups.items(), colours, "os", strict=False):
        relevant_counts, judged_counts = np.array(list(counts_by_year.values())).T
        percentages = 100 * relevant_counts / judged_counts
        marker_areas = 4 + 100 * judged_counts / max_judged_count
        axes.scatter(
            list(counts_by_year),
            percentages,
            marker_areas,
            colour,
            marker=marker,
            alpha=0.7,
            lw=0,
            label=label,
        )
    axes.set(ylim=(-4, 104), xlabel="Year of publication", ylabel="Judged relevant, %")
    axes.locator_params(axis="x", integer=True)
    axes.ticklabel_format(useOffset=False)
    figure.legend(loc="outside lower center", ncols=2)


def draw_bar_charts(figure: Figure, panels: Mapping[str, Mapping[str, float]]) -> None:
    """Draw a horizontal bar chart for each non-empty panel, with a shared category axis."""
    panels = {title: values for title, values in panels.items() if values}
    labels = list(dict.fromkeys(label for values in panels.values() for label in values))
    figure.set_size_inches(_FIGURE_WIDTH_INCHES, 0.8 + 0.24 * len(labels))
    [panel_axes] = figure.subplots(1, len(panels), sharey=True, squeeze=False)
    for axes, (title, values) in zip(panel_axes, panels.items(), strict=True):
        bars = axes.barh(
            [labels.index(label) for label in values], list(values.values()), color=PRIMARY_COLOUR
        )
        axes.bar_label(bars, fmt="%.3f", padding=3)
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlabel=title, ylim=(len(labels) - 0.5, -0.5), xlim=(0, 1.2 * max(values.values()) or 1))


def draw_line_chart(
    figure: Figure, curves: Mapping[str, Mapping[float, float]], x_label: str, y_label: str
) -> None:
    figure.set_size_inches(_FIGURE_WIDTH_INCHES, max(3.6, 0.2 * len(curves)))
    axes = figure.subplots()
    for (label, points), marker in zip(curves.items(), cycle("os^vDPX"), strict=False):
        axes.plot(list(points), list(points.values()), marker=marker, ms=3.5, lw=1.1, label=label)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_ylim(bottom=0)
    if all(isinstance(x, int) for points in curves.values() for x in points):
        axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside right upper")
