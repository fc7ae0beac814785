from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.urls import reverse

from study.db.schema import prepare_database
from study.demo import set_up_demo
from study.management.base import StudyCommand, add_port_option
from study.server.runner import resolve_bind_address, run_server
from study.services.accounts import create_sign_in_path
from study.services.reports import DEMO_SLUG

_HOST = "127.0.0.1"


class Command(StudyCommand):
    help = "Set up Kural's study, open it and serve it. Collected data is kept between runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--collection",
            type=Path,
            metavar="FILE",
            help="the documents to search (default: SciPy's documentation)",
        )
        add_port_option(parser)

    def handle(self, *args: Any, collection: Path | None, port: int, **options: Any) -> None:
        resolve_bind_address(_HOST, port)
        print(f"Setting up in {settings.HOME}", flush=True)
        prepare_database()
        collection_versions = set_up_demo(collection).collections.all()
        document_count = sum(version.size or 0 for version in collection_versions)
        collection_names = ", ".join(version.collection.name for version in collection_versions)
        entry_path = reverse("entry", args=[DEMO_SLUG])
        sign_in_path = create_sign_in_path("researcher", admin=True)

        def print_links(url: str) -> None:
            print(
                f'The study "{DEMO_SLUG}" is open, with {document_count:,} documents in {collection_names}. '
                "Ctrl+C stops the server.\n"
            )
            print(f"Participants: {url}{entry_path}\nResearchers: {url}{sign_in_path}", flush=True)

        run_server(_HOST, port, 1, print_links)
