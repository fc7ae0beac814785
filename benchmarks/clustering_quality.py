"""Extended B-cubed F1 on AMBIENT (Carpineto and Romano, 2008), and on held-out merged Cranfield lists."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from statistics import fmean

from analysis.evaluation.corpus import ambient
from analysis.evaluation.test_lists import TestList, iter_merged_test_lists, iter_topic_test_lists
from benchmarks.harness import get_public_data_path, set_up_temporary_installation
from benchmarks.replication import import_with_topics
from clustering import ALGORITHMS, Algorithm
from clustering.algorithms.topics import Semantic, Topics
from clustering.features.embeddings import load_embedder

FOLD_COUNT = 4
MARGINS = (0.1, 0.12, 0.14, 0.16, 0.18, 0.2, 0.22, 0.25, 0.3)
PARAMETER_GRIDS = {
    "topics": [Topics(margin=margin) for margin in MARGINS],
    "semantic": [
        Semantic(margin=margin, meaning=meaning) for margin, meaning in product(MARGINS, (0.4, 0.55, 0.7, 1))
    ],
}


def compute_f1_scores(algorithm: Algorithm, test_lists: Sequence[TestList]) -> list[float]:
    scores = []
    for test_list in test_lists:
        clusters = algorithm.find_validated_clusters(test_list.results)
        scores.append(test_list.score([cluster.members for cluster in clusters])["b_f1"])
    return scores


def cache_embeddings(test_lists: Iterable[TestList]) -> list[TestList]:
    """Make each list compute its embeddings once, rather than once per point of the parameter grid."""
    cached_lists = list(test_lists)
    for test_list in cached_lists:
        test_list.results.stored_embeddings = cache(
            lambda model, documents=test_list.results.documents: load_embedder(model).embed(documents)
        )
    return cached_lists


def compute_cross_validated_f1(candidates: Sequence[Algorithm], test_lists: Sequence[TestList]) -> float:
    """Score each fold of topics with the candidate that scores highest on the other folds."""
    scores_by_candidate = [compute_f1_scores(candidate, test_lists) for candidate in candidates]
    held_out_scores = []
    for fold in range(FOLD_COUNT):
        best_scores = max(scores_by_candidate, key=lambda scores: sum(scores) - sum(scores[fold::FOLD_COUNT]))
        held_out_scores += best_scores[fold::FOLD_COUNT]
    return fmean(held_out_scores)


def main() -> None:
    set_up_temporary_installation()
    from study.collections.corpus import DatabaseCorpus

    with ambient(get_public_data_path("ambient")) as corpus:
        ambient_lists = cache_embeddings(iter_topic_test_lists(corpus, 100))
    import_with_topics("cranfield")
    merged_lists = cache_embeddings(iter_merged_test_lists(DatabaseCorpus("cranfield"), 0))
    for name, algorithm_class in ALGORITHMS.items():
        if name == "given":
            continue
        line = f"{name}: AMBIENT {fmean(compute_f1_scores(algorithm_class(), ambient_lists)):.3f}"
        if name in PARAMETER_GRIDS:
            line += (
                f", cross-validated {compute_cross_validated_f1(PARAMETER_GRIDS[name], ambient_lists):.3f}"
            )
        merged_f1 = fmean(compute_f1_scores(algorithm_class(), merged_lists))
        print(f"{line}; {len(merged_lists)} merged sets of Cranfield {merged_f1:.3f}")


if __name__ == "__main__":
    main()
