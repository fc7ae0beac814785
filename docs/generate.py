"""Generates the reference pages from declarations in the code: python -m docs.generate."""

import argparse
import json
import os
import re
import tempfile
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any

import django

OUTPUT_DIRECTORY = Path(__file__).parent / "reference"

type Schema = Mapping[str, Any]


def render_pages() -> dict[str, str]:
    """Return the Markdown of field reference page, by file name."""
    lines_by_file = {
        "commands.md": _render_commands(),
        "settings.md": _render_settings(),
        "parameters.md": _render_parameters(),
        "tables.md": _render_export_tables(),
        "routes.md": _render_routes(),
    }
    footer = "\n<!-- Written by `python -m docs.generate`. -->\n"
    return {name: "\n".join(lines) + "\n" + footer for name, lines in lines_by_file.items()}


def _render_commands() -> Iterator[str]:
    from django.core.management import load_command_class

    from clusterstudy.cli import HELP
    from study.management.base import StudyCommand

    yield from [
        "# Commands",
        "",
        "A failure prints its cause on standard error, and exits with a status other than 0.",
    ]
    for name in re.findall(r"^  (\w+) ", HELP, re.MULTILINE):
        command = load_command_class("study", name)
        yield from ["", f"## `{name}`", "", command.help]
        if isinstance(command, StudyCommand):
            actions = command.create_parser("clusterstudy", name)._actions
            inherited_options = {*command.suppressed_base_arguments, "-h"}
            rows = [
                [_format_usage(action), _format_help(action)]
                for action in actions
                if inherited_options.isdisjoint(action.option_strings)
            ]
            yield from _render_table(["Argument", "Meaning"], rows)


def _format_usage(action: argparse.Action) -> str:
    words = list(action.option_strings[-1:])
    if action.nargs != 0:
        words.append(action.metavar or action.dest.upper())
    return f"`{' '.join(words)}`"


def _format_help(action: argparse.Action) -> str:
    choices = f"one of {', '.join(action.choices)}" if action.choices and not action.metavar else ""
    return "; ".join(filter(None, [choices, (action.help or "").replace("%%", "%")]))


def _render_settings() -> Iterator[str]:
    from study.definition.messages import DEFAULT_MESSAGES
    from study.services.config_editor import get_study_json_schema
    from study.steps.base import StepConfig
    from surveys.questions.base import Question

    schema = get_study_json_schema()
    yield from [
        "# Settings of a study",
        "",
        "[The study document](../study-document.md) explains how they fit together.",
    ]
    yield from _render_fields(schema)
    documented_models = {"Display"}  # It is documented in parameters.md.
    for base_class, noun in ((StepConfig, "step"), (Question, "question")):
        yield from ["", f"## Every {noun}", *_render_fields(base_class.model_json_schema(), exclude=["type"])]
        for name, model in schema["$defs"].items():
            is_subclass = base_class.model_fields.keys() <= model.get("properties", {}).keys()
            if is_subclass:
                documented_models.add(name)
                yield from ["", f"### `{model['properties']['type']['const']}`"]
                field_lines = list(_render_fields(model, exclude=base_class.model_fields))
                yield from field_lines or ["", "It has no others."]
    for name, model in schema["$defs"].items():
        if name not in documented_models and "properties" in model:
            heading = re.match("[A-Za-z]+", name)[0]
            parent_keys = " or ".join(f"`{key}`" for key in _find_referring_keys(schema, name))
            yield from ["", f"## {heading}", "", f"Goes under {parent_keys}."]
            yield from _render_fields(model, exclude=["type"])
    yield from [
        "",
        "## Wording",
        *_render_table(["Key", "Text"], [[f"`{key}`", text] for key, text in DEFAULT_MESSAGES.items()]),
    ]


def _find_referring_keys(schema: Schema, model_name: str) -> list[str]:
    """Return the distinct property names in `schema` whose definition has a $ref to `model_name`."""
    keys = (
        key
        for model in (schema, *schema["$defs"].values())
        for key, field in model.get("properties", {}).items()
        if f'/{model_name}"' in json.dumps(field)
    )
    return list(dict.fromkeys(keys))


