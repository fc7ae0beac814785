"""Throughput and latency of a judging page, compared with oTree 6, on the PostgreSQL server in DATABASE_URL.

A round trip is a POST and the GET of its redirect. oTree is installed from PyPI into a separate virtual
environment, which is kept in the directory given as the optional argument.
"""

import asyncio
import os
import random
import signal
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import urllib3

from benchmarks.crowd import (
    JUDGING_STUDY_TEMPLATE,
    QUERIES,
    AsyncPageClient,
    AsyncParticipantClient,
    close_clients,
    compute_p95_ms,
    create_benchmark_installation,
)
from tests.support.installations import POSTGRESQL_URL, ServerProcess, create_temporary_database, run_psql
from tests.support.processes import find_free_port

ROUND_TRIP_COUNT = 2_000
REPEAT_COUNT = 3
DOCUMENT_COUNT = 50

# The app stores the answer but no event log. Its text is a constant, not read from the database.
_OTREE_PROJECT = {
    "settings.py": """
SESSION_CONFIGS = [dict(name="judging", app_sequence=["judging"], num_demo_participants=1)]
SESSION_CONFIG_DEFAULTS = dict(real_world_currency_per_point=1, participation_fee=0)
LANGUAGE_CODE, SECRET_KEY = "en", "benchmark"
""",
    "judging/__init__.py": f"""
from otree.api import *
class C(BaseConstants):
    NAME_IN_URL, PLAYERS_PER_GROUP, NUM_ROUNDS = "judging", None, {DOCUMENT_COUNT}
class Subsession(BaseSubsession): pass
class Group(BaseGroup): pass
class Player(BasePlayer):
    relevant = models.BooleanField(label="Is it relevant?")
class Judge(Page):
    form_model, form_fields = "player", ["relevant"]
page_sequence = [Judge]
""",
    "judging/Judge.html": "{{ block title }}Document {{ player.round_number }}{{ endblock }}"
    f"{{{{ block content }}}}<p>{' '.join(QUERIES[:160])}</p>"
    "{{ formfields }}{{ next_button }}{{ endblock }}",
    "_static/empty.css": "",
}


class OtreeClient(AsyncPageClient):
    keepalive_seconds = 3  # oTree's server closes an idle connection after 5 s.

    async def submit_step(self) -> float:
        return await self.load_page({"relevant": random.choice(["True", "False"])})


@contextmanager
def run_otree_server(venv_directory: Path) -> Iterator[str]:
    """Yield the URL of an oTree production server, installing oTree first if necessary."""
    bin_directory = venv_directory / "bin"
    port = find_free_port()
    if not (bin_directory / "otree").exists():
        venv.create(venv_directory, with_pip=True)
        subprocess.run([bin_directory / "pip", "install", "-q", "otree>=6,<7", "psycopg2-binary"], check=True)
    with TemporaryDirectory() as project_directory, create_temporary_database() as database_url:
        for relative_path, text in _OTREE_PROJECT.items():
            path = Path(project_directory, relative_path)
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        environment = {
            "DATABASE_URL": database_url,
            "OTREE_PRODUCTION": "1",
            "PATH": f"{bin_directory}:{os.defpath}",
        }
        with subprocess.Popen(
            ["otree", "prodserver", f"127.0.0.1:{port}"],
            cwd=project_directory,
            env=environment,
            process_group=0,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                url = f"http://127.0.0.1:{port}"
                retries = urllib3.Retry(30, backoff_factor=0.1, backoff_max=1)
                response = urllib3.request("GET", f"{url}/api/otree_version", retries=retries)
                print("oTree", response.json()["version"])
                yield url
            finally:
                os.killpg(process.pid, signal.SIGKILL)


async def create_otree_clients(url: str, client_count: int) -> list[OtreeClient]:
    payload = {"session_config_name": "judging", "num_participants": client_count}
    session = urllib3.request("POST", f"{url}/api/sessions", json=payload, timeout=300).json()
    clients = [OtreeClient(session["session_wide_url"]) for _ in range(client_count)]
    for client in clients:
        await client.load_page()
    return clients


async def create_participant_clients(url: str, client_count: int) -> list[AsyncParticipantClient]:
    clients = [AsyncParticipantClient(f"{url}/s/test/") for _ in range(client_count)]
    await asyncio.gather(*(client.advance_to("judge") for client in clients))
    return clients


async def measure_throughput(
    clients: list[OtreeClient] | list[AsyncParticipantClient],
) -> tuple[float, float]:
    """Return round trips per second and their p95 latency in ms, with zero think time."""

    async def submit_judgements(client: OtreeClient | AsyncParticipantClient) -> list[float]:
        return [await client.submit_step() for _ in range(ROUND_TRIP_COUNT // len(clients))]

    start_time = time.perf_counter()
    latencies_by_client = await asyncio.gather(*map(submit_judgements, clients))
    latencies = list(chain.from_iterable(latencies_by_client))
    rate = len(latencies) / (time.perf_counter() - start_time)
    await close_clients(clients)
    return rate, compute_p95_ms(latencies)


async def compare_servers(clusterstudy_url: str, otree_url: str) -> None:
    for client_count in (50, 200):
        # Runs are interleaved, so that background load affects both servers equally.
        for _ in range(REPEAT_COUNT):
            rate, p95 = await measure_throughput(
                await create_participant_clients(clusterstudy_url, client_count)
            )
            otree_rate, otree_p95 = await measure_throughput(
                await create_otree_clients(otree_url, client_count)
            )
            print(
                f"{client_count} participants: {rate:.0f}/s against {otree_rate:.0f}/s, "
                f"{rate / otree_rate:.2f} times; "
                f"p95 {p95:.0f} ms against {otree_p95:.0f} ms, {p95 / otree_p95:.2f} times"
            )


def main() -> None:
    if not POSTGRESQL_URL:
        sys.exit("DATABASE_URL is not set. It must be a PostgreSQL URL whose user may create databases.")
    print("fsync", run_psql("SHOW fsync"), "and synchronous_commit", run_psql("SHOW synchronous_commit"))
    with create_benchmark_installation() as installation, TemporaryDirectory() as temporary_directory:
        installation.open_study(
            JUDGING_STUDY_TEMPLATE.format(slug="test", collection="abstracts", results=DOCUMENT_COUNT)
        )
        venv_directory = Path(sys.argv[1] if sys.argv[1:] else temporary_directory)
        with ServerProcess(installation) as server, run_otree_server(venv_directory) as otree_url:
            asyncio.run(compare_servers(server.url, otree_url))
            max_rss_bytes = max(worker.memory_info().rss for worker in server.find_web_workers())
            print(f"Our larger worker holds {max_rss_bytes / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
