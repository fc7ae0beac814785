"""Construction of the views of one search. This module does not write to the database."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from clustering import Algorithm, Display, Results, cluster_and_describe
from clustering.algorithms.stc import STC, BaseClusterMerger
from clustering.negative_feedback import rerank_with_negative_feedback
from clustering.serialisation import compute_serialised_clustering_potential
from clusterstudy.common.subset_path import GroupKey, SubsetPath
from search.documents import Document
from search.engines.base import EngineResponse, Hit
from search.query import parse_query
from search.snippets import SnippetSegment
from study.collections.searcher import Searcher, SearchResults
from study.models import ResultView, Search, StoredDocument
from study.result_pages.config import ResultPageConfig
from study.result_pages.groups import (
    ResultGroup,
    build_cluster_groups,
    build_index_groups,
    build_site_groups,
)

# The "ad" advertises this many of the top clusters above the ranked list.
_AD_CLUSTER_COUNT = 3
_INHERITED_VIEW_FIELDS = (
    "parent_id",
    "subset",
    "place",
    "title",
    "phrases",
    "ranks",
    "dismissed",
    "potential",
    "offers_clusters",
)


@dataclass
class ResultViewBuilder:
    config: ResultPageConfig
    search: Search
    searcher: Searcher
    algorithm: Algorithm
    display: Display
    clusters_on_snippets: bool

    def build_initial_view(self) -> ResultView:
        view = ResultView(search=self.search, ranks=list(self._all_ranks))
        if self.config.min_potential is not None:
            view.potential = compute_serialised_clustering_potential(
                self._select_results(view.ranks), self.search.clustering
            )
            view.offers_clusters = (view.potential or 0) >= self.config.min_potential
        return self.derive_view(view, self.config.list_view_kinds(offers_clusters=view.offers_clusters)[0])

    def derive_view(self, source: ResultView, kind: str, **overrides: Any) -> ResultView:
        """Return a new view of `kind` that has the fields of `source`, except for `overrides`."""
        fields = {name: getattr(source, name) for name in _INHERITED_VIEW_FIELDS} | overrides
        view = ResultView(search=self.search, kind=kind, **fields)
        view.entries = self._build_groups(view)
        return view

    def build_subset_view(
        self, parent: ResultView, group_positions: Sequence[int], kind: str, remainder_label: str
    ) -> ResultView:
        """Return a view of the union of groups. One group keeps its member order; several use rank order."""
        groups: list[ResultGroup] = [parent.entries[position - 1] for position in group_positions]
        if len(groups) == 1:
            ranks = groups[0]["ranks"]
        else:
            ranks = sorted({rank for group in groups for rank in group["ranks"]})
        parent_ranks = set(parent.ranks)
        subset = SubsetPath.parse(parent.subset).select_groups(
            GroupKey.parse(group["key"]) for group in groups
        )
        return self.derive_view(
            parent,
            kind,
            parent_id=parent.pk,
            subset=str(subset),
            place=group_positions[0],
            title="; ".join(group["label"] or remainder_label for group in groups),
            phrases=list(dict.fromkeys(phrase for group in groups for phrase in group["phrases"])),
            ranks=[rank for rank in ranks if rank in parent_ranks],
        )

    def build_exclusion_view(self, view: ResultView, dismissed_positions: Collection[int]) -> ResultView:
        """Return the list without the members of any dismissed cluster: Kural's (1999) excluded list."""
        removed_ranks = {
            rank for position in dismissed_positions for rank in view.entries[position - 1]["ranks"]
        }
        if removed_ranks and self.config.exclusion == "feedback":
            removed_indices = {rank - 1 for rank in removed_ranks}
            reranked_indices = rerank_with_negative_feedback(
                self._select_results(self._all_ranks), self._search_results.scores, removed_indices
            )
            ranks = [index + 1 for index in reranked_indices]
        else:
            ranks = [rank for rank in self._all_ranks if rank not in removed_ranks]
        return self.derive_view(view, view.kind, ranks=ranks, dismissed=sorted(dismissed_positions))

    @property
    def _all_ranks(self) -> range:
        return range(1, self.search.size + 1)

    def _build_groups(self, view: ResultView) -> list[ResultGroup]:
        ranks = sorted(view.ranks)
        match view.kind:
            case "list":
                return self._build_list_groups(view)
            case "sites":
                return build_site_groups(self._get_documents_by_rank(view.ranks))
            case "clusters":
                return self._build_cluster_groups(ranks)
            case "index":
                return self._build_index_groups(ranks)
            case _:  # "combined"
                return self._build_index_groups(ranks) + self._build_cluster_groups(ranks)

    def _build_list_groups(self, view: ResultView) -> list[ResultGroup]:
        """Return the clusters that accompany a ranked list: those of the ad, or the dismissible ones."""
        if view.parent_id or not view.offers_clusters:
            return []
        if self.config.ad and self._is_above_ad_threshold(len(view.ranks)):
            return self._build_cluster_groups(sorted(view.ranks))[:_AD_CLUSTER_COUNT]
        if self.config.allows_dismissal:
            return [group for group in self._build_cluster_groups(self._all_ranks) if group["label"]]
        return []

    def _is_above_ad_threshold(self, result_count: int) -> bool:
        top_clusters = self.search.clustering["clusters"][:_AD_CLUSTER_COUNT]
        total_score: float = sum(cluster["score"] or 0 for cluster in top_clusters)
        return (
            len(top_clusters) == _AD_CLUSTER_COUNT and total_score > self.config.ad_threshold * result_count
        )

    def _build_cluster_groups(self, ranks: Sequence[int]) -> list[ResultGroup]:
        representation = self.config.representation
        clustering = self.search.clustering
        if len(ranks) < self.search.size:
            clustering = cluster_and_describe(
                self._select_results(ranks), self.algorithm, [representation], self.display
            )
        return build_cluster_groups(clustering, self._get_documents_by_rank(ranks), representation)

    def _build_index_groups(self, ranks: Sequence[int]) -> list[ResultGroup]:
        algorithm = self.algorithm if isinstance(self.algorithm, BaseClusterMerger) else STC()
        return build_index_groups(self._select_results(ranks), algorithm, self._get_documents_by_rank(ranks))

    def _get_documents_by_rank(self, ranks: Sequence[int]) -> dict[int, Document]:
        return {rank: self._search_results.results.documents[rank - 1] for rank in ranks}

    def _select_results(self, ranks: Sequence[int]) -> Results:
        """Return the results at `ranks`. A subset is clustered by its own term statistics (Zamir, 1999)."""
        all_results = self._search_results.results
        if len(ranks) == len(all_results):
            return all_results
        documents = self._get_documents_by_rank(ranks).values()
        indices_by_id = {document.id: index for index, document in enumerate(documents)}
        given_clusters = []
        for cluster in self.search.clustering["clusters"]:
            member_ids = [document_id for document_id in cluster["documents"] if document_id in indices_by_id]
            given_clusters.append((cluster["label"], [indices_by_id[member_id] for member_id in member_ids]))
        return replace(all_results.select_subset([rank - 1 for rank in ranks]), given_clusters=given_clusters)

    @cached_property
    def _search_results(self) -> SearchResults:
        """The input of the clustering, rebuilt from the stored results without querying the engine."""
        results = self.search.results.order_by("rank")
        rows = list(results.values_list("document__number", "document", "score", "passage"))
        # A document from an external engine has no number in the collection.
        external_documents = StoredDocument.objects.in_bulk(
            [pk for number, pk, _, _ in rows if number is None]
        )
        hits = [
            Hit(external_documents[pk].as_document() if number is None else number, score, passage or None)
            for number, pk, score, passage in rows
        ]
        query = parse_query(self.search.query, self.searcher.analyser)
        search_results = self.searcher.build_search_results(
            query, EngineResponse(hits), best_passages=any(hit.passage for hit in hits)
        )
        if not self.clusters_on_snippets:
            return search_results
        snippets = [
            [SnippetSegment(*segment) for segment in snippet]
            for snippet in results.values_list("snippet", flat=True)
        ]
        return search_results.replace_texts_with_snippets(snippets)
