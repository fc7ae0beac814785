"""The interface for collection statistics, from which inverse document frequency is computed."""

from collections.abc import Sequence
from typing import Protocol


class CollectionStatistics(Protocol):
    """The statistics of the collection from which a result list was retrieved."""

    @property
    def size(self) -> int:
        """The number of documents in the collection."""

    def document_frequencies(self, terms: Sequence[str]) -> list[int]:
        """Return each term's document frequency: the number of documents that contain it."""
