"""The exception for invalid user input, and messages for pydantic's validation errors."""

from collections.abc import Mapping, Sequence
from typing import Any

_MAX_QUOTED_CHARACTERS = 60
_PATTERN_HINT = 'An identifier has letters, digits, "-" and "_", and a URL starts with https://.'
_HINTS_BY_ERROR_TYPE = {
    "int_parsing": "It must be an integer",
    "float_parsing": "It must be a number",
    "bool_parsing": "It must be true or false",
}


class InputError(ValueError):
    """Input from the user is invalid. The message gives the location, the cause and the remedy."""


def format_field_path(location: Sequence[int | str]) -> str:
    """Format a path into nested data, such as `steps[3].representation`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in location).lstrip(".")


def format_validation_error(error: Mapping[str, Any], field_path: str) -> str:
    """Return the message for one item of `ValidationError.errors()`, naming the setting `field_path`."""
    context = error.get("ctx", {})
    match error["type"]:
        case "missing":
            return f"{field_path} is missing."
        case "extra_forbidden":
            return (
                f"{field_path} is not a known setting. Check its spelling against the manual's reference, "
                "its indentation and any quotes."
            )
        case "value_error":
            return f"{field_path}: {context['error']}" if field_path else str(context["error"])
        case "union_tag_not_found":
            return f"{field_path} has no {_remove_quotes(context['discriminator'])}."
        case "union_tag_invalid":
            discriminator = _remove_quotes(context["discriminator"])
            choices = _remove_quotes(context["expected_tags"])
            return f'{field_path}.{discriminator} is "{context["tag"]}". Choose one of {choices}.'
        case "model_type" | "model_attributes_type" | "dict_type":
            return (
                f'{field_path} must be a mapping, with each setting written as "key: value", with the space.'
            )
        case "tuple_type":
            return f'{field_path} must be a list, with "- " before each item or [ ] around them all.'
        case "too_short" | "too_long":
            bound = "at least {min_length}" if "min_length" in context else "at most {max_length}"
            return f"{field_path} must list {bound.format_map(context)}."
    return _format_invalid_scalar(error, field_path)


def _format_invalid_scalar(error: Mapping[str, Any], field_path: str) -> str:
    value = error["input"]
    if error["type"] == "literal_error":
        choices = _remove_quotes(error["ctx"]["expected"]).replace(" or ", ", ")
        return f'{field_path} is "{value}". Choose one of {choices}.'
    if error["type"] == "string_pattern_mismatch":
        excerpt = value[:_MAX_QUOTED_CHARACTERS]
        return f'{field_path} is "{excerpt}", which has an invalid format. {_PATTERN_HINT}'
    description = "is invalid"
    if isinstance(value, str):
        description = f'is "{value[:_MAX_QUOTED_CHARACTERS]}"'
    elif error["type"].startswith(("greater_than", "less_than")):
        description = f"is {value}"
    hint = _HINTS_BY_ERROR_TYPE.get(error["type"]) or error["msg"].replace("Input should", "It must")
    return f"{field_path or 'The value'} {description}. {hint}."


def _remove_quotes(text: str) -> str:
    return text.replace("'", "")
