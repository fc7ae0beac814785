"""JSON Lines input."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from search.files.input_file import InputFile


def iter_json_objects(file: InputFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield (location, object) for each non-empty line."""
    for line_number, line in enumerate(file.iter_lines(), 1):
        # In concatenated files, any line can start with a byte order mark.
        json_text = line.strip().lstrip("\ufeff")
        if not json_text:
            continue
        location = f"line {line_number}"
        try:
            value = from_json(json_text, cache_strings="keys")
        except ValueError as error:
            cause = str(error).replace("at line 1 column", "at column")
            raise file.create_error(
                f"this is not valid JSON ({cause}). Correct or remove the line.", location
            ) from None
        if not isinstance(value, dict):
            raise file.create_error('each line must be a JSON object, as in {"id": "1", ...}.', location)
        yield location, value
