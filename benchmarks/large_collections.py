"""Importing and searching 100,000 and 1,000,000 generated abstracts. It needs about 6 GB of disk."""

import json
import os
import random
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import bm25s
import Stemmer

from benchmarks.generated_text import generate_vocabulary, write_abstracts
from benchmarks.harness import (
    measure_median_latency_ms,
    measure_peak_memory_mb,
    set_up_temporary_installation,
)
from clustering import ALGORITHMS, cluster_and_describe


def time_import(name: str, path: Path) -> tuple[float, float]:
    """Return the wall-clock seconds and the peak RSS in MB of the import command."""
    start_time = time.perf_counter()
    megabytes = measure_peak_memory_mb("import_collection", name, str(path))
    return time.perf_counter() - start_time, megabytes


def time_bm25s(path: Path) -> float:
    with path.open() as file:
        texts = [f"{record['title']} {record['abstract']}" for record in map(json.loads, file)]
    start_time = time.perf_counter()
    terms = bm25s.tokenize(texts, stemmer=Stemmer.Stemmer("english"), show_progress=False)
    bm25s.BM25(k1=1.2, b=0.75).index(terms, show_progress=False)
    print(f"{len(terms.vocab):,} distinct stems in {len(texts):,} abstracts")
    return time.perf_counter() - start_time


def main(sizes: list[int]) -> None:
    home = set_up_temporary_installation()
    from study.collections.searcher import get_current_version, get_searcher

    vocabulary = generate_vocabulary()
    paths = [home / f"{size}.jsonl" for size in sizes]
    for path, size in zip(paths, sizes, strict=True):
        write_abstracts(path, size, vocabulary)
    del vocabulary
    os.sync()

    bm25s_seconds = time_bm25s(paths[0])
    first_seconds = None
    for path in paths:
        seconds, megabytes = time_import(path.stem, path)
        if first_seconds is None:
            first_seconds = seconds
            comparison = f"bm25s {bm25s_seconds:.1f} s, ratio {seconds / bm25s_seconds:.2f}"
        else:
            comparison = f"{seconds / first_seconds:.1f} times the first"
        print(f"import of {int(path.stem):,}: {seconds:.1f} s, {megabytes:.0f} MB; {comparison}")
    os.sync()

    def create_query_task(collection_name: str) -> Callable[[str], object]:
        searcher = get_searcher(get_current_version(collection_name))
        return lambda query: cluster_and_describe(
            searcher.search(query, 50).results, ALGORITHMS["c3m"](), ["D", "E"]
        )

    tasks = {path.stem: create_query_task(path.stem) for path in paths}
    with paths[0].open() as file:
        sampled_lines = random.Random(0).sample(list(islice(file, 50_000)), 800)
    titles = [json.loads(line)["title"].split() for line in sampled_lines]
    for word_count, sample in ((4, titles[:400]), (10, titles[400:])):
        latencies = measure_median_latency_ms(tasks, [" ".join(title[:word_count]) for title in sample])
        summary = ", ".join(f"{latency:.2f} ms on {int(name):,}" for name, latency in latencies.items())
        ratio = latencies[paths[-1].stem] / latencies[paths[0].stem]
        print(f"query of {word_count} words to clusters: {summary}; ratio {ratio:.2f}")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100_000, 1_000_000])
