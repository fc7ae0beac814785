from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import connection

from clusterstudy.common.errors import InputError
from study.db.backup import create_backup
from study.db.schema import has_tables
from study.management.base import StudyCommand


class Command(StudyCommand):
    help = "Write a consistent snapshot of the database. The server may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="output file, which must not exist")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if not has_tables():
            raise InputError(
                f"{connection.settings_dict['NAME']} has no tables to back up. Check CLUSTERSTUDY_HOME and "
                "DATABASE_URL."
            )
        create_backup(file)
        self.stdout.write(f"Wrote {file}.")
