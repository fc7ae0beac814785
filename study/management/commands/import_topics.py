from argparse import ArgumentParser
from typing import Any

from clusterstudy.common.formatting import format_count
from search.files.input_file import InputFile
from study.db.schema import prepare_database
from study.management.base import StudyCommand, add_json_option
from study.services.topics import import_topics


class Command(StudyCommand):
    help = "Import a collection's topics and qrels, replacing the existing ones."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="collection name")
        parser.add_argument(
            "topics_path", metavar="topics", help="topics as TREC, SMART, JSON Lines or a table"
        )
        parser.add_argument("qrels_path", metavar="qrels", nargs="?", help="qrels as TREC, SMART or a table")
        add_json_option(parser)

    def handle(self, *args: Any, name: str, topics_path: str, qrels_path: str | None, **options: Any) -> None:
        prepare_database()
        qrels_file = InputFile(qrels_path) if qrels_path else None
        topics, notes = import_topics(name, None, InputFile(topics_path), qrels_file)
        grades = [grade for topic in topics for grade in topic.grades.values()]
        judged_topic_count = sum(bool(topic.grades) for topic in topics)
        relevant_count = sum(grade > 0 for grade in grades)
        if options["json"]:
            self.print_json(
                {
                    "topics": len(topics),
                    "judged_topics": judged_topic_count,
                    "judgements": len(grades),
                    "relevant": relevant_count,
                    "notes": notes,
                }
            )
            return
        for note in notes:
            self.stdout.write(note)
        self.stdout.write(
            f'"{name}" has {format_count(len(topics), "topic")}, {judged_topic_count:,} of them judged, '
            f"with {format_count(len(grades), 'judgement')}, {relevant_count:,} of them relevant."
        )
