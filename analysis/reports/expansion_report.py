"""The query expansion experiment (TREC-EXP) of the `facets` report."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from analysis.evaluation import facets
from analysis.evaluation.facet_runs import FacetRun
from analysis.evaluation.facets import EXPANSION_BAND_CUTOFFS, BandTransitions
from analysis.evaluation.test_lists import get_relevant_ids
from analysis.reports.rendering import columns
from analysis.reports.rendering.blocks import (
    ReportColumn,
    ReportRow,
    ReportSection,
    ReportTable,
    format_number_cell,
    format_p_value,
    format_proportion,
)
from analysis.reports.rendering.columns import compute_optional_mean
from analysis.stats.significance import compute_sign_test_p_value
from clusterstudy.common.formatting import format_count

_BAND_COUNT = len(EXPANSION_BAND_CUTOFFS) + 1  # The last band holds the unretrieved documents.
_MIN_ASPECT_DOCUMENTS = 2


@dataclass(frozen=True)
class ExpansionOutcome:
    """How expanding the query with one cluster moved the relevant documents outside that cluster."""

    topic_id: str
    cluster_number: int
    aspect: str
    """The aspect to which the documents are restricted, or "" for all relevant documents."""
    cluster_document_count: int | None
    """The number of documents in the cluster that have `aspect`."""
    tests_hypothesis: bool
    """Whether `aspect` is the cluster's only aspect, and occurs in at least two of its documents."""
    band_counts_before: Counter[int]
    band_counts_after: Counter[int]
    transitions: BandTransitions
    residual_gain: int
    """The gain when the cluster's documents are removed from both rankings (residual collection)."""


def iter_expansion_outcomes(runs: Sequence[FacetRun]) -> Iterator[ExpansionOutcome]:
    for run in runs:
        clusters = zip(run.retrieved_clustering.document_ids_by_cluster, run.expanded_rankings, strict=True)
        for cluster_number, (member_ids, expanded_ranking) in enumerate(clusters, 1):
            other_relevant_ids = sorted(get_relevant_ids(run.topic).difference(member_ids))
            # Removing the cluster's documents raises the others, regardless of the expansion.
            residual_ranking = [
                document_id for document_id in run.initial_ranking if document_id not in member_ids
            ]
            aspect_counts = facets.count_documents_by_aspect(run.topic, member_ids)
            is_single_aspect = len(aspect_counts) == 1 and aspect_counts.total() >= _MIN_ASPECT_DOCUMENTS
            for aspect, document_ids in _group_by_aspect(run, other_relevant_ids, aspect_counts).items():
                yield ExpansionOutcome(
                    topic_id=run.topic.id,
                    cluster_number=cluster_number,
                    aspect=aspect,
                    cluster_document_count=aspect_counts[aspect] if aspect else None,
                    tests_hypothesis=is_single_aspect and bool(aspect),
                    band_counts_before=Counter(facets.get_rank_bands(run.initial_ranking, document_ids)),
                    band_counts_after=Counter(facets.get_rank_bands(expanded_ranking, document_ids)),
                    transitions=facets.count_band_transitions(
                        run.initial_ranking, expanded_ranking, document_ids
                    ),
                    residual_gain=facets.count_band_transitions(
                        residual_ranking, expanded_ranking, document_ids
                    ).gain,
                )


def _group_by_aspect(
    run: FacetRun, document_ids: list[str], aspects: Collection[str]
) -> dict[str, list[str]]:
    """Map "" to all of `document_ids`, and each of `aspects` to those that have it."""
    ids_by_aspect = {"": document_ids}
    for aspect in sorted(aspects):
        ids_by_aspect[aspect] = [
            document_id for document_id in document_ids if aspect in run.topic.aspects.get(document_id, ())
        ]
    return ids_by_aspect


def build_expansion_section(runs: Sequence[FacetRun], outcomes: Sequence[ExpansionOutcome]) -> ReportSection:
    return ReportSection(
        "Expanding the query with a cluster (TREC-EXP)",
        [
            ReportTable(
                "overlap",
                "Documents that two lists share",
                list(_iter_overlap_rows(runs)),
                "Means within each topic, and then over the topics. The percentage is of the "
                "depth, as in the thesis, so it cannot reach 100 where a list is shorter than that.",
            ),
            ReportTable(
                "expansions",
                "How the other relevant documents moved",
                lambda: map(_build_expansion_row, outcomes),
                "Between the bands 1-30, 31-100, 101-400 and absent. Only a cluster with one "
                "aspect, held by two documents or more, tests whether expansion finds more of its "
                "aspect. “Gain” is the thesis's, and includes the rise that comes from taking the "
                "marked documents out of the new list. “Gain from expansion” takes them out of "
                "both.",
                grouped_by=columns.TOPIC,
            ),
        ],
    )