def _render_parameters() -> Iterator[str]:
    from clustering import ALGORITHMS, Display
    from clustering.features.term_weighting import TermWeightingParameters

    yield from [
        "# Parameters",
        "",
        "Set them with `--set KEY=VALUE`, or under a query step's `parameters`. "
        "[Methods](../methods.md) explains each method.",
    ]
    for name, algorithm in ALGORITHMS.items():
        shared_fields = (
            list(TermWeightingParameters.model_fields)
            if issubclass(algorithm, TermWeightingParameters)
            else []
        )
        summary = (algorithm.__doc__ or "").partition("\n")[0]
        shared_note = " It also has the [word rules](#word-rules)." if shared_fields else ""
        yield from [
            "",
            f"## `{name}`",
            "",
            f"{summary} At most {algorithm.max_results:,} results.{shared_note}",
        ]
        yield from _render_fields(algorithm.model_json_schema(), exclude=shared_fields)
    yield from ["", "## Word rules", *_render_fields(TermWeightingParameters.model_json_schema())]
    yield from ["", "## Display", "", "In a study, these go under the query step's `display`."]
    yield from _render_fields(Display.model_json_schema())


def _render_export_tables() -> Iterator[str]:
    from study.export.schema import EXPORT_TABLES, RECRUITER_IDS_TABLE

    yield from [
        "# Exported tables",
        "",
        "[Exported data](../data.md) has the rules that they share, and the events.",
    ]
    for table in (*EXPORT_TABLES, RECRUITER_IDS_TABLE):
        yield from ["", f"## `{table.name}.csv`", "", table.description]
        rows = [[f"`{column.name}`", column.type, column.description] for column in table.columns]
        yield from _render_table(["Column", "Type", "Meaning"], rows)


def _render_routes() -> Iterator[str]:
    from drf_spectacular.generators import SchemaGenerator

    yield from ["# Routes of the API", "", "A running server describes their bodies at `/api/v1/docs/`."]
    rows = [
        [
            f"`{method.upper()} {path}`",
            operation["summary"],
            ", ".join(
                f"`{parameter['name']}`"
                for parameter in operation.get("parameters", ())
                if parameter["in"] == "query"
            ),
        ]
        for path, operations in SchemaGenerator().get_schema(public=True)["paths"].items()
        for method, operation in operations.items()
    ]
    yield from _render_table(["Route", "Does", "Parameters"], rows)


def _render_fields(model: Schema, exclude: Container[str] = ()) -> Iterator[str]:
    def format_default(name: str, field: Schema) -> str:
        if name in model.get("required", ()):
            return "required"
        value = field.get("default")
        is_shown = value not in (None, "", []) and not isinstance(value, dict)
        return json.dumps(value, ensure_ascii=False).strip('"') if is_shown else ""

    rows = [
        [
            f"`{name}`",
            format_default(name, field),
            _format_range(field.get("anyOf", [field])[0]),
            field.get("description", ""),
        ]
        for name, field in model.get("properties", {}).items()
        if name not in exclude
    ]
    return _render_table(["Name", "Default", "Range", "Meaning"], rows)


def _format_range(field: Schema) -> str:
    if "minimum" not in field and "exclusiveMinimum" not in field:
        return ", ".join(filter(None, field.get("items", field).get("enum", ())))
    lower_bound = f"{field['minimum']:,}" if "minimum" in field else f"over {field['exclusiveMinimum']}"
    if "maximum" in field:
        return f"{lower_bound} to {field['maximum']:,}"
    return f"{lower_bound} or more" if "minimum" in field else lower_bound


def _render_table(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    if rows:
        yield ""
        for row in (header, ["---"] * len(header), *rows):
            cells = (" ".join(cell.split()).replace("|", r"\|").replace("<", "&lt;") for cell in row)
            yield f"| {' | '.join(cells)} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(CLUSTERSTUDY_HOME=home, DJANGO_SETTINGS_MODULE="clusterstudy.settings")
        django.setup()
        for file_name, text in render_pages().items():
            (OUTPUT_DIRECTORY / file_name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
