"""Rendering a figure as SVG, PDF or PNG. The same figure always gives the same bytes."""

import io
import warnings
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from analysis.reports.rendering.blocks import ReportFigure

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.transforms import Bbox

TEXT_COLOUR = "#1d2830"
PRIMARY_COLOUR = "#14566b"
MUTED_COLOUR = "#7d8890"
SECONDARY_COLOUR = "#b4530a"

# None omits the timestamp, which would differ between runs.
METADATA_BY_FORMAT: dict[str, dict[str, str | None]] = {
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
    "png": {},
}

_WATERMARK_HEIGHT_INCHES = 0.17
_MATPLOTLIB_STYLE: Any = {
    "svg.hashsalt": "clusterstudy",
    "pdf.fonttype": 42,  # TrueType. Publishers reject the default, Type 3.
    "text.parse_math": False,  # Labels may contain dollar signs.
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED_COLOUR,
    "legend.frameon": False,
    "text.color": TEXT_COLOUR,
    "savefig.dpi": 200,
}


@lru_cache(maxsize=32)  # Both `to_html` and `write_files` render each SVG.
def render_figure(figure: ReportFigure, file_format: str) -> bytes:
    # Imported lazily: importing Matplotlib takes longer than analysing a small study.
    from matplotlib import style
    from matplotlib.figure import Figure

    stream = io.BytesIO()
    with style.context(["default", _MATPLOTLIB_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        matplotlib_figure = Figure(layout="constrained")
        figure.draw(matplotlib_figure)
        extent = _add_watermark(matplotlib_figure, figure.watermark) if figure.watermark else None
        matplotlib_figure.savefig(
            stream, format=file_format, metadata=METADATA_BY_FORMAT[file_format], bbox_inches=extent
        )
    return stream.getvalue()


def _add_watermark(figure: Figure, watermark: str) -> Bbox:
    """Write `watermark` in a strip above the figure, and return the extent to save, in inches.

    A title would not do, because the layout engine lets it overlap a legend.
    """
    from matplotlib.transforms import Bbox

    if layout_engine := figure.get_layout_engine():
        layout_engine.execute(figure)
    figure.set_layout_engine(None)
    for legend in figure.legends:
        # By default a legend is anchored to the saved extent, and would move up into the strip.
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    text = f"{watermark.capitalize()} data"
    figure.text(0.99, 1, text, ha="right", va="bottom", color=SECONDARY_COLOUR, size=8)
    width, height = figure.get_size_inches()
    return Bbox.from_bounds(0, 0, width, height + _WATERMARK_HEIGHT_INCHES)
