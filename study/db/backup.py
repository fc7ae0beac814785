"""Consistent online backups of the database."""

import os
import subprocess
from pathlib import Path

from django.db import connection

from clusterstudy.common.errors import InputError
from study.models import JobWorker
from study.work_directories import open_work_directory


def create_backup(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists. Choose a new name, so that no backup is overwritten.")
    if not path.parent.is_dir():
        raise InputError(f"There is no directory {path.parent}.")
    # The backup is staged and then renamed, so that `path` is never a partial file.
    with open_work_directory(path.parent) as directory:
        staging_path = directory / "backup"
        staging_path.touch(mode=0o600)
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                cursor.execute("VACUUM INTO %s", [str(staging_path)])
        else:
            _run_pg_dump(staging_path)
        with staging_path.open("r+b") as stream:
            os.fsync(stream.fileno())
        staging_path.replace(path)


def _run_pg_dump(path: Path) -> None:
    options = ["--format=custom", "--no-owner", "--no-password", f"--file={path}"]
    # A server on the restored copy would otherwise treat this server's job workers as live.
    options.append(f"--exclude-table-data={JobWorker._meta.db_table}")
    # These are psql's arguments, which pg_dump shares. The password is passed in the environment.
    (_, *arguments), environment = connection.client.settings_to_cmd_args_env(
        connection.settings_dict, options
    )
    try:
        process = subprocess.run(
            ["pg_dump", *arguments], env=os.environ | (environment or {}), capture_output=True, text=True
        )
    except FileNotFoundError:
        raise InputError(
            "A backup of PostgreSQL needs pg_dump. Install PostgreSQL's client programs."
        ) from None
    if process.returncode:
        raise InputError(f"No backup was made. {process.stderr.strip()}")
