"""A load test of Kural's study: 2,000 simulated participants with think time, then a ramp to saturation.

Participants arrive within a minute, and act every 5 to 25 seconds. Like the page's script, each sends a batch
of events soon after a page opens. It uses SQLite, or the server in DATABASE_URL.
"""

import asyncio
import itertools
import random
import resource
import sys
import time
from collections import Counter

from benchmarks.crowd import (
    AsyncParticipantClient,
    compute_p95_ms,
    create_benchmark_installation,
    open_kural_study,
)
from tests.support.installations import Installation, ServerProcess, run_psql

MEAN_THINK_SECONDS = 15
MAX_P95_MS = 500
WINDOW_SECONDS = 10
INITIAL_ARRIVALS_PER_SECOND = 4
ARRIVAL_GROWTH_PER_WINDOW = 1.06


async def run_session(url: str, start_delay: float, think_seconds: float, latencies: list[float]) -> None:
    """Complete one session with a mean think time of `think_seconds`, appending to `latencies`."""
    await asyncio.sleep(start_delay)
    time_scale = think_seconds / MEAN_THINK_SECONDS
    client = AsyncParticipantClient(f"{url}/s/test/")
    async with client.http_session:
        latencies.append(await client.load_page())
        while client.step != "done":
            await asyncio.sleep(2 * time_scale)
            await client.send_events(
                "choice_changed", "dwell", "page_left", "page_opened", "viewport", "scroll"
            )
            await asyncio.sleep(random.uniform(3, 23) * time_scale)
            latencies.append(await client.submit_step())


async def run_fixed_load(url: str, participant_count: int) -> None:
    latencies: list[float] = []
    sessions = (
        run_session(url, random.uniform(0, 60), MEAN_THINK_SECONDS, latencies)
        for _ in range(participant_count)
    )
    outcomes = await asyncio.gather(*sessions, return_exceptions=True)
    errors = Counter(repr(outcome)[:80] for outcome in outcomes if outcome)
    print(
        f"{outcomes.count(None):,} of {participant_count:,} finished, with errors {dict(errors)}. "
        f"{len(latencies):,} actions: p95 {compute_p95_ms(latencies):.0f} ms, "
        f"slowest {1_000 * max(latencies):.0f} ms."
    )


async def run_ramp_load(url: str) -> None:
    """Raise the arrival rate until p95 latency exceeds MAX_P95_MS.

    Think time is 1 s, so that the mix of steps reaches a steady state quickly. One client therefore generates
    the load of MEAN_THINK_SECONDS participants.
    """
    latencies: list[float] = []
    tasks = []
    for window_index in itertools.count():
        arrival_count = round(
            WINDOW_SECONDS * INITIAL_ARRIVALS_PER_SECOND * ARRIVAL_GROWTH_PER_WINDOW**window_index
        )
        tasks += [
            asyncio.create_task(run_session(url, random.uniform(0, WINDOW_SECONDS), 1, latencies))
            for _ in range(arrival_count)
        ]
        start_time = time.perf_counter()
        await asyncio.sleep(WINDOW_SECONDS)
        rate = len(latencies) / (time.perf_counter() - start_time)
        p95 = compute_p95_ms(latencies)
        latencies.clear()
        for task in filter(asyncio.Task.done, tasks):
            task.result()  # Propagates the task's exception, if any.
        print(
            f"{rate:.0f} actions a second, as from {rate * MEAN_THINK_SECONDS:,.0f} participants: "
            f"p95 {p95:.0f} ms"
        )
        if p95 > MAX_P95_MS:
            return


def get_database_bytes(installation: Installation) -> int:
    if installation.database_url:
        return int(run_psql("SELECT pg_database_size(current_database())", installation.database_url))
    return (installation.home / "clusterstudy.sqlite3").stat().st_size


def main(participant_count: int) -> None:
    _, max_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_open_files, max_open_files))
    with create_benchmark_installation(CLUSTERSTUDY_SIGN_UPS_PER_HOUR="100000") as installation:
        open_kural_study(installation, "test")
        with ServerProcess(installation) as server:
            if participant_count:
                initial_bytes = get_database_bytes(installation)
                asyncio.run(run_fixed_load(server.url, participant_count))
                max_rss_bytes = max(worker.memory_info().rss for worker in server.find_web_workers())
                bytes_per_session = (get_database_bytes(installation) - initial_bytes) / participant_count
                print(
                    f"{bytes_per_session / 1e3:.0f} KB a session. The larger worker holds "
                    f"{max_rss_bytes / 1e6:.0f} MB."
                )
            asyncio.run(run_ramp_load(server.url))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2_000)
