"""Clustering latency from raw text to labels, relative to TfidfVectorizer as a proxy for Carrot2."""

import json
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from more_itertools import chunked
from sklearn.feature_extraction.text import TfidfVectorizer

from analysis.evaluation.corpus import Corpus
from benchmarks.harness import (
    get_public_data_path,
    measure_median_latency_ms,
    measure_peak_memory_mb,
    set_up_temporary_installation,
)
from clustering import ALGORITHMS, Results
from search.documents import Document
from search.reading import read_documents
from search.text import TextSettings
from search.topics.ambient import read_ambient

REPEAT_COUNT = 7
MAX_SPLIT_DOCUMENTS = 4_000

type ResultLists = dict[str, tuple[str, list[Document]]]
"""The query and the documents of each list, by list id."""


def create_clustering_task(
    name: str, result_lists: ResultLists, corpus: Corpus | None = None
) -> Callable[[str], object]:
    """Return a function that clusters a list: from raw text, or from the analysed text stored in `corpus`."""
    algorithm = ALGORITHMS[name]()
    algorithm.prepare()
    if corpus is None:
        return lambda list_id: algorithm.cluster(Results.from_documents(*result_lists[list_id]))
    # Each repeat needs a new Results, because an instance caches intermediate values.
    unused_results = {
        list_id: [
            corpus.load_results(query, [document.id for document in documents]) for _ in range(REPEAT_COUNT)
        ]
        for list_id, (query, documents) in result_lists.items()
    }
    return lambda list_id: algorithm.cluster(unused_results[list_id].pop())


def compare_with_tfidf(
    result_lists: ResultLists, algorithm_names: list[str], corpus: Corpus | None = None
) -> str:
    """Return each algorithm's median latency and its ratio to that of TfidfVectorizer, as one line."""
    texts = {
        list_id: [f"{document.title} {document.abstract}" for document in documents]
        for list_id, (_, documents) in result_lists.items()
    }
    tasks: dict[str, Callable[[str], object]] = {
        "tf-idf": lambda list_id: TfidfVectorizer().fit_transform(texts[list_id])
    }
    for name in algorithm_names:
        tasks[name] = create_clustering_task(name, result_lists)
    if corpus:
        tasks["stc in a study"] = create_clustering_task("stc", result_lists, corpus)
    latencies = measure_median_latency_ms(tasks, list(result_lists) * REPEAT_COUNT)
    return ", ".join(
        f"{name} {latency:.1f} ms ({latency / latencies['tf-idf']:.2f})"
        for name, latency in latencies.items()
    )


def split_into_lists(documents: list[Document], list_length: int) -> ResultLists:
    chunks = chunked(documents[:MAX_SPLIT_DOCUMENTS], list_length)
    return {str(index): ("", chunk) for index, chunk in enumerate(chunks)}


def measure_stc_seconds(documents: list[Document]) -> float:
    durations = []
    for _ in range(REPEAT_COUNT):
        start_time = time.perf_counter()
        ALGORITHMS["stc"]().cluster(Results.from_documents("", documents))
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)


def measure_stc_memory_mb(documents: list[Document], input_path: Path) -> float:
    records = [
        {"id": document.id, "title": document.title, "abstract": document.abstract} for document in documents
    ]
    input_path.write_text(json.dumps({"query": "", "documents": records}))
    return measure_peak_memory_mb("cluster", str(input_path), "--algorithm", "stc", "--json")


def main() -> None:
    home = set_up_temporary_installation()
    from study.collections.corpus import DatabaseCorpus
    from study.collections.importer import import_collection

    ambient_lists = {
        topic.id: (topic.query, documents)
        for topic, documents in read_ambient(get_public_data_path("ambient"))
    }
    snippets = [document for _, documents in ambient_lists.values() for document in documents]
    abstracts = list(read_documents([get_public_data_path("acl-abstracts.jsonl")]))
    import_collection("ambient", snippets, TextSettings())
    main_names = ["stc", "topics", "c3m"]
    all_names = [name for name in ALGORITHMS if name not in ("given", "semantic")]

    print("100 snippets:", compare_with_tfidf(ambient_lists, all_names, DatabaseCorpus("ambient")))
    long_lists = split_into_lists(snippets, 1_000)
    print("1,000 snippets:", compare_with_tfidf(long_lists, all_names, DatabaseCorpus("ambient")))
    print("50 abstracts:", compare_with_tfidf(split_into_lists(abstracts[:1_000], 50), main_names))
    print("1,000 abstracts:", compare_with_tfidf(split_into_lists(abstracts, 1_000), main_names))

    # No single data set has 10,000 documents, so all four are pooled and shuffled.
    cranfield = read_documents([get_public_data_path("cranfield/cran.all.1400")])
    cisi = read_documents([get_public_data_path("cisi/CISI.ALL")])
    pooled = [
        Document(str(index), document.title, document.abstract)
        for index, document in enumerate([*snippets, *abstracts, *cranfield, *cisi])
    ]
    random.Random(0).shuffle(pooled)
    small_seconds = measure_stc_seconds(pooled[:1_000])
    large_seconds = measure_stc_seconds(pooled[:10_000])
    megabytes = measure_stc_memory_mb(pooled[:10_000], home / "list.jsonl")
    print(
        f"stc: {small_seconds:.3f} s for 1,000 and {large_seconds:.2f} s for 10,000 "
        f"({large_seconds / small_seconds:.1f} times), {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    main()
