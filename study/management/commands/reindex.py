from argparse import ArgumentParser
from typing import Any

from django.db.models import Q

from clusterstudy.common.formatting import format_count
from study.collections.engine_configs import iter_index_documents, load_engine_config
from study.collections.searcher import get_current_version
from study.db.schema import prepare_database
from study.management.base import StudyCommand
from study.models import StudyVersion


class Command(StudyCommand):
    help = "Rebuild a collection's indexes from the database: the current one, and any that a study uses."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="collection name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        prepare_database()
        current = get_current_version(name)
        in_use = Q(pk=current.pk) | Q(pk__in=StudyVersion.objects.values("collections"))
        for version in current.collection.versions.filter(in_use).order_by("pk"):
            load_engine_config(version).build_index(version, iter_index_documents(version))
            document_count = format_count(version.size or 0, "document")
            self.stdout.write(f"Indexed {document_count} of {version.created_at:%Y-%m-%d %H:%M}.")
