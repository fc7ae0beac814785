from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from clusterstudy.common.errors import InputError
from clusterstudy.common.formatting import format_count
from search.formats.field_mapping import NO_COLUMN
from study.collections.engine_configs import EngineConfig, ExternalOpenSearchConfig, WebEngineConfig
from study.collections.importer import import_collection
from study.db.schema import prepare_database
from study.management.base import StudyCommand, make_integer_parser
from study.management.options import add_collection_options, parse_text_settings
from study.services.permissions import record_audit_entry


class Command(StudyCommand):
    help = "Create a collection that searches an existing OpenSearch index, or the web."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="collection name")
        engine_group = parser.add_mutually_exclusive_group(required=True)
        engine_group.add_argument("--opensearch-index", metavar="INDEX", help="name of an existing index")
        engine_group.add_argument(
            "--web", nargs="*", metavar="SOURCE", help="sources in CLUSTERSTUDY_WEB_SOURCES (default: all)"
        )
        parser.add_argument(
            "--hits", type=make_integer_parser(10, 200), default=50, help="results per source (default: 50)"
        )
        parser.add_argument(
            "--seconds",
            type=make_integer_parser(1, 60),
            default=10,
            help="timeout for all sources (default: 10)",
        )
        add_collection_options(parser, "FIELD")

    def handle(
        self, *args: Any, name: str, opensearch_index: str | None, web: list[str] | None, **options: Any
    ) -> None:
        engine: EngineConfig
        if opensearch_index:
            engine = ExternalOpenSearchConfig(
                index=opensearch_index,
                fields={part: field for part, field in options["map"] if field != NO_COLUMN},
            )
            document_count = engine.open().validate_field_mapping()
            description = f'the {format_count(document_count, "document")} of the index "{opensearch_index}"'
        else:
            sources = list(dict.fromkeys(web or settings.WEB_SOURCES))
            if not sources:
                raise InputError(
                    "--web needs CLUSTERSTUDY_WEB_SOURCES, such as main=https://searx.example.org."
                )
            engine = WebEngineConfig(sources=sources, hits=options["hits"], seconds=options["seconds"])
            engine.open()
            description = f"the web through {', '.join(sources)}"
        text_settings = parse_text_settings(options)
        prepare_database()
        version = import_collection(name, (), text_settings, engine)
        record_audit_entry(version.collection, None, f"connected it to {description}")
        self.stdout.write(f'"{name}" searches {description}.')
