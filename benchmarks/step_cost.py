"""Latency of each step of Kural's study, with two conditions and a quota: new, and after 10,000 sessions.

A fifth of those sessions are abandoned. Measurements of the two servers are interleaved. It uses SQLite, or
the server in DATABASE_URL.
"""

import asyncio
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from benchmarks.crowd import (
    AsyncParticipantClient,
    copy_session,
    create_benchmark_installation,
    open_kural_study,
)
from tests.support.installations import ServerProcess, run_psql

SESSION_COUNT = 10_000
TIMED_SESSION_COUNT = 30


async def run_session(server: ServerProcess, latencies_by_step: dict[str, list[float]]) -> None:
    client = AsyncParticipantClient(f"{server.url}/s/test/")
    async with client.http_session:
        latencies_by_step["link"].append(await client.load_page())
        while (step := client.step) != "done":
            latencies_by_step[step].append(await client.submit_step())


async def compare_step_latencies(small_server: ServerProcess, large_server: ServerProcess) -> None:
    await run_session(large_server, defaultdict(list))
    copy_session(large_server.installation, SESSION_COUNT)
    abandon_sessions = (
        f"Session.objects.filter(number__gt={SESSION_COUNT * 0.8})"
        ".update(status='active', seen_at='2020-01-01T00:00Z')"
    )
    large_server.installation.run("shell", "-c", abandon_sessions)
    if large_server.installation.database_url:  # Autovacuum would have run during real sessions.
        for server in (small_server, large_server):
            run_psql("VACUUM ANALYZE", server.installation.database_url)
    small_latencies = defaultdict(list)
    large_latencies = defaultdict(list)
    for _ in range(TIMED_SESSION_COUNT):
        await run_session(small_server, small_latencies)
        await run_session(large_server, large_latencies)
    for step in small_latencies:
        small_ms = 1_000 * median(small_latencies[step])
        large_ms = 1_000 * median(large_latencies[step])
        print(f"{step}: {small_ms:.1f} ms, then {large_ms:.1f} ms, {large_ms / small_ms:.2f} times")


def main() -> None:
    with ExitStack() as stack:
        servers = []
        for _ in range(2):
            installation = stack.enter_context(create_benchmark_installation())
            open_kural_study(
                installation, "test", ("sessions: 3", "quota: 20000\nconditions: [{id: a}, {id: b}]")
            )
            servers.append(stack.enter_context(ServerProcess(installation, worker_count=1)))
        asyncio.run(compare_step_latencies(*servers))


if __name__ == "__main__":
    main()
