"""Helpers that publish a study and read its stored data."""

import json
from contextlib import contextmanager

from django.db import connection

from search.topics import Topic
from study.collections.topics import store_topics
from study.definition.presets import render_preset
from study.definition.yaml_loader import YamlSource
from study.export.package import write_temporary_export
from study.export.scope import ExportScope
from study.models import Event, Study
from study.services.studies import load_study
from tests.support.corpus import WORDS_BY_SUBJECT, generate_corpus
from tests.support.processes import read_tables

LIST_LAYOUT_REPLACEMENT = ("one_at_a_time", "list")
SHORT_LIST_REPLACEMENT = ("results: 50", "results: 24")


def build_kural_source(*replacements, slug="test", collection="corpus"):
    text = render_preset("kural-1999", slug, collection, ["library shelf"])
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new, 1)
    return YamlSource(text, "study.yaml")


def create_kural_study(*replacements, **options):
    return load_study(build_kural_source(*replacements, **options), "open")


def export_tables(slug="test", **options):
    with write_temporary_export(ExportScope(Study.objects.get(slug=slug), **options)) as directory:
        return {name: rows for name, rows in read_tables(directory).items() if name != "questions"}


@contextmanager
def reject_inserts(table, is_permanent=False):
    """Make inserts into `table` fail: with an integrity error if `is_permanent`, else an operational one."""
    if connection.vendor == "sqlite":
        # The abs() overflows, which SQLite reports as an operational error.
        failure = "RAISE(ABORT, 'no')" if is_permanent else "abs(-9223372036854775808)"
        create_sql = f"CREATE TRIGGER refuse BEFORE INSERT ON {table} BEGIN SELECT {failure}; END"
        drop_sql = "DROP TRIGGER refuse"
    else:
        create_sql = (
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS "
            f"'BEGIN RAISE {'check_violation' if is_permanent else 'disk_full'}; END';"
            f"CREATE TRIGGER refuse BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION refuse()"
        )
        drop_sql = "DROP FUNCTION refuse CASCADE"
    with connection.cursor() as cursor:
        connection.check_constraints()
        cursor.execute(create_sql)
        try:
            yield
        finally:
            cursor.execute(drop_sql)


def get_event_data(event_type):
    return [
        json.loads(data)
        for data in Event.objects.filter(type=event_type).order_by("pk").values_list("data", flat=True)
    ]


def create_study(*steps, slug="test", **settings):
    """Publish a study of `steps`, between a consent and a done step. A step's title defaults to its id."""

    def add_titles(step):
        if "steps" in step:
            return step | {"steps": list(map(add_titles, step["steps"]))}
        return {"title": step["id"], **step}

    all_steps = map(
        add_titles, [{"type": "consent", "id": "consent"}, *steps, {"type": "done", "id": "done"}]
    )
    document = {"slug": slug, "title": "Test", "collection": "corpus", **settings, "steps": list(all_steps)}
    return load_study(YamlSource(json.dumps(document, indent=1, ensure_ascii=False), "study.yaml"), "open")


def make_questionnaire_step(*questions, id="ask", **settings):
    return {
        "type": "questionnaire",
        "id": id,
        "questions": [{"text": question["id"], **question} for question in questions],
        **settings,
    }


def export_answers(slug="test", step="ask"):
    return {row["question"]: row["value"] for row in export_tables(slug)["answers"] if row["step"] == step}


INSTRUCTIONS_STEP = {"type": "instructions", "id": "pause"}
QUERY_STEP = {"type": "query", "id": "query", "results": 24}
RANK_STEP = {"type": "rank_clusters", "id": "rank", "representation": "D"}
JUDGE_STEP = {"type": "judge", "id": "judge", "layout": "list"}


def create_preset_study(name, collection):
    subjects = list(WORDS_BY_SUBJECT) * 3
    topics = [
        Topic(
            str(index),
            "library",
            f"All about the {subject}.",
            grades={document.id: 1 for document in generate_corpus()[index % 4 : 120 : 4]},
        )
        for index, subject in enumerate(subjects)
    ]
    store_topics(collection, topics)
    return load_study(YamlSource(render_preset(name, "test", "corpus", topics=topics), name), "open")
