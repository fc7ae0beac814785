"""The effect of slow background workloads on the p95 latency of judgements.

150 simulated participants submit 100 judgements a second. A baseline is measured just before each workload.
It uses SQLite, or the server in DATABASE_URL.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web

from benchmarks.crowd import (
    JUDGING_STUDY_TEMPLATE,
    AsyncParticipantClient,
    close_clients,
    compute_p95_ms,
    copy_session,
    create_benchmark_installation,
    open_kural_study,
)
from benchmarks.generated_text import generate_vocabulary, write_abstracts
from tests.support.installations import ApiClient, Installation, ServerProcess
from tests.support.processes import find_free_port

JUDGE_COUNT = 150
MEAN_THINK_SECONDS = 1.5
BASELINE_SECONDS = 10
ENGINE_DELAY_SECONDS = 5
SEARCH_COUNT = 50
SESSION_COUNT = 10_000


async def handle_slow_search(request: web.Request) -> web.Response:
    await asyncio.sleep(ENGINE_DELAY_SECONDS)
    results = [{"url": f"http://example.org/{index}", "title": f"Page {index}"} for index in range(20)]
    return web.json_response({"results": results})


async def start_slow_engine(port: int) -> web.AppRunner:
    application = web.Application()
    application.router.add_get("/search", handle_slow_search)
    runner = web.AppRunner(application)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    return runner


async def run_slow_searches(url: str) -> None:
    async def run_search(client: AsyncParticipantClient) -> None:
        await asyncio.sleep(random.uniform(0, ENGINE_DELAY_SECONDS))
        await client.advance_to("judge")

    clients = [AsyncParticipantClient(f"{url}/s/web/") for _ in range(SEARCH_COUNT)]
    await asyncio.gather(*map(run_search, clients))
    await close_clients(clients)


def import_abstracts(api: ApiClient, content: bytes) -> None:
    status_path = api.upload_collection("more", content)
    while not api.is_import_done(status_path):
        time.sleep(1)


def fetch_route(api: ApiClient, path: str) -> None:
    assert api.get(path).status == 200


async def measure_interference(installation: Installation, url: str, engine_port: int) -> None:
    engine = await start_slow_engine(engine_port)
    first_client = AsyncParticipantClient(f"{url}/s/large/")
    await first_client.advance_to("done")
    copy_session(installation, SESSION_COUNT)
    abstracts_path = installation.home / "more.jsonl"
    write_abstracts(abstracts_path, 100_000, generate_vocabulary())
    api = ApiClient(url, installation.create_api_token())
    latencies: list[float] = []

    async def submit_judgements(client: AsyncParticipantClient) -> None:
        while True:
            await asyncio.sleep(random.uniform(0, 2 * MEAN_THINK_SECONDS))
            latencies.append(await client.submit_step())

    async def measure_p95_during(workload: Awaitable[object]) -> float:
        latencies.clear()
        await workload
        return compute_p95_ms(latencies)

    clients = [AsyncParticipantClient(f"{url}/s/test/") for _ in range(JUDGE_COUNT)]
    await asyncio.gather(*(client.advance_to("judge") for client in clients))
    foreground_load = asyncio.gather(*map(submit_judgements, clients))
    workloads: dict[str, Callable[[], Awaitable[object]]] = {
        f"{SEARCH_COUNT} searches of {ENGINE_DELAY_SECONDS} s": partial(run_slow_searches, url),
        "Upload and import of 100,000 abstracts": partial(
            asyncio.to_thread, import_abstracts, api, abstracts_path.read_bytes()
        ),
        f"Export of {SESSION_COUNT:,} sessions": partial(
            asyncio.to_thread, fetch_route, api, "studies/large/export/all.zip"
        ),
        f"Analysis of {SESSION_COUNT:,} sessions": partial(
            asyncio.to_thread, fetch_route, api, "studies/large/analysis/"
        ),
    }
    for name, run_workload in workloads.items():
        baseline_p95 = await measure_p95_during(asyncio.sleep(BASELINE_SECONDS))
        start_time = time.perf_counter()
        loaded_p95 = await measure_p95_during(run_workload())
        print(
            f"{name} ({time.perf_counter() - start_time:.0f} s): p95 {baseline_p95:.1f} to "
            f"{loaded_p95:.1f} ms, {loaded_p95 / baseline_p95:.2f} times"
        )
    assert not foreground_load.done(), foreground_load.exception()
    foreground_load.cancel()
    await asyncio.gather(
        foreground_load, close_clients([first_client, *clients]), engine.cleanup(), return_exceptions=True
    )


def main() -> None:
    port = find_free_port()
    with create_benchmark_installation(
        CLUSTERSTUDY_WEB_SOURCES=f"slow=http://127.0.0.1:{port}"
    ) as installation:
        installation.run("connect_collection", "web", "--web")
        installation.open_study(JUDGING_STUDY_TEMPLATE.format(slug="web", collection="web", results=20))
        installation.open_study(
            JUDGING_STUDY_TEMPLATE.format(slug="test", collection="abstracts", results=250)
        )
        open_kural_study(installation, "large")
        with ServerProcess(installation) as server:
            asyncio.run(measure_interference(installation, server.url, port))


if __name__ == "__main__":
    main()
