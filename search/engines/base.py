"""The search engine interface, and its input and output types."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

from search.documents import Document
from search.query import Query
from search.text import GAP, AnalysedText, CollectionStatistics

# Longer than any run of stop words in a phrase, so that no phrase matches across the title and the abstract.
_FIELD_POSITION_GAP = f" {GAP}" * 8

type BlockingIOContext = Callable[[], AbstractContextManager[object]]
"""Entered during network I/O, so that a server can release the request's concurrency slot."""


class EngineError(OSError):
    """An engine is unavailable or rejected the search. The message is for researchers, and has no URL."""


class IndexDocument(NamedTuple):
    """An analysed document to be indexed. `terms` is space-separated, with the title's terms first."""

    document_index: int
    id: str
    terms: str
    title_length: int

    @property
    def indexed_terms(self) -> str:
        """`terms`, with a position gap between the title and the abstract."""
        *title_terms, abstract_terms = self.terms.split(" ", self.title_length)
        if len(title_terms) != self.title_length:  # The abstract is empty.
            return self.terms
        return f"{' '.join(title_terms)}{_FIELD_POSITION_GAP} {abstract_terms}"


class Hit(NamedTuple):
    document: int | Document
    """The document's index in an imported collection, or the document itself from an external engine."""
    score: float
    passage: str | None = None
    """The passage to cluster, if the engine has selected one."""


@dataclass
class EngineResponse:
    hits: list[Hit]
    warnings: list[str] = field(default_factory=list)
    """Non-fatal failures, to be reported to the researcher."""
    clusters: list[tuple[str, list[int]]] | None = None
    """The external clustering of a fixed result list."""


class Engine(ABC):
    @abstractmethod
    def search(self, query: Query, top: int) -> EngineResponse:
        """Return at most `top` hits in rank order, or raise EngineError."""

    def get_collection_statistics(self, results: Sequence[AnalysedText]) -> CollectionStatistics | None:
        """Return statistics for the terms of `results`, if the engine has any."""
        return None
