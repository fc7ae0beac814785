"""The Jinja templates that render a report as self-contained HTML."""

import base64
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined

from analysis.reports.rendering.blocks import ReportFigure
from analysis.reports.rendering.drawing import render_figure


def _read_template(template_name: str) -> str:
    # `templates` is a namespace package, so it need not correspond to a single directory.
    return (files("templates") / "report" / template_name).read_text(encoding="utf-8")


def _encode_data_url(figure: ReportFigure) -> str:
    encoded_svg = base64.b64encode(render_figure(figure, "svg")).decode()
    return f"data:image/svg+xml;base64,{encoded_svg}"


_JINJA_ENVIRONMENT = Environment(
    loader=FunctionLoader(_read_template), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_JINJA_ENVIRONMENT.tests["figure"] = lambda block: isinstance(block, ReportFigure)
_JINJA_ENVIRONMENT.filters["data_url"] = _encode_data_url


def render_template(template_name: str, **context: object) -> str:
    return _JINJA_ENVIRONMENT.get_template(template_name).render(context)
