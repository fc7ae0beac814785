"""The latency of each feature through each of its interfaces, on a small and a large input, as a table.

Times are wall-clock seconds: a command includes its start-up, and a job is timed until its result is
available. An operation under two seconds is the median of three runs. All documents but
AMBIENT's are generated.
"""

import asyncio
import io
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import analysis
from benchmarks.crowd import JUDGING_STUDY_TEMPLATE, QUERIES, AsyncParticipantClient
from benchmarks.generated_text import generate_vocabulary, write_abstracts
from benchmarks.harness import get_public_data_path
from benchmarks.researcher import ResearcherClient, unique_names
from clustering import ALGORITHMS, Results, cluster_and_describe
from clustering.features.embeddings import DEFAULT_EMBEDDING_MODEL
from search.reading import read_documents
from tests.support.installations import ServerProcess, create_temporary_installation
from tests.support.processes import wait_until

INTERFACES = ("Pages", "API", "Command", "Python")
RUN_COUNT = 3
MAX_REPEATED_SECONDS = 2
_BROWSE_SETTINGS = "views: [list, clusters, index], new_queries: false"

type Operations = dict[str, Callable[[], object]]
"""The operation that exercises one feature, by interface."""


def load_study_yaml(client: ResearcherClient, study_yaml: str, *options: str) -> None:
    path = client.make_unique_path()
    path.write_text(study_yaml)
    client.run("load_study", path, *options)


def load_preset(client: ResearcherClient, slug: str, preset: str) -> None:
    load_study_yaml(client, client.run("new_study", slug, "--from", preset, "--collection", "large"))


def build_import_operations(client: ResearcherClient, path: Path) -> Operations:
    def import_in_console() -> None:
        client.request_page("uploads/")
        files = {"files": (path.name, path.read_bytes())}
        preview = client.request_page("uploads/", {"name": next(unique_names)}, files=files)
        form = {"action": "import", "language": "english", "stemming": "weak"}
        client.wait_for_job(client.request_page(preview.url, form))

    def import_by_api() -> None:
        files = {"files": (path.name, path.read_bytes())}
        response = client.request_api("collections/", "POST", data={"name": next(unique_names)}, files=files)
        upload_id = response.json()["id"]
        wait_until(lambda: client.request_api(f"uploads/{upload_id}/").json()["status"] == "done")

    return {
        "Pages": import_in_console,
        "API": import_by_api,
        "Command": lambda: client.run("import_collection", next(unique_names), path),
    }


def build_topic_import_operations(client: ResearcherClient, topic_count: int) -> Operations:
    topics_path = client.make_unique_path(".tsv")
    topics_path.write_text("".join(f"{topic_id}\t{QUERIES[topic_id]}\n" for topic_id in range(topic_count)))
    qrels_path = client.make_unique_path(".txt")
    qrels_path.write_text(
        "".join(
            f"{topic_id} 0 {topic_id + offset} 1\n"
            for topic_id in range(topic_count)
            for offset in range(100)
        )
    )
    files = {"topics": topics_path.read_bytes(), "judgements": qrels_path.read_bytes()}
    return {
        "Pages": lambda: client.wait_for_job(client.request_page("collections/small/", {}, files=files)),
        "Command": partial(client.run, "import_topics", "small", topics_path, qrels_path),
    }


def build_embedding_operations(client: ResearcherClient, path: Path) -> Operations:
    """Embeddings are stored, so each run of each of the two interfaces gets a new collection."""
    collection_names = [next(unique_names) for _ in range(2 * RUN_COUNT)]
    for name in collection_names:
        client.run("import_collection", name, path)

    def embed_by_api() -> None:
        route = f"collections/{collection_names.pop()}/embeddings/"
        client.request_api(route, "POST", json={"model": DEFAULT_EMBEDDING_MODEL})
        wait_until(lambda: client.request_api(route).json()["results"][0]["is_complete"])

    return {"API": embed_by_api, "Command": lambda: client.run("embed", collection_names.pop())}


def build_search_operations(client: ResearcherClient, top: int) -> Operations:
    return {
        "API": partial(
            client.request_api, "collections/large/search/", params={"query": QUERIES[0], "top": top}
        ),
        "Command": partial(client.run, "search", "large", QUERIES[0], "--top", top, "--json"),
    }


def build_clustering_operations(client: ResearcherClient, top: int, algorithm_name: str) -> Operations:
    results_path = client.make_unique_path(".jsonl")
    results_path.write_text(client.run("search", "large", QUERIES[1], "--top", top, "--json"))
    documents = list(read_documents([results_path]))
    assert len(documents) == top
    parameters = {"query": QUERIES[1], "algorithm": algorithm_name, "top": top}
    playground_parameters = parameters | {"settings": "query, in the condition default"}
    return {
        "Pages": partial(client.request_page, f"studies/top-{top}/playground/", params=playground_parameters),
        "API": partial(client.request_api, "collections/large/clusters/", params=parameters),
        "Command": partial(client.run, "cluster", results_path, "--algorithm", algorithm_name, "--json"),
        "Python": lambda: cluster_and_describe(
            Results.from_documents(QUERIES[1], documents), ALGORITHMS[algorithm_name]()
        ),
    }


