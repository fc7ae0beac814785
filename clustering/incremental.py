"""Incremental clustering of results as they arrive (Zamir, 1999, section 3.6)."""

from collections.abc import Iterable

from clustering.base import Algorithm
from clustering.clusters import Clustering
from clustering.features.token_matrix import IncrementalTokeniser
from clustering.results import Results, get_english_analyser
from search.documents import Document
from search.text import Analyser, CollectionStatistics
from search.text.sentences import get_lexicon


class Incremental:
    """A growing result list, each document of which is tokenised once, when it is added.

    Every new result changes every term weight, so each call of `clustering` scores the phrases again.

    Parameters
    ----------
    algorithm : Algorithm
    query : str
    analyser : Analyser, optional
        English by default.
    background : CollectionStatistics, optional
        The size and document frequencies of the collection.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        query: str,
        analyser: Analyser | None = None,
        background: CollectionStatistics | None = None,
    ) -> None:
        self._algorithm = algorithm
        self._query = query
        self._background = background
        self._analyser = analyser or get_english_analyser()
        self._tokeniser = IncrementalTokeniser(get_lexicon(self._analyser))
        self._documents: list[Document] = []

    def add(self, documents: Iterable[Document]) -> None:
        """Append `documents` to the result list."""
        batch = list(documents)
        self._tokeniser.add_documents(batch)
        self._documents += batch

    def clustering(self) -> Clustering:
        """Cluster all results added so far. The outcome equals that of clustering them as one batch."""
        results = Results(self._query, self._documents, self._analyser, self._background)
        results.tokens = self._tokeniser.build_tokenised_results()
        return self._algorithm.cluster(results)
