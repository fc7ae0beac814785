"""Measures the CPU time of the data hash for 10,000 sessions of 50 results."""

import time
from random import Random

from analysis.dataset.fingerprint import compute_data_hash
from analysis.dataset.records import (
    ClusterData,
    QuestionData,
    RankingData,
    ResultData,
    SearchData,
    SessionData,
    StudyData,
)

SESSION_COUNT = 10_000
RESULT_COUNT = 50
CLUSTER_COUNT = 5
COLLECTION_SIZE = 100_000
QUESTIONS = [QuestionData("post", f"q{index}", kind="scale", options=tuple("abcde")) for index in range(15)]


def generate_search(search_id: str, rng: Random) -> SearchData:
    session = SessionData(search_id, search_id)
    session.seconds_by_step = {f"step{index}": rng.uniform(1, 300) for index in range(8)}
    session.answers = {question: rng.choice(["", 1.0, 2.0, 3.0, 4.0, 5.0]) for question in QUESTIONS}
    search = SearchData(search_id, session)
    document_ids = [f"d{number}" for number in rng.sample(range(COLLECTION_SIZE), RESULT_COUNT)]
    for rank, document_id in enumerate(document_ids, 1):
        search.results[document_id] = ResultData(
            rank, rng.uniform(0, 20), rank, 1999, rng.randrange(2), judged=True, relevant=rng.random() < 0.4
        )
    for index in range(CLUSTER_COUNT):
        members = document_ids[index::CLUSTER_COUNT]
        search.clusters[str(index)] = ClusterData({member: rng.random() for member in members})
    for representation in "DE":
        ranks: dict[str, int | None] = {cluster_id: int(cluster_id) + 1 for cluster_id in search.clusters}
        search.rankings[representation] = RankingData(ranks, ranks)
    return search


def main() -> None:
    rng = Random(0)
    searches = [generate_search(str(number), rng) for number in range(SESSION_COUNT)]
    study = StudyData(searches, [search.session for search in searches], has_session_table=True)
    start_time = time.process_time()
    compute_data_hash(study)
    print(f"{time.process_time() - start_time:.2f} s")


if __name__ == "__main__":
    main()