def build_publishing_operations(client: ResearcherClient, preset: str) -> Operations:
    def publish_in_console() -> None:
        slug = next(unique_names)
        client.request_page("new-study/", {"slug": slug, "start": preset, "collection": "large"})
        client.request_page(f"studies/{slug}/versions/", {"revision": 0})

    def publish_by_api() -> None:
        slug = next(unique_names)
        client.request_api("studies/", "POST", json={"slug": slug, "template": preset, "collection": "large"})
        client.request_api(f"studies/{slug}/versions/", "POST", json={"revision": 0})

    return {
        "Pages": publish_in_console,
        "API": publish_by_api,
        "Command": lambda: load_preset(client, next(unique_names), preset),
    }


def build_session_operations(client: ResearcherClient, slug: str) -> Operations:
    async def run_session() -> None:
        participant = AsyncParticipantClient(f"{client.url}/s/{slug}/")
        async with participant.http_session:
            await participant.advance_to("done")

    return {"Pages": lambda: asyncio.run(run_session())}


def build_browse_operations(client: ResearcherClient, top: int) -> Operations:
    slug = f"live-{top}"
    study_yaml = JUDGING_STUDY_TEMPLATE.format(
        slug=slug, collection="large", results=f"{top}, algorithm: stc"
    )
    load_study_yaml(client, study_yaml.replace("type: judge", f"type: browse, {_BROWSE_SETTINGS}"), "--open")

    async def browse_results() -> None:
        participant = AsyncParticipantClient(f"{client.url}/s/{slug}/")
        async with participant.http_session:
            await participant.advance_to("browse")
            for action in ("open-1", "mark", "back", "view-index", "view-clusters", "enter-1", "next"):
                await participant.submit_step(action)

    return {"Pages": lambda: asyncio.run(browse_results())}


def iter_study_data_features(
    client: ResearcherClient, participant_count: int
) -> Iterator[tuple[str, Operations]]:
    """Yield the features that use a study's data. Each must be run before the next is requested."""
    slug = f"of-{participant_count}"
    route = f"studies/{slug}/"
    load_preset(client, slug, "kural-1999")
    simulation_form = {"participants": participant_count, **analysis.Behaviour().model_dump()}
    operations: Operations = {
        "Pages": lambda: client.wait_for_job(client.request_page(f"{route}simulate/", simulation_form)),
        "Command": partial(client.run, "simulate", slug, "--participants", participant_count, "--replace"),
    }
    yield "Simulate (the page also reports)", operations

    # Relabel the simulated participants as real, so that every page includes them.
    client.run("shell", "-c", "Participant.objects.update(kind='real')")
    export_directory = client.make_unique_path()
    client.run("export", slug, export_directory)
    session_number = client.request_api(f"{route}sessions/").json()["results"][0]["number"]
    yield "Watch", {"Pages": partial(client.request_page, route)}

    operations = {
        "Pages": partial(client.request_page, f"{route}sessions/"),
        "API": partial(client.request_api, f"{route}sessions/"),
    }
    yield "List sessions", operations

    operations = {
        "Pages": partial(client.request_page, f"{route}sessions/{session_number}/"),
        "API": partial(client.request_api, f"{route}sessions/{session_number}/events/"),
    }
    yield "Replay, or read the events", operations

    def export_by_command(suffix: str) -> None:
        client.run("export", slug, client.make_unique_path(suffix))

    for feature, file_name in (("Export a zip", "all.zip"), ("Export a workbook", "workbook.xlsx")):
        operations = {
            "Pages": partial(client.request_page, f"{route}export/{file_name}"),
            "API": partial(client.request_api, f"{route}export/{file_name}"),
            "Command": partial(export_by_command, Path(file_name).suffix),
        }
        yield feature, operations

    operations = {
        "API": partial(client.request_api, f"{route}analysis/"),
        "Command": partial(client.run, "analyse", export_directory, "--json"),
        "Python": lambda: analysis.analyse(export_directory).to_json(),
    }
    yield "Analyse to JSON", operations

    def analyse_in_console() -> None:
        files = {"codes": io.BytesIO(b"session,question,code\n")}  # A codes file bypasses the report cache.
        client.wait_for_job(client.request_page(f"{route}analysis/", {"kind": "real", "k": 2}, files=files))

    def analyse_by_command() -> None:
        report_path = client.make_unique_path(".html")
        client.run("analyse", export_directory, "--report", report_path, "--files", client.make_unique_path())

    operations = {
        "Pages": analyse_in_console,
        "Command": analyse_by_command,
        "Python": lambda: analysis.analyse(export_directory).write_files(client.make_unique_path()),
    }
    yield "Report with all its files", operations

    session_numbers = (
        session["number"] for session in client.request_api(f"{route}sessions/").json()["results"]
    )
    operations = {
        "Pages": lambda: client.request_page(f"{route}sessions/{next(session_numbers)}/erase/", {}),
        "API": lambda: client.request_api(f"{route}sessions/{next(session_numbers)}/", "DELETE"),
    }
    yield "Erase a participant", operations


