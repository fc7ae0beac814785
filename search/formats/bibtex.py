"""BibTeX and BibLaTeX."""

import logging
import re
from collections.abc import Iterator

from bibtexparser.entrypoint import parse_string
from bibtexparser.middlewares.names import split_multiple_persons_names
from bibtexparser.model import Entry, ParsingFailedBlock, String
from pylatexenc.latex2text import LatexNodes2Text, MacroTextSpec, get_default_latex_context_db

from search.files.delimited import normalise_column_name
from search.files.input_file import MAX_WHOLE_FILE_CHARACTERS
from search.formats.base import DocumentReader, RawRecord
from search.formats.field_mapping import DEFAULT_FIELD_ALIASES

# A malformed entry is reported as an InputError that names its file.
logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)

# pylatexenc drops the text of a command that it has no rule for.
_LATEX_CONTEXT = get_default_latex_context_db()
_LATEX_CONTEXT.add_context_category(
    "bibliographies",
    prepend=True,
    macros=[
        *(
            MacroTextSpec(name, discard=False)
            for name in ("texttt", "textsf", "textup", "textmd", "mbox", "hbox", "text")
        ),
        *(MacroTextSpec(name, name) for name in ("LaTeX", "TeX", "BibTeX")),
        *(
            MacroTextSpec(name, text)
            for name, text in {"textless": "<", "textgreater": ">", "textbar": "|"}.items()
        ),
    ],
)
_LATEX_CONVERTER = LatexNodes2Text(_LATEX_CONTEXT)
# Databases leave these symbols unescaped, and LaTeX would parse "5% of cases" as a comment and "$5" as math.
_MATH_OR_SYMBOL_PATTERN = re.compile(r"\\.|\$(?=\S)[^$]*(?<=[^\s\\])\$(?!\d)|([%&#$])", re.DOTALL)
_ENTRY_START_PATTERN = re.compile(r"^\s*@[A-Za-z]+\s*[{(]", re.MULTILINE)
_COMMENT_LINES_PATTERN = re.compile(r"(?:\A|(?<=[,}\n])[ \t]*\n)(?:[ \t]*%.*(?:\n|\Z))+")
_DELIMITER_PATTERN = re.compile(r'[{}"#]|\\.', re.DOTALL)
_LATEX_MARKUP_PATTERN = re.compile(r"[\\{$]|--|``|\w~\w")
# Scopus writes two short lines above the first entry. After a longer text, an entry is only a quotation.
_PREAMBLE_PATTERN = re.compile(r'[^"]{0,150}')
_MISSING_COMMA_MESSAGE = "a comma is missing between two fields of this entry."
_UNREADABLE_ENTRY_MESSAGE = "this entry cannot be parsed. Check for unbalanced braces."


