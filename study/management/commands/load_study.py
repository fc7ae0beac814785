from argparse import ArgumentParser
from typing import Any

from django.urls import reverse

from search.files.input_file import InputFile
from study.collections.embeddings import embed_collection
from study.db.schema import prepare_database
from study.definition.yaml_loader import YamlSource
from study.management.base import StudyCommand, add_port_option, get_public_url
from study.management.progress import show_progress
from study.services.embeddings import find_missing_embeddings
from study.services.studies import load_study
from study.versions.snapshots import load_study_document, resolve_collections
from study.versions.validation import validate_study_document


class Command(StudyCommand):
    help = "Validate and publish a study document. Active sessions finish on their original version."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a study document")
        status_group = parser.add_mutually_exclusive_group()
        for option, status in (("--open", "open"), ("--pause", "paused"), ("--close", "closed")):
            status_group.add_argument(
                option, dest="status", action="store_const", const=status, help=f"set the study to {status}"
            )
        parser.add_argument(
            "--force", action="store_true", help="replace unpublished edits made in the console"
        )
        add_port_option(parser)

    def handle(self, *args: Any, file: str, status: str | None, force: bool, **options: Any) -> None:
        source = YamlSource.from_file(InputFile(file))
        prepare_database()
        study_document = validate_study_document(source)
        for missing in find_missing_embeddings(*resolve_collections(source, study_document)):
            with show_progress("Embedding") as progress:
                embed_collection(missing.collection, missing.model, progress)
        version = load_study(source, status, force=force)
        study = version.study
        link = (
            get_public_url(options["port"])
            + reverse("entry", args=[study.slug])
            + load_study_document(version).base.recruitment.link_suffix
        )
        state = f"open at {link}" if study.status == "open" else "not open. Add --open to admit participants."
        self.stdout.write(f'Version {version.number} of "{study.slug}" is published. The study is {state}')
