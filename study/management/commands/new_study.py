from argparse import ArgumentParser
from typing import Any

from study.collections.topics import list_candidate_topics
from study.db.schema import prepare_database
from study.definition.presets import DEFAULT_PRESET, PRESET_NAMES, render_preset
from study.definition.yaml_loader import YamlSource
from study.management.base import StudyCommand
from study.versions.validation import validate_study_document


class Command(StudyCommand):
    help = "Print a study document to edit and then load."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="study slug, which appears in its URL")
        parser.add_argument(
            "--from",
            dest="template",
            choices=PRESET_NAMES,
            default=DEFAULT_PRESET,
            help=f"study template (default: {DEFAULT_PRESET})",
        )
        parser.add_argument(
            "--collection", required=True, metavar="NAME", help="collection that participants search"
        )

    def handle(self, *args: Any, slug: str, template: str, collection: str, **options: Any) -> None:
        prepare_database()
        document = render_preset(template, slug, collection, topics=list_candidate_topics(collection))
        validate_study_document(YamlSource(document, template))
        self.stdout.write(document, ending="")
