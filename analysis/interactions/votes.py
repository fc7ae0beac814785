"""Relevance by majority vote among the participants who viewed a document (Zamir, 1999)."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

type TopicDocumentKey = tuple[str, str]
"""A topic and a document id."""


class RelevanceVotes(NamedTuple):
    marked_count: int
    unmarked_count: int

    @property
    def majority(self) -> bool | None:
        """None if adjudication is needed: for a tie, or for a mark by the only viewer."""
        if not self.marked_count or self.unmarked_count > self.marked_count:
            return False
        if self.marked_count == self.unmarked_count or self.marked_count == 1:
            return None
        return True


def count_votes(actions: Iterable[tuple[Hashable, str, str, str]]) -> dict[TopicDocumentKey, RelevanceVotes]:
    """Count the votes in `actions`: chronological tuples of (participant, topic, document id, action)."""
    marks_by_document: dict[TopicDocumentKey, dict[Hashable, bool]] = {}
    for participant, topic, document_id, action in actions:
        marks = marks_by_document.setdefault((topic, document_id), {})
        marks[participant] = is_marked_after(action, was_marked=marks.get(participant, False))
    votes = {}
    for key, marks in marks_by_document.items():
        marked_count = sum(marks.values())
        votes[key] = RelevanceVotes(marked_count, len(marks) - marked_count)
    return votes


def is_marked_after(action: str, *, was_marked: bool) -> bool:
    """Return whether a document is still marked after `action`, which is open, mark or unmark."""
    return action == "mark" or (action == "open" and was_marked)
