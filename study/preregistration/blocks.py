"""The format-independent content of a preregistration, and its rendering as HTML and Markdown."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from jinja2 import StrictUndefined, Template

# An underscore within a word is not emphasis. It stays unescaped, so that the text can be pasted into a form.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>&#~$]|(?<![^\W_])_|_(?![^\W_])")
_MARKDOWN_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?= )")


class Definition(NamedTuple):
    term: str
    text: str
    is_code: bool = False
    """Only for generated text, such as a formula or a hash."""


class Section(NamedTuple):
    """Every string is plain text, which the renderers escape."""

    title: str
    paragraphs: Sequence[str] = ()
    definitions: Sequence[Definition] = ()
    level: int = 2


class Preregistration(NamedTuple):
    title: str
    sections: Sequence[Section]

    def to_html(self) -> str:
        source = (files("templates") / "preregistration" / "page.html").read_text(encoding="utf-8")
        template = Template(source, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        return f"{template.render(document=self)}\n"

    def to_markdown(self) -> str:
        blocks = [f"# {_escape_markdown(self.title)}"]
        for section in self.sections:
            blocks += _iter_markdown_blocks(section)
        return "\n\n".join(blocks) + "\n"


def _iter_markdown_blocks(section: Section) -> Iterator[str]:
    yield f"{'#' * section.level} {_escape_markdown(section.title)}"
    yield from map(_escape_markdown, section.paragraphs)
    if section.definitions:
        yield "\n".join(
            f"- **{_escape_markdown(term)}:** {f'`{text}`' if is_code else _escape_markdown(text)}"
            for term, text, is_code in section.definitions
        )


def _escape_markdown(text: str) -> str:
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))
    return _MARKDOWN_LIST_MARKER.sub(r"\1\\\2", escaped)
