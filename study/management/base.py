"""The base class and the common options of the management commands."""

import json
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable

from django.conf import settings
from django.core.management import BaseCommand
from rich.console import Console


class StudyCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    @property
    def terminal(self) -> Console:
        # Markup is off, since titles and queries may hold square brackets.
        return Console(markup=False, highlight=False, emoji=False)

    def print_json(self, value: object) -> None:
        self.stdout.write(json.dumps(value, allow_nan=False))


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print only JSON")


def add_seed_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=make_integer_parser(0, 2**32), default=0, help="random seed (default: 0)"
    )


def add_port_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=make_integer_parser(1, 65535), default=8000, help="server port (default: 8000)"
    )


def make_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not text.isdecimal() or not minimum <= int(text) <= maximum:
            raise ArgumentTypeError(f"must be an integer in {minimum}..{maximum}, got {text!r}")
        return int(text)

    return parse_integer


def get_public_url(port: int) -> str:
    return str(settings.PUBLIC_URL or f"http://127.0.0.1:{port}")
