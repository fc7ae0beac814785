import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# PostgreSQL's planner statistics hold samples of each column, which would outlive an erasure.
UNSAMPLED_COLUMNS = {
    "Answer": ["value"],
    "Event": ["data"],
    "Ranking": ["comment"],
    "RecruiterId": ["value", "details"],
    "Result": ["passage", "snippet"],
    "Screen": ["compressed"],
    "Search": ["query", "problems", "clustering"],
    "StoredDocument": ["title", "abstract", "url", "terms", "words", "metadata"],
    "StoredReport": ["codes", "error", "body", "archive"],
    "View": ["title", "phrases", "entries"],
}
OTHER_ERASED_MODELS = ["Interaction", "Judgement", "Participant", "Session", "Task"]


def disable_column_statistics(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    if schema_editor.connection.vendor != "postgresql":
        return
    for model_name, columns in UNSAMPLED_COLUMNS.items():
        options = apps.get_model("study", model_name)._meta
        for column in columns:
            column_type = options.get_field(column).db_type(schema_editor.connection)
            alter_column = f'ALTER TABLE {options.db_table} ALTER COLUMN "{column}"'
            # Setting the same type drops the existing statistics, and does not rewrite the table.
            schema_editor.execute(f"{alter_column} TYPE {column_type}")
            schema_editor.execute(f"{alter_column} SET STATISTICS 0")


def schedule_purge_of_earlier_erasures(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    participants = apps.get_model("study", "Participant").objects
    if erased_at := participants.aggregate(latest=models.Max("erased_at"))["latest"]:
        for model_name in [*UNSAMPLED_COLUMNS, *OTHER_ERASED_MODELS]:
            table = apps.get_model("study", model_name)._meta.db_table
            apps.get_model("study", "PendingPurge").objects.create(table=table, erased_at=erased_at)


class Migration(migrations.Migration):
    dependencies = [
        ("study", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="PendingPurge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("table", models.CharField(max_length=63)),
                ("erased_at", models.DateTimeField()),
            ],
        ),
        migrations.AlterField(
            model_name="session",
            name="status",
            field=models.CharField(
                choices=[
                    ("active", "Active"),
                    ("completed", "Completed"),
                    ("declined", "Declined"),
                    ("screened_out", "Screened Out"),
                    ("failed_check", "Failed Check"),
                    ("cancelled", "Cancelled"),
                ],
                db_index=True,
                default="active",
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="WithdrawnId",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "study", "digest", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="withdrawn_ids",
                        to="study.study",
                    ),
                ),
            ],
        ),
        migrations.RunPython(disable_column_statistics, migrations.RunPython.noop),
        migrations.RunPython(schedule_purge_of_earlier_erasures, migrations.RunPython.noop),
    ]
