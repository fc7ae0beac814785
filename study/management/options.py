"""The options that `import_collection` and `connect_collection` share."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import Any, get_args

from search.files.input_file import InputFile
from search.formats.field_mapping import DEFAULT_FIELD_ALIASES
from search.text import GoSeeList, TextSettings
from search.text.languages import ENGLISH, LANGUAGES, StemmingMode
from study.definition.yaml_loader import YamlSource


def add_collection_options(parser: ArgumentParser, source_metavar: str) -> None:
    parser.add_argument(
        "--map",
        type=_parse_field_mapping,
        action="append",
        default=[],
        metavar=f"PART={source_metavar}",
        help=f"map a source field to one of: {', '.join(DEFAULT_FIELD_ALIASES)}",
    )
    parser.add_argument(
        "--language",
        type=str.lower,
        choices=LANGUAGES,
        default=ENGLISH,
        metavar="NAME",
        help="language of the documents (default: english)",
    )
    parser.add_argument(
        "--stemming", choices=get_args(StemmingMode), default="weak", help="stemming mode (default: weak)"
    )
    parser.add_argument(
        "--go-see", metavar="FILE", help="YAML file of additional stop words, synonyms and phrases"
    )


def parse_text_settings(options: dict[str, Any]) -> TextSettings:
    settings = TextSettings(language=options["language"], stemming=options["stemming"])
    if not options["go_see"]:
        return settings
    return settings.extend_go_see(YamlSource.from_file(InputFile(options["go_see"])).validate_as(GoSeeList))


def _parse_field_mapping(text: str) -> tuple[str, str]:
    part, _, column = map(str.strip, text.partition("="))
    if part.lower() not in DEFAULT_FIELD_ALIASES or not column:
        raise ArgumentTypeError(
            f"must be PART=NAME with PART one of {', '.join(DEFAULT_FIELD_ALIASES)}, got {text!r}"
        )
    return part.lower(), column
