"""An HTTP load generator of simulated participants, light enough to share the CPUs with the server."""

import asyncio
import random
import re
import statistics
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
from yarl import URL

from benchmarks.generated_text import generate_vocabulary, write_abstracts
from tests.support.installations import POSTGRESQL_URL, Installation, create_temporary_installation

QUERIES = list(generate_vocabulary()[600:1600])
JUDGING_STUDY_TEMPLATE = """
slug: {slug}
title: Judging
collection: {collection}
steps:
  - {{type: consent, id: consent, title: Consent}}
  - {{type: query, id: query, title: Query, results: {results}}}
  - {{type: judge, id: judge, title: Judge}}
  - {{type: done, id: done, title: Done}}
"""

_INPUT_PATTERN = re.compile(r'<input type="(hidden|radio|text|number)" name="([^"]+)"(?: value="([^"]*)")?')
_TEXTAREA_PATTERN = re.compile(r'<textarea name="([^"]+)"')
_STEP_PATTERN = re.compile(r'data-step="(\w+)" data-page="([^"]+)"')


@contextmanager
def create_benchmark_installation(
    server_url: str = POSTGRESQL_URL, **settings: str
) -> Iterator[Installation]:
    """Yield an installation whose collection "abstracts" has 20,000 generated abstracts of 150 words."""
    with (
        create_temporary_installation(server_url, **settings) as installation,
        TemporaryDirectory() as directory,
    ):
        path = Path(directory, "abstracts.jsonl")
        write_abstracts(path, 20_000, generate_vocabulary())
        installation.run("import_collection", "abstracts", path)
        yield installation


def open_kural_study(installation: Installation, slug: str, *replacements: tuple[str, str]) -> None:
    """Publish the kural-1999 preset with 20 results to judge, after applying `replacements` to its YAML."""
    study_yaml = installation.run("new_study", slug, "--from", "kural-1999", "--collection", "abstracts")
    for old, new in (("results: 50", "results: 20"), *replacements):
        assert old in study_yaml
        study_yaml = study_yaml.replace(old, new)
    installation.open_study(study_yaml)


def copy_session(installation: Installation, session_count: int) -> None:
    """Copy the installation's only session until there are `session_count`."""
    installation.run_python(
        "from tests.support.session_copies import insert_session_copies; "
        f"insert_session_copies({session_count - 1})"
    )


class AsyncPageClient:
    """Uses one keep-alive connection, like a browser. An HTTP error status raises an exception."""

    keepalive_seconds = 28  # The server closes an idle connection after 30 s.

    def __init__(self, url: str) -> None:
        self.url = URL(url)
        self.html = ""
        self.http_session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(keepalive_timeout=self.keepalive_seconds),
            cookie_jar=aiohttp.DummyCookieJar(),
            raise_for_status=True,
        )

    async def load_page(self, form: dict[str, str] | None = None) -> float:
        """POST `form` and follow the redirect, or GET the page if there is none. Return the seconds taken."""
        start_time = time.perf_counter()
        async with self.http_session.request("POST" if form else "GET", self.url, data=form) as response:
            self.html = await response.text("utf-8")
            self.url = response.url
        if form and (not response.history or response.url.query):
            raise RuntimeError(f"The form was rejected: {self.html[:3_000]}")
        return time.perf_counter() - start_time


class AsyncParticipantClient(AsyncPageClient):
    @property
    def step(self) -> str:
        return _STEP_PATTERN.search(self.html)[1]

    async def submit_step(self, action: str = "next") -> float:
        form = dict.fromkeys(_TEXTAREA_PATTERN.findall(self.html), "Some words of mine.")
        for input_type, name, value in _INPUT_PATTERN.findall(self.html):
            if input_type in ("text", "number"):
                form[name] = random.choice(QUERIES) if name == "query" else "3"
            elif name not in form or (
                name.startswith(("relevant", "rank")) and value and random.random() < 0.5
            ):
                form[name] = value
        return await self.load_page(form | {"action": action})

    async def advance_to(self, step: str) -> None:
        await self.load_page()
        while self.step != step:
            await self.submit_step()

    async def send_events(self, *event_types: str) -> None:
        if self.url.path.startswith("/p/"):
            common_fields = {
                "page": _STEP_PATTERN.search(self.html)[2],
                "time": "2020-01-01T00:00:00Z",
                "elapsed_ms": 1,
            }
            events = [
                {"id": uuid.uuid4().hex, "type": event_type, "data": {"top": 1}, **common_fields}
                for event_type in event_types
            ]
            async with self.http_session.post(self.url / "events/", json=events) as response:
                assert await response.json() == {"rejected": 0}


async def close_clients(clients: Sequence[AsyncPageClient]) -> None:
    await asyncio.gather(*(client.http_session.close() for client in clients))


def compute_p95_ms(latencies_seconds: list[float]) -> float:
    return 1_000 * statistics.quantiles(latencies_seconds, n=20)[-1]
