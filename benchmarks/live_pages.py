"""Server latency of each browse view of 200 results, compared with that of the ranked list."""

import json
import random
import re
import time
from collections import defaultdict

import numpy as np
from django.http import HttpResponse
from django.test import Client

from benchmarks.harness import get_public_data_path, set_up_temporary_installation
from search.reading import read_documents
from search.text import TextSettings

QUERY_COUNT = 60
ACTIONS_BY_STEP = {
    "views": [
        *("view-clusters", "enter-1", "back", "zoom-clusters", "back", "view-sites", "view-combined"),
        *("view-index", "zoom-index", "back", "zoom-combined", "back", "view-list"),
    ],
    "dismissing": ["dismiss-1"],
}


def submit_page(client: Client, page: HttpResponse, action: str = "next", **fields: str) -> HttpResponse:
    html = page.content.decode()
    hidden_fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', html))
    url = re.search(r'<form method="post" action="([^"]*)"', html)[1]
    response = client.post(url, hidden_fields | fields | {"action": action}, follow=True)
    assert b"nothing was changed" not in response.content
    return response


def build_study_document(algorithm: str) -> dict[str, object]:
    steps = [
        {"type": "instructions", "id": "start"},
        {"type": "query", "id": "query", "results": 200, "min_results": 200, "algorithm": algorithm},
        {
            "type": "browse",
            "id": "views",
            "views": ["list", "sites", "clusters", "index", "combined"],
            "zoom": True,
        },
        {"type": "browse", "id": "dismissing", "exclusion": "feedback"},
        {"type": "done", "id": "done"},
    ]
    return {
        "slug": algorithm,
        "title": "-",
        "collection": "acl",
        "steps": [step | {"title": "-"} for step in steps],
    }


def measure_action_latencies_ms(client: Client, slug: str, queries: list[str]) -> dict[str, list[float]]:
    """Run one session per query, and return the latencies of each action."""
    checked_entries = {f"entry-{position}": "on" for position in range(1, 6)}
    latencies = defaultdict(list)
    for query in queries:
        query_page = submit_page(client, client.get(f"/s/{slug}/"))
        page = submit_page(client, query_page, query=query)
        if b'data-step="browse"' not in page.content:  # The query has too few results.
            continue
        for actions in ACTIONS_BY_STEP.values():
            for action in actions:
                start_time = time.perf_counter()
                page = submit_page(client, page, action, **checked_entries)
                latencies[action].append(1_000 * (time.perf_counter() - start_time))
            page = submit_page(client, page)
    return latencies


def main() -> None:
    set_up_temporary_installation()
    from study.collections.importer import import_collection
    from study.definition.yaml_loader import YamlSource
    from study.services.studies import load_study

    documents = list(read_documents([get_public_data_path("acl-abstracts.jsonl")]))
    import_collection("acl", documents, TextSettings())
    queries = [document.title for document in random.Random(0).sample(documents, QUERY_COUNT)]
    client = Client(headers={"host": "127.0.0.1"})

    for algorithm in ("stc", "c3m", "topics"):
        load_study(YamlSource(json.dumps(build_study_document(algorithm)), "study"), "open")
        latencies = measure_action_latencies_ms(client, algorithm, queries)
        p95_by_action = {action: np.percentile(values, 95) for action, values in latencies.items()}
        print(
            f"{algorithm}, {len(latencies['view-list'])} queries, p95 in ms:",
            *(f"{action} {p95:.0f}," for action, p95 in p95_by_action.items()),
        )
        max_overhead = max(p95_by_action.values()) - p95_by_action["view-list"]
        print(f"  The slowest takes {max_overhead:.0f} ms longer than the list.")


if __name__ == "__main__":
    main()
