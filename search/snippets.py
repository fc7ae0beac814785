"""Query-biased snippets: the window of a text that best matches a query, with its matches marked."""

from bisect import bisect_left
from collections.abc import Collection
from typing import NamedTuple

from search.text import Analyser

SNIPPET_WORD_COUNT = 35
_MAX_LEADING_CONTEXT_WORDS = 8
_ELLIPSIS = "…"

type _TermSpans = list[tuple[int, int, str]]
"""The start offset, end offset and term of each token."""


class SnippetSegment(NamedTuple):
    """A run of plain text. It has no markup, so a template can escape it."""

    text: str
    matches: bool


def build_snippet(
    text: str, query_terms: Collection[str], analyser: Analyser, word_count: int = SNIPPET_WORD_COUNT
) -> list[SnippetSegment]:
    """Return the best window of `word_count` words, split at the occurrences of `query_terms`."""
    spans = analyser.extract_term_spans(text)
    match_positions = [position for position, (_, _, term) in enumerate(spans) if term in query_terms]
    window_start = _choose_window_start(text, spans, match_positions, word_count)
    window_end = window_start + word_count
    is_start_truncated = window_start > 0
    is_end_truncated = window_end < len(spans)

    segments = []
    offset = spans[window_start][0] if is_start_truncated else 0
    for position in _get_window_matches(match_positions, window_start, word_count):
        match_start, match_end, _ = spans[position]
        segments.append(SnippetSegment(text[offset:match_start], matches=False))
        segments.append(SnippetSegment(text[match_start:match_end], matches=True))
        offset = match_end
    end_offset = spans[window_end - 1][1] if is_end_truncated else len(text)
    segments.append(SnippetSegment(text[offset:end_offset], matches=False))

    if is_start_truncated:
        segments[0] = SnippetSegment(f"{_ELLIPSIS} {segments[0].text}", matches=False)
    if is_end_truncated:
        segments[-1] = SnippetSegment(f"{segments[-1].text} {_ELLIPSIS}", matches=False)
    return [
        SnippetSegment(segment.text.replace("\n\n", " "), segment.matches)
        for segment in segments
        if segment.text
    ]


def _choose_window_start(text: str, spans: _TermSpans, match_positions: list[int], word_count: int) -> int:
    """Prefer the most distinct query terms, then the most matches, then the earliest window."""
    if not match_positions:
        return 0

    def score_window(start: int) -> tuple[int, int]:
        positions = _get_window_matches(match_positions, start, word_count)
        return len({spans[position][2] for position in positions}), len(positions)

    first_match = max(match_positions, key=score_window)
    last_match = _get_window_matches(match_positions, first_match, word_count)[-1]
    # Unused words become leading context, from the start of the sentence if that is within range.
    min_start = max(0, last_match + 1 - word_count, first_match - _MAX_LEADING_CONTEXT_WORDS)
    sentence_starts = [
        position
        for position in range(min_start, first_match + 1)
        if _is_sentence_start(text, spans, position)
    ]
    max_start = max(0, len(spans) - word_count)
    return min(max(sentence_starts, default=min_start), max_start)


def _get_window_matches(match_positions: list[int], start: int, word_count: int) -> list[int]:
    return match_positions[
        bisect_left(match_positions, start) : bisect_left(match_positions, start + word_count)
    ]


def _is_sentence_start(text: str, spans: _TermSpans, position: int) -> bool:
    if position == 0:
        return True
    separator = text[spans[position - 1][1] : spans[position][0]]
    return any(terminator in separator for terminator in (". ", "? ", "! ", "\n"))
