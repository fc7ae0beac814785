"""Latency from a query to Rep-D and Rep-E, compared with a baseline of bm25s and scikit-learn."""

import random

import bm25s
import Stemmer
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.harness import get_public_data_path, measure_median_latency_ms, set_up_temporary_installation
from clustering import ALGORITHMS, cluster_and_describe
from search.reading import read_documents
from search.text import TextSettings


def main() -> None:
    set_up_temporary_installation()
    from study.collections.importer import import_collection
    from study.collections.searcher import get_searcher

    documents = list(read_documents([get_public_data_path("acl-abstracts.jsonl")]))
    version = import_collection("acl", documents, TextSettings())

    def run_clusterstudy(query: str) -> object:
        results = get_searcher(version).search(query, 50).results
        return cluster_and_describe(results, ALGORITHMS["c3m"](), ["D", "E"])

    texts = [f"{document.title} {document.abstract}" for document in documents]
    stemmer = Stemmer.Stemmer("english")
    retriever = bm25s.BM25(k1=1.2, b=0.75)
    retriever.index(bm25s.tokenize(texts, stemmer=stemmer, show_progress=False), show_progress=False)

    def run_baseline(query: str) -> object:
        terms = bm25s.tokenize(query, stemmer=stemmer, show_progress=False)
        indices = retriever.retrieve(terms, k=50, show_progress=False).documents[0]
        vectors = TfidfVectorizer(stop_words="english").fit_transform([texts[index] for index in indices])
        return KMeans(n_clusters=5, random_state=0).fit(vectors)

    titles = [document.title for document in random.Random(0).sample(documents, 400)]
    query_sets = {
        "four words": [" ".join(title.split()[-4:]) for title in titles],
        "whole titles": titles,
    }
    for name, queries in query_sets.items():
        latencies = measure_median_latency_ms(
            {"clusterstudy": run_clusterstudy, "baseline": run_baseline}, queries
        )
        print(
            f"{name}: clusterstudy {latencies['clusterstudy']:.2f} ms, "
            f"bm25s and scikit-learn {latencies['baseline']:.2f} ms, "
            f"ratio {latencies['clusterstudy'] / latencies['baseline']:.2f}"
        )


if __name__ == "__main__":
    main()