class BibTexReader(DocumentReader):
    format_name = "BibTeX"
    has_non_unique_ids = True
    field_aliases = {
        **DEFAULT_FIELD_ALIASES,
        "id": "citationkey",
        "source": "journal journaltitle booktitle school institution publisher",
    }

    def can_read(self) -> bool:
        text = _strip_comments(self.file.head)
        first_entry = _ENTRY_START_PATTERN.search(text)
        if first_entry is None:
            return False
        return _PREAMBLE_PATTERN.fullmatch(text[: first_entry.start()].strip()) is not None

    def iter_records(self) -> Iterator[RawRecord]:
        entries = list(self._iter_entries())
        fields_by_key = {entry.key: fields for _, entry, fields in entries}
        for location, entry, fields in entries:
            if parent_fields := fields_by_key.get(fields.get("crossref", "?")):
                inherited_fields = {
                    "booktitle": parent_fields.get("booktitle") or parent_fields.get("title", ""),
                    "year": parent_fields.get("year", ""),
                }
                fields = inherited_fields | fields
            yield RawRecord(
                location, {"citation key": entry.key, "type": entry.entry_type, **self._decode_fields(fields)}
            )

    def _iter_entries(self) -> Iterator[tuple[str, Entry, dict[str, str]]]:
        text = _strip_comments("\n".join(self.file.read_text(MAX_WHOLE_FILE_CHARACTERS).splitlines()))
        macros: dict[str, str] = {}
        # Without middleware, an entry that repeats a field is parsed like any other. Scopus writes many.
        for parsed_block in parse_string(text, parse_stack=[]).blocks:
            location = f"line {(parsed_block.start_line or 0) + 1}"
            block = (
                parsed_block.ignore_error_block
                if isinstance(parsed_block, ParsingFailedBlock)
                else parsed_block
            )
            if block is None:
                error = getattr(parsed_block, "error", None)
                is_comma_missing = "Missing comma" in getattr(error, "abort_reason", "")
                message = _MISSING_COMMA_MESSAGE if is_comma_missing else _UNREADABLE_ENTRY_MESSAGE
                raise self.file.create_error(message, location)
            if isinstance(block, String):
                macros[block.key.lower()] = self._parse_field_value(block.value, macros, location)
            elif isinstance(block, Entry):
                # Reversed, so that the first occurrence of a repeated field is kept.
                fields = {
                    field.key.lower(): self._parse_field_value(field.value, macros, location)
                    for field in reversed(block.fields)
                }
                yield location, block, fields

    def _parse_field_value(self, raw_value: str, macros: dict[str, str], location: str) -> str:
        """Expand @string macros, concatenate the operands of "#", and remove enclosing braces or quotes."""
        operands = []
        operand_start = 0
        brace_depth = 0
        is_quoted = False
        for match in _DELIMITER_PATTERN.finditer(raw_value):
            delimiter = match[0]
            if delimiter == "{":
                brace_depth += 1
            elif delimiter == "}":
                brace_depth -= 1
            elif delimiter == '"' and brace_depth == 0:
                is_quoted = not is_quoted
            if brace_depth != 0 or is_quoted:
                continue
            if delimiter == "#":
                operands.append(raw_value[operand_start : match.start()].strip())
                operand_start = match.end()
            elif delimiter in ("}", '"') and raw_value[match.end() :].lstrip()[:1] not in ("", "#"):
                raise self.file.create_error(_MISSING_COMMA_MESSAGE, location)
        operands.append(raw_value[operand_start:].strip())
        return "".join(
            operand[1:-1] if operand.startswith(("{", '"')) else macros.get(operand.lower(), operand)
            for operand in operands
        )

    def _decode_fields(self, fields: dict[str, str]) -> dict[str, object]:
        """Convert LaTeX in authors and prose. Other fields, such as URLs, are only unescaped."""
        prose_keys = self.field_map.get_column_keys("title", "abstract", "source")
        author_keys = self.field_map.get_column_keys("authors")
        decoded_fields: dict[str, object] = {}
        for name, value in fields.items():
            key = normalise_column_name(name)
            if key in author_keys:
                authors = split_multiple_persons_names(value)
                decoded_fields[name] = [
                    _convert_latex_to_text(author) for author in authors if author != "others"
                ]
            elif key in prose_keys:
                decoded_fields[name] = _convert_latex_to_text(value)
            else:
                decoded_fields[name] = re.sub(r"\\(?=[_%&#])|[{}]", "", value)
        return decoded_fields


def _convert_latex_to_text(latex: str) -> str:
    if not _LATEX_MARKUP_PATTERN.search(latex):
        return latex
    # A tilde that follows no word, as in "~3", is literal and not a non-breaking space.
    latex = re.sub(r"(?<![\\\w.])~", r"{\\textasciitilde}", latex)
    latex = re.sub(r"\\href\{[^{}]*\}", "", latex)
    escaped_latex = _MATH_OR_SYMBOL_PATTERN.sub(
        lambda match: f"\\{match[1]}" if match[1] else match[0], latex
    )
    try:
        return str(_LATEX_CONVERTER.latex_to_text(escaped_latex))
    except LookupError, TypeError:  # A command lacks its arguments.
        return re.sub(r"[\\{}]", " ", latex)


def _strip_comments(text: str) -> str:
    """Blank out comment lines, preserving line numbers."""
    return _COMMENT_LINES_PATTERN.sub(lambda match: "\n" * match[0].count("\n"), text)
