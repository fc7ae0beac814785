from typing import Any

from django.conf import settings
from django.core.management.commands import migrate
from django.db import connection
from django.utils import timezone

from study.db.backup import create_backup
from study.db.schema import has_tables, is_up_to_date, reject_transaction_pooler

_BACKUP_PREFIX = "before-upgrade-"


class Command(migrate.Command):
    help = "Create or upgrade the database. An SQLite database is backed up until the upgrade succeeds."

    def handle(self, *args: Any, **options: Any) -> None:
        reject_transaction_pooler()
        is_read_only = options["plan"] or options["check_unapplied"]
        may_change_data = connection.vendor == "sqlite" and not is_read_only and has_tables()
        if may_change_data and not is_up_to_date():
            path = settings.HOME / f"{_BACKUP_PREFIX}{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
            create_backup(path)
            self.stdout.write(f"Backed up to {path}, which is deleted once the upgrade has succeeded.")
        super().handle(*args, **options)
        if not is_read_only and is_up_to_date():
            # Erasure would not reach these copies, including those of earlier attempts.
            for path in settings.HOME.glob(f"{_BACKUP_PREFIX}????????-??????.sqlite3"):
                path.unlink()
