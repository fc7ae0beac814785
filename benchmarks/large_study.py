"""Query counts and latency of the console, and the cost of export, with 10,000 simulated sessions."""

import sys
import time

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from benchmarks.harness import measure_peak_memory_mb, set_up_temporary_installation
from tests.support.session_copies import insert_session_copies

CONSOLE_PAGE_PATHS = (
    "",
    "edit/",
    "yaml/",
    "playground/",
    "preview/",
    "versions/",
    "recruit/",
    "sessions/",
    "sessions/1/",
    "analysis/",
    "simulate/",
    "export/",
    "people/",
)


def measure_page_costs(console: Client, slug: str) -> dict[str, tuple[int, float]]:
    """Return the SQL query count and the latency in seconds of each console page, by URL."""
    costs = {}
    for url in ["/console/", *(f"/console/studies/{slug}/{page}" for page in CONSOLE_PAGE_PATHS)]:
        start_time = time.perf_counter()
        with CaptureQueriesContext(connection) as queries:
            assert console.get(url, follow=True, headers={"host": "localhost"}).status_code == 200
        costs[url] = len(queries), time.perf_counter() - start_time
    return costs


def main(session_count: int) -> None:
    home = set_up_temporary_installation()
    from django.conf import settings

    from search.text import TextSettings
    from study.collections.importer import import_collection
    from tests.support.corpus import generate_corpus
    from tests.support.participant_client import ParticipantClient
    from tests.support.researchers import create_console_client, fetch_report_page
    from tests.support.studies import create_kural_study

    settings.ALLOWED_HOSTS.append("testserver")
    import_collection("corpus", generate_corpus(), TextSettings())
    create_kural_study()
    ParticipantClient().advance_to("done")
    console = create_console_client()
    initial_costs = measure_page_costs(console, "test")
    insert_session_copies(session_count - 1)
    for url, (query_count, seconds) in measure_page_costs(console, "test").items():
        print(
            f"{url}: {initial_costs[url][0]} queries with 1 session, "
            f"{query_count} with {session_count:,}, {seconds:.2f} s"
        )
    start_time = time.perf_counter()
    fetch_report_page(console)
    print(
        f"The worker's report, with its export and all of its files: {time.perf_counter() - start_time:.0f} s"
    )
    for file_name in ("tables.zip", "tables.xlsx"):
        start_time = time.perf_counter()
        megabytes = measure_peak_memory_mb("export", "test", str(home / file_name))
        print(f"{file_name}: {time.perf_counter() - start_time:.0f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
