import os
from argparse import ArgumentParser
from typing import Any

from django.db import connection
from django.urls import reverse

from study.collections.engine_configs import build_missing_indexes
from study.db.schema import prepare_database
from study.management.base import StudyCommand, add_port_option, make_integer_parser
from study.server.runner import run_server
from study.services.accounts import get_first_run_token
from study.services.job_recovery import check_shared_secret_key

_MAX_DEFAULT_WORKER_COUNT = 4  # Each worker costs memory and database connections.


class Command(StudyCommand):
    help = "Run the production server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)"
        )
        add_port_option(parser)
        default_worker_count = min(os.cpu_count() or 1, _MAX_DEFAULT_WORKER_COUNT)
        parser.add_argument(
            "--workers",
            type=make_integer_parser(1, 64),
            default=default_worker_count,
            help=f"web worker processes (default: one per core, at most {_MAX_DEFAULT_WORKER_COUNT})",
        )

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        prepare_database()
        if connection.vendor != "sqlite":
            check_shared_secret_key()
        build_missing_indexes()
        token = get_first_run_token()

        def print_links(url: str) -> None:
            if token:
                print(f"Create the first account at {url}{reverse('console:first_run', args=[token])}")
            print(f"Serving at {url}/ (Ctrl+C stops it)", flush=True)

        run_server(host, port, workers, print_links)
