from argparse import ArgumentParser
from typing import Any

from study.db.schema import prepare_database
from study.management.base import StudyCommand, add_port_option, get_public_url
from study.services.accounts import create_sign_in_path


class Command(StudyCommand):
    help = "Print a single-use sign-in link, valid for a day. An unknown username creates an account."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", help="existing or new username")
        parser.add_argument("--admin", action="store_true", help="grant administrator rights")
        add_port_option(parser)

    def handle(self, *args: Any, username: str, port: int, **options: Any) -> None:
        prepare_database()
        self.stdout.write(get_public_url(port) + create_sign_in_path(username, admin=options["admin"]))
