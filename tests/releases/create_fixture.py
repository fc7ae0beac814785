"""Save a small installation of this release as a fixture for the upgrade tests of later releases.

Usage: python -m tests.releases.create_fixture

DATABASE_URL must name a PostgreSQL server. The participants are simulated, and the documents generated.
"""

import gzip
import json
import re
import shutil
from importlib.metadata import version
from pathlib import Path

from study.definition.presets import PRESET_NAMES
from tests.support.faults import RetryingParticipant, install_corpus_and_study
from tests.support.installations import POSTGRESQL_URL, ServerProcess, create_temporary_installation
from tests.support.manuals import REPOSITORY_ROOT

EXPORTED_STUDY_SLUGS = ("test", "kural-1999", "exclusion", "everything")
_EXAMPLE_PATTERN = re.compile(r"(?s:```\w+\n.*?```)|^\| `[\w.]+` \| `.*` \|$", re.MULTILINE)
_PRINT_ROW_COUNTS = """
import json
from django.apps import apps

models = apps.get_app_config("study").get_models()
print(json.dumps({model._meta.db_table: model.objects.count() for model in models}))
"""


def count_rows_by_table(installation):
    return json.loads(installation.run_python(_PRINT_ROW_COUNTS))


def export_study(installation, slug, output_path):
    """Only the study "test" has sessions that are not simulated."""
    options = [] if slug == "test" else ["--simulated"]
    installation.run("export", slug, output_path, *options)


def collect_study_setting_names(installation):
    """Return the path of every setting in the study schema, and `path=value` for every enum value."""
    schema = json.loads(installation.run("study_schema"))
    names = set()
    for model in (schema, *schema["$defs"].values()):
        properties = model.get("properties", {})
        for name, setting in properties.items():
            path = f"{properties.get('type', {}).get('const', '')}.{name}"
            choices = [*setting.get("enum", ()), *setting.get("items", {}).get("enum", ())]
            names |= {path, *(f"{path}={choice}" for choice in choices)}
    return names


def create_fixture_data(installation, output_directory):
    install_corpus_and_study(installation)
    topics = "".join(f'{{"id": "{n}", "query": "library", "description": "Need {n}."}}\n' for n in range(12))
    (installation.home / "topics.jsonl").write_text(topics)
    installation.run("import_topics", "corpus", installation.home / "topics.jsonl")
    for name in PRESET_NAMES:
        installation.open_study(installation.run("new_study", name, "--from", name, "--collection", "corpus"))
    installation.open_study(Path(__file__).with_name("everything.yaml").read_text())
    installation.run("simulate", "everything", "--participants", 3, "--dropout", 0)
    results_path = installation.home / "lists.jsonl"
    results_path.write_text(installation.run("search", "corpus", "library", "--top", 3, "--json"))
    installation.run("import_collection", "fixed", results_path)
    installation.run("embed", "fixed")
    installation.run("simulate", "kural-1999", "--participants", 7, "--dropout", 0)
    installation.run("simulate", "exclusion", "--participants", 2, "--dropout", 0)
    with ServerProcess(installation, 1) as server:
        RetryingParticipant('=Café, "two"\nlines 🦉', server.port, [], 0).run_session()
        unfinished = RetryingParticipant("unfinished", server.port, [], 0).run_session(stop_at_step="judge")
        RetryingParticipant("erased", server.port, [], 0).run_session(stop_at_step="query")
    installation.run_python(
        "from tests.releases.other_rows import create_remaining_rows; create_remaining_rows()"
    )
    for slug in EXPORTED_STUDY_SLUGS:
        export_study(installation, slug, output_directory / f"{slug}.zip")
    shutil.unpack_archive(output_directory / "kural-1999.zip", installation.home / "tables")
    report = json.loads(installation.run("analyse", installation.home / "tables", "--json"))
    facts = {
        "address": unfinished.url,
        "token": installation.create_api_token(),
        "studies": list(PRESET_NAMES),
        "rows": count_rows_by_table(installation),
        "settings": sorted(collect_study_setting_names(installation)),
        "comparisons": report["comparisons"],
    }
    (output_directory / "facts.json").write_text(json.dumps(facts) + "\n")


def save_manual_examples(output_directory):
    """Save each page's code blocks, and the table rows that list public names."""
    output_directory.mkdir(parents=True)
    for page in (REPOSITORY_ROOT / "docs").glob("*.md"):
        if examples := _EXAMPLE_PATTERN.findall(page.read_text()):
            (output_directory / page.name).write_text("\n\n".join(examples) + "\n")


def main():
    release_directory = Path(__file__).parent / version("clusterstudy")
    save_manual_examples(release_directory / "manual")
    for vendor, server_url in (("sqlite", ""), ("postgresql", POSTGRESQL_URL)):
        output_directory = release_directory / vendor
        output_directory.mkdir(parents=True)
        with create_temporary_installation(server_url) as installation:
            create_fixture_data(installation, output_directory)
            backup_path = installation.home / "backup"
            installation.run("backup", backup_path)
            (output_directory / "backup.gz").write_bytes(gzip.compress(backup_path.read_bytes()))


if __name__ == "__main__":
    main()
