"""The measures of cluster rankings. Each computes two sides, a and b, for any ranking of the clusters."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from analysis.comparisons.cluster_orders import RankedClusters, Ratio
from analysis.measure_names import RANDOM_CLUSTERING_COUNT, TOP_VS_LIST, TOP_VS_TOP, MeasureUnit


class ComparisonMeasure(NamedTuple):
    title: str
    description_a: str
    description_b: str
    compute_sides: Callable[[RankedClusters], tuple[Ratio, Ratio]]
    improvement_sign: Literal[-1, 0, 1]
    """The sign of a - b for a good ranking, or 0 if neither sign is better."""
    unit: MeasureUnit = "precision"

    @property
    def has_levels(self) -> bool:
        return self.unit == "precision"

    def select_levels(self, levels: Sequence[int]) -> Sequence[int | None]:
        return levels if self.has_levels else (None,)


MEASURES = {
    TOP_VS_LIST: ComparisonMeasure(
        "Top clusters against the list",
        "{top}",
        "as many results from the top of the list",
        lambda clusters: (clusters.top_precision, clusters.compute_list_top_precision(clusters.cutoff)),
        improvement_sign=1,
    ),
    "last_vs_list": ComparisonMeasure(
        "Last clusters against the list",
        "{last}",
        "as many results from the bottom of the list",
        lambda clusters: (
            clusters.last_precision,
            clusters.compute_list_bottom_precision(clusters.last_precision.denominator),
        ),
        improvement_sign=-1,
    ),
    "excluded_vs_list": ComparisonMeasure(
        "Excluding the last cluster, against the list",
        "the list without the last cluster (cut at the size of {top})",
        "the plain list at that cut",
        lambda clusters: (
            clusters.precision_after_exclusion,
            clusters.compute_list_top_precision(clusters.cutoff),
        ),
        improvement_sign=1,
    ),
    "excluded_vs_top": ComparisonMeasure(
        "Excluding the last cluster, against the top clusters",
        "the list without the last cluster (cut at the size of {top})",
        "{top}",
        lambda clusters: (clusters.precision_after_exclusion, clusters.top_precision),
        improvement_sign=0,
    ),
    TOP_VS_TOP: ComparisonMeasure(
        "One representation against another",
        "{top} in the first representation",
        "the same in the second",
        lambda clusters: (clusters.top_precision, clusters.top_precision.reverse_alternatives()),
        improvement_sign=0,
    ),
    "reading_vs_list": ComparisonMeasure(
        "Results read to reach half of the relevant ones",
        "reading cluster by cluster",
        "reading down the list",
        lambda clusters: (
            clusters.compute_depth_to_half_recall(clusters.reading_order),
            clusters.compute_depth_to_half_recall(clusters.list_order),
        ),
        improvement_sign=-1,
        unit="documents",
    ),
    "ndcg_vs_list": ComparisonMeasure(
        "nDCG of the whole order",
        "reading cluster by cluster",
        "reading down the list",
        lambda clusters: (
            clusters.compute_ndcg(clusters.reading_order),
            clusters.compute_ndcg(clusters.list_order),
        ),
        improvement_sign=1,
        unit="ndcg",
    ),
    "top_vs_random": ComparisonMeasure(
        "The best clusters against those of random clusterings",
        "{top} by precision",
        f"the same in {RANDOM_CLUSTERING_COUNT} random clusterings of the same sizes, on average",
        lambda clusters: (clusters.top_precision, clusters.top_precision.compute_null_mean()),
        improvement_sign=1,
    ),
    "top_vs_excluded": ComparisonMeasure(
        "The best clusters against excluding the last",
        "{top} by precision",
        "the list without the participant's last cluster, at that cut",
        lambda clusters: (clusters.top_precision, clusters.precision_after_exclusion),
        improvement_sign=1,
    ),
}


def format_side_description(template: str, k: int | str | None) -> str:
    """Fill in the {top} and {last} placeholders of `description_a` or `description_b`."""
    clusters = "cluster" if k == 1 else f"{k} clusters"
    return template.format(top=f"the top {clusters}", last=f"the last {clusters}")


def format_label_with_level(label: str, k: int | None) -> str:
    return f"{label}, k = {k}" if k else label
