"""Retrieval and clustering on the 76 judged queries of CISI (Fox, 1983)."""

from collections import Counter
from pathlib import Path
from statistics import mean

import ir_measures

from benchmarks.harness import get_public_data_path, set_up_temporary_installation
from clustering import ALGORITHMS
from search.files.input_file import InputFile
from search.reading import read_documents
from search.text import TextSettings
from search.topics import load_qrels, read_topics


def measure(data_directory: Path) -> dict:
    """Return MAP at depth 1,000, and statistics of the C3M clusterings of the top 50 results."""
    from study.collections.importer import import_collection
    from study.collections.searcher import get_searcher

    documents = read_documents([data_directory / "CISI.ALL"])
    searcher = get_searcher(import_collection("cisi", documents, TextSettings()))
    topics = read_topics(InputFile(data_directory / "CISI.QRY"))
    load_qrels(InputFile(data_directory / "CISI.REL"), topics)
    judged_topics = [topic for topic in topics if topic.grades]
    qrels = {topic.id: topic.grades for topic in judged_topics}

    run = {}
    clusterings = []
    overlap_counts = []
    for topic in judged_topics:
        ranking = searcher.search(topic.query, 1000)
        run[topic.id] = {
            document.id: score
            for document, score in zip(ranking.results.documents, ranking.scores, strict=True)
        }
        clusters = ALGORITHMS["c3m"]().cluster(searcher.search(topic.query, 50).results).clusters
        clusterings.append(clusters)
        membership_counts = Counter(member for cluster in clusters for member in cluster.members)
        overlap_counts.append(sum(count > 1 for count in membership_counts.values()))
    return {
        "MAP": ir_measures.calc_aggregate([ir_measures.AP], qrels, run)[ir_measures.AP],
        "searches by number of clusters": dict(sorted(Counter(map(len, clusterings)).items())),
        "seed power": mean(mean(cluster.seed_power for cluster in clusters) for clusters in clusterings),
        "overlapping documents": mean(overlap_counts),
    }


if __name__ == "__main__":
    set_up_temporary_installation()
    for name, value in measure(get_public_data_path("cisi")).items():
        print(f"{name}: {value}")
