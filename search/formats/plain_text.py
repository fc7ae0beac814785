"""Plain text files in a directory, each of which is one document."""

from collections.abc import Iterator

from search.formats.base import DocumentReader, RawRecord
from search.formats.field_mapping import MAX_TEXT_CHARACTERS

_MAX_TITLE_CHARACTERS = 200
_MIN_WRAPPED_LINE_CHARACTERS = 65
"""A shorter line is assumed to end deliberately, and not by hard wrapping."""


class PlainTextReader(DocumentReader):
    format_name = "plain text"
    is_bibliography = False

    def can_read(self) -> bool:
        return not self.file.is_binary()

    def iter_records(self) -> Iterator[RawRecord]:
        text = "\n".join(self.file.read_text(MAX_TEXT_CHARACTERS).strip().splitlines())
        first_line, _, body = text.partition("\n")
        fields = {"id": self.file.name.removesuffix(".gz").rsplit(".", 1)[0]}
        if _is_title(first_line, body):
            fields["title"] = first_line.lstrip("# ")
            fields["abstract"] = body
        else:
            fields["abstract"] = text
        yield RawRecord("line 1", fields)


def _is_title(first_line: str, body: str) -> bool:
    """Distinguish a title from the first line of wrapped prose, which continues on the second line."""
    if not body or len(first_line) > _MAX_TITLE_CHARACTERS:
        return False
    second_line = body.partition("\n")[0]
    if not second_line.strip():
        return True
    return second_line[0].isupper() and len(first_line) < _MIN_WRAPPED_LINE_CHARACTERS
