"""An isolated installation (home directory and database), and its server as subprocesses."""

import json
import os
import shutil
import subprocess
import uuid
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psutil
import urllib3

from tests.support.corpus import generate_corpus
from tests.support.processes import (
    CLI_COMMAND,
    find_free_port,
    is_listening,
    read_tables,
    run_cli,
    wait_until,
)

POSTGRESQL_URL = os.environ.get("DATABASE_URL", "")


def run_psql(statement, url=POSTGRESQL_URL):
    return subprocess.check_output(["psql", url, "-qAt", "--command", statement], text=True).strip()


@contextmanager
def create_temporary_database(server_url=POSTGRESQL_URL):
    """Yield the URL of a new PostgreSQL database, or "" (which selects SQLite) if `server_url` is empty."""
    if not server_url:
        yield ""
        return
    name = f"test_{uuid.uuid4().hex}"
    run_psql(f"CREATE DATABASE {name}", server_url)
    try:
        yield urlsplit(server_url)._replace(path=name).geturl()
    finally:
        run_psql(f"DROP DATABASE {name} WITH (FORCE)", server_url)


class Installation:
    def __init__(self, home, database_url="", **settings):
        self.home = Path(home)
        self.database_url = database_url
        self.home.mkdir(exist_ok=True)
        self.environment = {"CLUSTERSTUDY_HOME": str(home), "DATABASE_URL": database_url, **settings}

    def run_unchecked(self, *arguments):
        return run_cli(*arguments, environment=self.environment)

    def run(self, *arguments):
        process = self.run_unchecked(*arguments)
        assert process.returncode == 0, process.stderr
        return process.stdout

    def run_python(self, source):
        return self.run("shell", "--no-imports", "--command", source).strip()

    def import_corpus(self, *options):
        records = (
            {"id": document.id, "title": document.title, "abstract": document.abstract}
            for document in generate_corpus()
        )
        (self.home / "corpus.jsonl").write_text("\n".join(map(json.dumps, records)))
        self.run("import_collection", "corpus", self.home / "corpus.jsonl", *options)

    def open_study(self, study_yaml):
        (self.home / "study.yaml").write_text(study_yaml)
        self.run("load_study", self.home / "study.yaml", "--open")

    def restore_backup(self, backup_path):
        """Follow the restore procedure of the manual."""
        if self.database_url:
            subprocess.run(
                ["pg_restore", "--no-owner", "--dbname", self.database_url, backup_path], check=True
            )
        else:
            shutil.copy(backup_path, self.home / "clusterstudy.sqlite3")

    def terminate_database_connections(self):
        name = urlsplit(self.database_url).path[1:]
        run_psql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")

    def create_api_token(self):
        """Create the administrator account "admin", and return an API token for it."""
        return self.run_python(
            "from study.services.accounts import create_account, create_api_token; "
            "print(create_api_token(create_account('admin', admin=True)))"
        )

    def export_tables(self, slug="test", *, simulated=False):
        with TemporaryDirectory() as temporary_directory:
            output_directory = Path(temporary_directory, "tables")
            options = ["--simulated"] if simulated else []
            self.run("export", slug, output_directory, *options)
            return read_tables(output_directory)


@contextmanager
def create_temporary_installation(server_url=POSTGRESQL_URL, **settings):
    with TemporaryDirectory() as home, create_temporary_database(server_url) as database_url:
        yield Installation(home, database_url, **settings)


class ServerProcess:
    def __init__(self, installation, worker_count=2):
        self.installation = installation
        self.port = find_free_port()
        self.worker_count = worker_count
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = installation.home / "server.log"

    def start(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                [*CLI_COMMAND, "serve", "--port", str(self.port), "--workers", str(self.worker_count)],
                env=os.environ | self.installation.environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        assert any(line.startswith("Serving at") for line in self.process.stdout), self.log_path.read_text()
        return self

    def kill(self):
        """Send SIGKILL to the server and all of its workers, simulating a crash."""
        with suppress(psutil.NoSuchProcess):
            server = psutil.Process(self.process.pid)
            server.suspend()  # Stops it from respawning workers.
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.stdout.close()
        self.process.wait()
        wait_until(lambda: not is_listening(self.port))

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception_info):
        self.kill()

    def crash_and_restart(self):
        self.kill()
        self.start()

    def find_child_processes(self, command_substring):
        matches = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if any(command_substring in argument for argument in child.cmdline()):
                    matches.append(child)
        return matches

    def find_web_workers(self):
        return self.find_child_processes("spawn_main")


class ApiClient:
    def __init__(self, url, token, **headers):
        headers["Authorization"] = f"Bearer {token}"
        self.request = partial(urllib3.request, headers=headers, timeout=600)
        self.url = f"{url}/api/v1/"

    def get(self, path):
        return self.request("GET", self.url + path)

    def upload_collection(self, name, json_lines):
        """Start an import, and return the API path of its status."""
        fields = {"name": name, "files": ("documents.jsonl", json_lines)}
        response = self.request("POST", self.url + "collections/", fields=fields)
        return f"uploads/{response.json()['id']}/"

    def is_import_done(self, path):
        response = self.get(path)
        return response.status == 200 and response.json()["status"] == "done"
