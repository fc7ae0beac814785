"""Representations that display text excerpts instead of titles, as proposed by Kural (1999)."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

from more_itertools import unique_everseen

from clustering.clusters import Cluster
from clustering.representations.base import Display, Summary, collect_query_and_cluster_stems
from clustering.results import Results
from search.snippets import SnippetSegment, build_snippet

_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<=[.!?])\s+(?![a-z])|(?<=[。！？])|\n\n")
_CANDIDATE_MEMBER_COUNT = 10
_MAX_SENTENCE_WORDS = 45
_MAX_CONTEXT_WORDS = 14


def build_key_sentence_summary(results: Results, cluster: Cluster, display: Display) -> Summary:
    """Display the sentences with the most query and cluster terms, at most one per central member."""
    stems = collect_query_and_cluster_stems(results, cluster)

    def count_matching_stems(sentence: str) -> int:
        return len(stems.intersection(results.analyser.extract_terms(sentence)))

    key_sentences = {}
    for member in cluster.members[: max(_CANDIDATE_MEMBER_COUNT, display.titles)]:
        sentences = filter(str.strip, _SENTENCE_BOUNDARY_PATTERN.split(_get_excerpt_source(results, member)))
        key_sentences[member] = max(sentences, key=count_matching_stems)

    def build_excerpt(member: int) -> list[SnippetSegment]:
        return build_snippet(key_sentences[member], stems, results.analyser, _MAX_SENTENCE_WORDS)

    members = sorted(key_sentences, key=lambda member: -count_matching_stems(key_sentences[member]))
    summary = _build_excerpt_summary(members, build_excerpt, cluster, display)
    return replace(summary, pieces=())  # Key sentences are not highlighted.


def build_query_in_context_summary(results: Results, cluster: Cluster, display: Display) -> Summary:
    """Display query terms in context (KWIC), from the most central members that contain one."""
    query_terms = set(results.query_terms)
    members = sorted(cluster.members, key=lambda member: query_terms.isdisjoint(results.term_sets[member]))

    def build_excerpt(member: int) -> list[SnippetSegment]:
        texts = [_get_excerpt_source(results, member), results.documents[member].heading]
        snippets = (build_snippet(text, query_terms, results.analyser, _MAX_CONTEXT_WORDS) for text in texts)
        return max(snippets, key=lambda segments: any(segment.matches for segment in segments))

    return _build_excerpt_summary(members, build_excerpt, cluster, display)


def _get_excerpt_source(results: Results, member: int) -> str:
    document = results.clustered_documents[member]
    return document.abstract.strip() or document.heading.strip() or "…"


def _build_excerpt_summary(
    members: Iterable[int],
    build_excerpt: Callable[[int], list[SnippetSegment]],
    cluster: Cluster,
    display: Display,
) -> Summary:
    """Summarise `cluster` by the first `display.titles` distinct excerpts of `members`."""
    candidates = ((member, build_excerpt(member)) for member in members)
    distinct_candidates = unique_everseen(candidates, key=lambda candidate: _join_segments(candidate[1]))
    excerpts_by_member = dict(islice(distinct_candidates, display.titles))
    return Summary(
        list(map(_join_segments, excerpts_by_member.values())),
        display.terms_of(cluster),
        pieces=list(excerpts_by_member.values()),
        sources=list(excerpts_by_member),
    )


def _join_segments(segments: list[SnippetSegment]) -> str:
    return " ".join("".join(segment.text for segment in segments).split())
