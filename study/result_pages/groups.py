"""The groups into which a view divides its results: clusters, phrases of the dynamic index, and sites."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypedDict
from urllib.parse import urlsplit

from clustering import Results
from clustering.algorithms.stc import BaseClusterMerger
from clustering.dynamic_index import build_dynamic_index
from clusterstudy.common.subset_path import GroupKey
from search.documents import Document

_SUMMARY_TITLE_COUNT = 3


class ResultGroup(TypedDict):
    """One element of `ResultView.entries`, which is stored as JSON."""

    key: str
    """A serialised `GroupKey`, such as "cluster 3"."""
    kind: str
    label: str
    """Empty for the remainder group, whose results are in no other group of its kind."""
    ranks: list[int]
    phrases: list[str]
    summary: dict[str, Any]
    links: list[int | None]
    """The rank of the result that each title of the summary links to."""


def build_cluster_groups(
    clustering: Mapping[str, Any], documents_by_rank: Mapping[int, Document], representation: str
) -> list[ResultGroup]:
    ranks_by_document_id = {document.id: rank for rank, document in documents_by_rank.items()}
    all_ranks = list(documents_by_rank)
    groups = []
    for number, cluster in enumerate(clustering["clusters"], 1):
        ranks = [ranks_by_document_id[document_id] for document_id in cluster["documents"]]
        summary = cluster["representations"][representation]
        links: list[int | None] = [all_ranks[index] for index in summary.get("sources", ())]
        if not links:
            # Reversed, so that the first of several members with the same title wins.
            ranks_by_title = {documents_by_rank[rank].heading: rank for rank in reversed(ranks)}
            links = [ranks_by_title.get(title) for title in summary["titles"]]
        group = _build_group(GroupKey("cluster", number), cluster["label"], ranks, documents_by_rank)
        groups.append(group | {"phrases": cluster["terms"], "summary": summary, "links": links})
    return _append_remainder_group("cluster", groups, documents_by_rank)


def build_index_groups(
    results: Results, algorithm: BaseClusterMerger, documents_by_rank: Mapping[int, Document]
) -> list[ResultGroup]:
    all_ranks = list(documents_by_rank)
    groups = [
        ResultGroup(
            key=str(GroupKey("index", number)),
            kind="index",
            label=phrase,
            ranks=[all_ranks[index] for index in member_indices],
            phrases=[phrase],
            summary={},
            links=[],
        )
        for number, (phrase, member_indices, _) in enumerate(build_dynamic_index(results, algorithm), 1)
    ]
    return _append_remainder_group("index", groups, documents_by_rank)


def build_site_groups(documents_by_rank: Mapping[int, Document]) -> list[ResultGroup]:
    """Group the results by site, in order of each site's first result."""
    ranks_by_site: dict[str, list[int]] = {}
    for rank, document in documents_by_rank.items():
        # The URL of a paper is that of a publisher or a DOI resolver, so its source is more informative.
        if site := document.source or parse_host(document.url):
            ranks_by_site.setdefault(site, []).append(rank)
    groups = [
        _build_group(GroupKey("site", number), site, ranks, documents_by_rank)
        for number, (site, ranks) in enumerate(ranks_by_site.items(), 1)
    ]
    return _append_remainder_group("site", groups, documents_by_rank)


def parse_host(url: str) -> str:
    """Return the host name without "www.", or "" unless `url` is a valid HTTP(S) redirect target."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if url.lower().startswith(("http://", "https://")) and url.isprintable():
            return (parts.hostname or "").removeprefix("www.")
    return ""


def _build_group(
    key: GroupKey, label: str, ranks: list[int], documents_by_rank: Mapping[int, Document]
) -> ResultGroup:
    summary_ranks = ranks[:_SUMMARY_TITLE_COUNT]
    return ResultGroup(
        key=str(key),
        kind=key.kind,
        label=label,
        ranks=ranks,
        phrases=[],
        summary={"titles": [documents_by_rank[rank].heading for rank in summary_ranks]},
        links=list(summary_ranks),
    )


def _append_remainder_group(
    kind: str, groups: Sequence[ResultGroup], documents_by_rank: Mapping[int, Document]
) -> list[ResultGroup]:
    grouped_ranks = {rank for group in groups for rank in group["ranks"]}
    remaining_ranks = [rank for rank in documents_by_rank if rank not in grouped_ranks]
    if not remaining_ranks:
        return list(groups)
    return [*groups, _build_group(GroupKey(kind, len(groups) + 1), "", remaining_ranks, documents_by_rank)]