def iter_offline_features(
    client: ResearcherClient, *, is_large: bool
) -> Iterator[tuple[str, str, Operations]]:
    """Yield the features that need no study."""
    session_count = 10 if is_large else 1
    top = 100 if is_large else 20
    ambient_path = get_public_data_path("ambient")

    def compute_sample_size() -> int | None:
        return analysis.power_curve(
            difference=0.05, behaviour=analysis.Behaviour(sessions=session_count)
        ).needed

    def evaluate_stc() -> None:
        with analysis.ambient(ambient_path) as corpus:
            analysis.evaluate(corpus, ["stc"], top=top).to_json()

    def run_facet_experiments() -> None:
        with analysis.ambient(ambient_path) as corpus:
            analysis.facet_experiments(corpus).to_json()

    operations: Operations = {
        "Command": partial(client.run, "power", "--difference", 5, "--sessions", session_count),
        "Python": compute_sample_size,
    }
    yield "Power", "1 / 10 sessions each", operations

    operations = {
        "Command": partial(
            client.run, "evaluate", ambient_path, "--algorithm", "stc", "--top", top, "--json"
        ),
        "Python": evaluate_stc,
    }
    yield "Evaluate `stc` on AMBIENT", "top 20 / 100", operations

    if is_large:
        operations = {
            "Command": partial(client.run, "facets", ambient_path, "--json"),
            "Python": run_facet_experiments,
        }
        yield "Facets on AMBIENT", "44 topics", operations


def iter_features(client: ResearcherClient, input_directory: Path) -> Iterator[tuple[str, str, Operations]]:
    """Yield (feature, input sizes, operations), first for a feature's small input and later for its large."""
    vocabulary = generate_vocabulary()
    for name, document_count in (("small", 700), ("large", 45_000)):
        path = input_directory / f"{name}.jsonl"
        write_abstracts(path, document_count, vocabulary)
        client.run("import_collection", name, path)
        backup_operations: Operations = {"Command": lambda: client.run("backup", client.make_unique_path())}
        yield "Back up", "700 / 45,000 documents and up", backup_operations
        yield "Import", "700 / 45,000 documents", build_import_operations(client, path)
        yield "Reindex", "700 / 45,000 documents", {"Command": partial(client.run, "reindex", name)}
    for size in (20, 500):
        path = input_directory / f"{size}.jsonl"
        write_abstracts(path, size, vocabulary)
        yield "Embed", "20 / 500 documents", build_embedding_operations(client, path)
        yield (
            "Import topics",
            "20 / 500, with 100 judgements each",
            build_topic_import_operations(client, size),
        )
    for top in (40, 800):
        slug = f"top-{top}"
        load_study_yaml(
            client, JUDGING_STUDY_TEMPLATE.format(slug=slug, collection="large", results=top), "--open"
        )
        yield "Take a study, all pages", "40 / 800 judgements", build_session_operations(client, slug)
        yield "Browse, with seven clicks", "40 / 800 results", build_browse_operations(client, top)
        yield "Search", "40 / 800 results", build_search_operations(client, top)
        for name in ("c3m", "stc", "topics", "kmeans"):
            yield f"Cluster with `{name}`", "40 / 800 results", build_clustering_operations(client, top, name)
    for preset in ("minimal", "kural-1999-abc"):
        operations = build_publishing_operations(client, preset)
        yield "Start and publish a study", "`minimal` / `kural-1999-abc`", operations
    for participant_count in (12, 240):
        for feature, operations in iter_study_data_features(client, participant_count):
            yield feature, "12 / 240 participants", operations
    yield from iter_offline_features(client, is_large=False)
    yield from iter_offline_features(client, is_large=True)


def measure_median_seconds(operation: Callable[[], object]) -> float:
    durations: list[float] = []
    while len(durations) < RUN_COUNT and max(durations, default=0) < MAX_REPEATED_SECONDS:
        start_time = time.perf_counter()
        operation()
        durations.append(time.perf_counter() - start_time)
    return median(durations)


def format_seconds(seconds: float) -> str:
    return f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.2g}"


def main() -> None:
    rows: dict[tuple[str, str], dict[str, list[str]]] = {}
    with (
        create_temporary_installation() as installation,
        TemporaryDirectory() as input_directory,
        ServerProcess(installation) as server,
    ):
        client = ResearcherClient(installation, server.url)
        for feature, sizes, operations in iter_features(client, Path(input_directory)):
            row = rows.setdefault((feature, sizes), {})
            for interface, operation in operations.items():
                duration = format_seconds(measure_median_seconds(operation))
                row.setdefault(interface, []).append(duration)
                print(f"{feature}, {interface}: {duration} s", file=sys.stderr)
    print(f"| Feature | Small / large | {' | '.join(INTERFACES)} |\n{'| --- ' * 6}|")
    for labels, row in rows.items():
        cells = [" / ".join(row.get(interface, ())) for interface in INTERFACES]
        print(f"| {' | '.join([*labels, *cells])} |")


if __name__ == "__main__":
    main()
