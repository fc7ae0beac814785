"""Normalisation of field values: whitespace, paragraphs, author lists and citations."""

import ast
import re
from contextlib import suppress

_BLANK_LINE_PATTERN = re.compile(r"\n\s*\n")
_PARAGRAPH_INDENT_PATTERN = re.compile(r"(?<=[.?!\"'”]) *\n[ \t]")
_MAX_WRAP_WIDTH = 120
_INITIALS_REGEX = r"(?:[^\W\d_a-z]\.?[ -]?){1,4}"
_ONLY_INITIALS_PATTERN = re.compile(rf"{_INITIALS_REGEX}|Jr\.?|Sr\.?")
_TRAILING_INITIALS_PATTERN = re.compile(rf".+ {_INITIALS_REGEX}")


def normalise_whitespace(text: str) -> str:
    # Fast path: the check is much cheaper than the split, and nearly all text passes it.
    return text if "  " not in text and text.isprintable() else " ".join(text.split())


def normalise_paragraphs(text: str) -> str:
    """Undo hard line wrapping, and put a blank line between paragraphs."""
    if "\n" not in text and "\r" not in text:
        return normalise_whitespace(text)
    lines = text.splitlines()
    is_wrapped = max(map(len, lines)) <= _MAX_WRAP_WIDTH
    blocks = _BLANK_LINE_PATTERN.split("\n".join(lines)) if is_wrapped else lines
    # Indentation marks a new paragraph only if a minority of the lines are indented.
    if is_wrapped and 2 * sum(line.startswith((" ", "\t")) for line in lines) < len(lines) - 1:
        blocks = [paragraph for block in blocks for paragraph in _PARAGRAPH_INDENT_PATTERN.split(block)]
    return "\n\n".join(filter(None, (" ".join(block.split()) for block in blocks)))


def split_authors(text: str) -> list[str]:
    """Split an author list at semicolons, vertical bars, "and", "&", line breaks or commas."""
    names = [normalise_whitespace(name.strip()) for name in _split_author_names(text)]
    return [name for name in names if name]


def _split_author_names(text: str) -> list[str]:
    if text.startswith(("['", '["')):  # A Python list that pandas wrote into a cell.
        with suppress(ValueError, SyntaxError):
            return [str(name) for name in ast.literal_eval(text)]
    names = re.split(r"[;|]", text)
    if len(names) > 1:
        return names
    return [name for group in re.split(r",?\s(?:and|&)\s|\n", text) for name in _split_at_commas(group)]


def _split_at_commas(text: str) -> list[str]:
    segments = text.split(", ")
    # One comma means "Surname, Forename", unless both sides are complete names, as in "Yang Z., Xu J.".
    if len(segments) == 2 and not (
        _TRAILING_INITIALS_PATTERN.fullmatch(segments[0]) or all(map(_is_full_name, segments))
    ):
        return [text]
    names = segments[:1]
    for segment in segments[1:]:
        if _ONLY_INITIALS_PATTERN.fullmatch(segment) or " " not in names[-1]:
            names[-1] += f", {segment}"
        else:
            names.append(segment)
    return names


def _is_full_name(text: str) -> bool:
    words = text.split()
    return len(words) > 1 and text[0].isupper() and not _ONLY_INITIALS_PATTERN.fullmatch(words[-1])


def parse_citation(citation: str) -> dict[str, str]:
    """Return the fields "year" and "source", or no fields if `citation` contains no year."""
    year_match = re.search(r"\b(?:19|20)\d\d\b", citation)
    if year_match is None:
        return {}
    year = year_match[0]
    return {"year": year, "source": "" if citation == year else citation}
