from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

MODEL_NAMES = {
    "Attempt": "RateLimitHit",
    "Screen": "PageSnapshot",
    "Task": "BrowseTask",
    "Verdict": "Adjudication",
    "View": "ResultView",
}
TASK_PATHS = {
    "study.research.embedding.run_embedding": "study.services.embeddings.run_embedding",
    "study.research.reports.make_report": "study.services.reports.make_report",
    "study.research.uploads.run_import": "study.services.uploads.run_import",
}


def update_stored_names(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Queued jobs name their function, and pending purges their table."""
    jobs = apps.get_model("django_tasks_database", "DBTaskResult").objects
    for old_path, new_path in TASK_PATHS.items():
        jobs.filter(task_path=old_path).update(task_path=new_path)
    purges = apps.get_model("study", "PendingPurge").objects
    for old_name, new_name in MODEL_NAMES.items():
        purges.filter(table=f"study_{old_name.lower()}").update(table=f"study_{new_name.lower()}")


class Migration(migrations.Migration):
    dependencies = [
        ("django_tasks_database", "0021_conditional_partial_index_ordering"),
        ("study", "0002_withdrawn_ids_and_purges"),
    ]

    operations = [
        *(migrations.RenameModel(old_name, new_name) for old_name, new_name in MODEL_NAMES.items()),
        migrations.AlterField(
            "adjudication",
            "study",
            models.ForeignKey("study.study", models.CASCADE, related_name="adjudications", db_index=False),
        ),
        migrations.AlterField(
            "pagesnapshot",
            "session",
            models.ForeignKey("study.session", models.CASCADE, related_name="page_snapshots", db_index=False),
        ),
        migrations.RunPython(update_stored_names),
    ]