def _format_band_counts(band_counts: Counter[int]) -> str:
    return "/".join(str(band_counts[band]) for band in range(_BAND_COUNT))


def _build_expansion_row(outcome: ExpansionOutcome) -> ReportRow:
    transitions = outcome.transitions
    return {
        columns.TOPIC: outcome.topic_id,
        columns.CLUSTER: outcome.cluster_number,
        ReportColumn("aspect", "Aspect"): outcome.aspect or "All",
        ReportColumn("in_the_cluster", "In the cluster"): outcome.cluster_document_count,
        ReportColumn("tests_the_hypothesis", "Tests the hypothesis"): "yes"
        if outcome.tests_hypothesis
        else "",
        ReportColumn("bands_before", "Bands before"): _format_band_counts(outcome.band_counts_before),
        ReportColumn("bands_after", "Bands after"): _format_band_counts(outcome.band_counts_after),
        ReportColumn("rises", "Rises"): transitions.rises,
        ReportColumn("entries", "Entries"): transitions.entries,
        ReportColumn("falls", "Falls"): transitions.falls,
        ReportColumn("drop_outs", "Drop-outs"): transitions.drop_outs,
        ReportColumn("stays", "Stays"): transitions.stays,
        ReportColumn("gain", "Gain"): transitions.gain,
        ReportColumn("gain_from_expansion", "Gain from expansion"): outcome.residual_gain,
    }


def _iter_overlap_rows(runs: Sequence[FacetRun]) -> Iterator[ReportRow]:
    ranking_pairs = {
        "The first list and an expansion": [
            [(run.initial_ranking, ranking) for ranking in run.expanded_rankings] for run in runs
        ],
        "Two expansions": [list(combinations(run.expanded_rankings, 2)) for run in runs],
    }
    for label, pairs_by_run in ranking_pairs.items():
        for depth in (EXPANSION_BAND_CUTOFFS[-1], EXPANSION_BAND_CUTOFFS[0]):
            # Each list holds one mean per topic.
            min_lengths = []
            overlap_sizes = []
            relevant_overlap_sizes = []
            for run, pairs in zip(runs, pairs_by_run, strict=True):
                relevant_ids = get_relevant_ids(run.topic)
                overlaps = [set(first[:depth]).intersection(second[:depth]) for first, second in pairs]
                min_lengths.append(
                    compute_optional_mean(min(depth, len(first), len(second)) for first, second in pairs)
                )
                overlap_sizes.append(compute_optional_mean(map(len, overlaps)))
                relevant_overlap_sizes.append(
                    compute_optional_mean(len(overlap & relevant_ids) for overlap in overlaps)
                )
            mean_overlap_size = compute_optional_mean(overlap_sizes)
            if mean_overlap_size is None:
                continue
            yield {
                ReportColumn("lists", "Lists"): label,
                ReportColumn("depth", "Depth"): depth,
                ReportColumn("shorter_list", "Shorter list"): format_number_cell(
                    compute_optional_mean(min_lengths), ".1f"
                ),
                ReportColumn("shared", "Shared"): format_proportion(mean_overlap_size, depth),
                ReportColumn("shared_and_relevant", "Shared and relevant"): format_number_cell(
                    compute_optional_mean(relevant_overlap_sizes), ".1f"
                ),
            }


def format_expansion_finding(runs: Sequence[FacetRun], outcomes: Sequence[ExpansionOutcome]) -> str:
    gains = [outcome.residual_gain for outcome in outcomes if outcome.tests_hypothesis]
    positive_count = sum(gain > 0 for gain in gains)
    negative_count = sum(gain < 0 for gain in gains)
    cluster_count = sum(len(run.expanded_rankings) for run in runs)
    p_value = compute_sign_test_p_value(positive_count, negative_count)
    return (
        f"{len(gains)} of {format_count(cluster_count, 'cluster')} had just one aspect, in two documents or "
        "more. Expanding the query with them moved that aspect's other documents up for "
        f"{positive_count} and down for {negative_count}, beside the first list without the marked "
        f"documents (sign test, p {format_p_value(p_value).text})."
    )
