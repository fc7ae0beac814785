import json
from typing import Any

from study.management.base import StudyCommand
from study.services.config_editor import get_study_json_schema


class Command(StudyCommand):
    help = "Print the JSON Schema of a study document, for completion in an editor."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(json.dumps(get_study_json_schema(), indent=2))
