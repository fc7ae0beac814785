"""The options of `simulate` and `power` that parameterise simulated participants."""

from argparse import ArgumentParser
from typing import Any

from pydantic import ValidationError

from analysis import Behaviour
from clusterstudy.common.errors import InputError, format_validation_error
from study.management.base import add_seed_option


def add_behaviour_options(parser: ArgumentParser) -> None:
    for name, field in Behaviour.model_fields.items():
        parser.add_argument(
            f"--{name}", default=field.default, help=f"{field.description} (default: {field.default})"
        )
    add_seed_option(parser)


def parse_behaviour_options(options: dict[str, Any]) -> Behaviour:
    try:
        return Behaviour(**{name: options[name] for name in Behaviour.model_fields})
    except ValidationError as error:
        messages = [format_validation_error(detail, f"--{detail['loc'][0]}") for detail in error.errors()]
        raise InputError("\n".join(messages)) from None
