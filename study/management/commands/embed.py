from argparse import ArgumentParser
from typing import Any

from clustering.features.embeddings import DEFAULT_EMBEDDING_MODEL
from clusterstudy.common.formatting import format_count
from study.collections.embeddings import embed_collection
from study.collections.searcher import get_current_version
from study.db.schema import prepare_database
from study.management.base import StudyCommand
from study.management.progress import show_progress


class Command(StudyCommand):
    help = "Compute a collection's embeddings for the semantic method. An interrupted run is resumed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="collection name")
        parser.add_argument(
            "--model",
            default=DEFAULT_EMBEDDING_MODEL,
            help=f"Hugging Face model id, or a directory (default: {DEFAULT_EMBEDDING_MODEL})",
        )

    def handle(self, *args: Any, name: str, model: str, **options: Any) -> None:
        prepare_database()
        version = get_current_version(name)
        with show_progress("Embedding") as progress:
            embed_collection(version, model, progress)
        self.stdout.write(
            f'"{name}" has embeddings by {model} for {format_count(version.size or 0, "document")}.'
        )
