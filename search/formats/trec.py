"""TREC's markup. It is SGML with no root element and bare ampersands, which XML parsers reject."""

import html
import re
from collections.abc import Iterator

from search.formats.base import DocumentReader, RawRecord, split_into_records
from search.formats.normalisation import parse_citation

_DOC_START_PATTERN = re.compile(r"<doc(?:\s[^<>]*)?>", re.IGNORECASE)
_BEFORE_DOC_START_PATTERN = re.compile(f"(?={_DOC_START_PATTERN.pattern})", re.IGNORECASE)
_DOC_END_PATTERN = re.compile(r"</doc\s*>", re.IGNORECASE)
_OPENING_TAG_PATTERN = re.compile(r"<([a-z][\w-]*)(?:\s[^<>]*)?>", re.IGNORECASE)
_BLOCK_TAG_PATTERN = re.compile(r"</?(?:p|div|br|li|tr|h\d)\b[^<>]*>", re.IGNORECASE)
_OTHER_MARKUP_PATTERN = re.compile(r"<!--[^<>]*-->|<[/!]?[a-z][^<>]*>", re.IGNORECASE)
_SCRIPT_OR_STYLE_PATTERN = re.compile(r"<(script|style)\b[^<]*(?:<(?!/\1)[^<]*)*+</\1>", re.IGNORECASE)
# Collections that were converted from SMART retain some of its tags.
_SMART_TAG_PATTERN = re.compile(r"^\.[TABW](?: |$)", re.MULTILINE)
_PAGE_START_PATTERN = re.compile(r"<(?:text|body|html)\b|</dochdr>", re.IGNORECASE)
_SHORT_DATE_PATTERN = re.compile(r"(\d\d)\d{4}|\d\d/\d\d/(\d\d)")  # YYMMDD or MM/DD/YY
_CENTURY_PIVOT_YEAR = 50
"""A two-digit year above this is in the 1900s."""
_LEAD_PARAGRAPH_TAGS = ("lp", "leadpara")
_CONTAINER_TAGS = ("header", "h2", "h3", "body")


class TrecReader(DocumentReader):
    format_name = "TREC"
    is_bibliography = False
    field_aliases = {
        "id": "docno docid id",
        "title": "title headline hl ti head doctitle",
        "abstract": "text abstract content html summary",
        "authors": "author authors byline",
        "year": "year date date1 datetime pubdate",
        "source": "source bib pub so",
        "doi": "doi",
        "url": "url dochdr",
    }

    def can_read(self) -> bool:
        head = self.file.head.lstrip()
        return head.startswith("<") and bool(_DOC_START_PATTERN.search(head)) and "<docno" in head.lower()

    def iter_records(self) -> Iterator[RawRecord]:
        records = split_into_records(self.file, _DOC_START_PATTERN.match, _BEFORE_DOC_START_PATTERN.split)
        for line_number, lines in records:
            location = f"line {line_number}"
            markup = _DOC_START_PATTERN.sub("", "".join(lines), count=1)
            end_tag = _DOC_END_PATTERN.search(markup)
            if end_tag is None:
                raise self.file.create_error("this <DOC> has no </DOC>. Is the file truncated?", location)
            if "<docno" in markup[end_tag.end() :].lower():
                raise self.file.create_error("the record after this one has no <DOC>.", location)
            yield RawRecord(location, self._parse_fields(markup[: end_tag.start()]))

    def _parse_fields(self, markup: str) -> dict[str, str]:
        fields: dict[str, str] = {}
        for tag, text in _iter_elements(markup):
            if tag in _LEAD_PARAGRAPH_TAGS:
                tag = "text"
            fields[tag] = f"{fields[tag]}\n\n{text}" if tag in fields else text
        # A web page need not close its tags, or have <html> around it.
        has_abstract = not self.field_map.get_column_keys("abstract").isdisjoint(fields)
        if not has_abstract and (page_start := _PAGE_START_PATTERN.search(markup)):
            fields["text"] = strip_markup(markup[page_start.start() :])
        if date_match := _SHORT_DATE_PATTERN.fullmatch(fields.get("date") or fields.get("dd", "")):
            two_digit_year = int(date_match[1] or date_match[2])
            century = 1900 if two_digit_year > _CENTURY_PIVOT_YEAR else 2000
            fields.setdefault("year", str(century + two_digit_year))
        return parse_citation(fields.get("bib", "")) | fields


def _iter_elements(markup: str) -> Iterator[tuple[str, str]]:
    """Yield (tag, plain text) for the outermost elements, descending into `_CONTAINER_TAGS`."""
    offset = 0
    unclosed_tags = set()
    while opening_tag := _OPENING_TAG_PATTERN.search(markup, offset):
        tag = opening_tag[1].lower()
        offset = opening_tag.end()
        if tag in _CONTAINER_TAGS or tag in unclosed_tags:
            continue
        closing_tag = re.compile(rf"</{tag}\s*>", re.IGNORECASE).search(markup, offset)
        if closing_tag is None:
            unclosed_tags.add(tag)
            continue
        content = markup[offset : closing_tag.start()]
        offset = closing_tag.end()
        if tag == "html" and (title_match := re.search(r"<title>([^<]*)", content, re.IGNORECASE)):
            yield "title", strip_markup(title_match[1])
        yield tag, strip_markup(content)


def strip_markup(markup: str) -> str:
    """Convert markup to plain text, with a paragraph break for each block-level tag."""
    text = _SMART_TAG_PATTERN.sub("", markup)
    text = _SCRIPT_OR_STYLE_PATTERN.sub(" ", text)
    text = _BLOCK_TAG_PATTERN.sub("\n\n", text)
    text = _OTHER_MARKUP_PATTERN.sub(" ", text)
    return html.unescape(text).strip()
