"""The input of clustering algorithms: a ranked result list with its analysed text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

from clustering.features.token_matrix import IncrementalTokeniser, TokenisedResults
from clusterstudy.common.arrays import FloatArray
from search.documents import Document, ExternalClusters
from search.text import AnalysedText, Analyser, CollectionStatistics
from search.text.sentences import get_lexicon


@dataclass
class Results:
    """A ranked result list. A result is identified by its zero-based index.

    There are two text pipelines, both evaluated lazily: `texts` has the index terms, which search and C3M
    use, and `tokens` has the token sequence, which the other algorithms use.

    Parameters
    ----------
    query : str
    documents : sequence of Document
        In rank order.
    analyser : Analyser
    background : CollectionStatistics, optional
        The size and document frequencies of the collection.
    passages : sequence of str or None, optional
        For each long document, the passage that is clustered instead of its abstract.
    stored_texts : sequence of AnalysedText, optional
        The precomputed value of `texts`.
    stored_embeddings : callable, optional
        Maps a model name to the precomputed embeddings, of shape (document_count, dimension), or to None.
    given_clusters : ExternalClusters, optional
        The label and members of each external cluster, for the `given` algorithm.
    """

    query: str
    documents: Sequence[Document]
    analyser: Analyser
    background: CollectionStatistics | None = None
    passages: Sequence[str | None] = ()
    stored_texts: Sequence[AnalysedText] | None = None
    stored_embeddings: Callable[[str], FloatArray | None] = lambda model: None
    given_clusters: ExternalClusters | None = None

    @classmethod
    def from_documents(
        cls,
        query: str,
        documents: Sequence[Document],
        analyser: Analyser | None = None,
        background: CollectionStatistics | None = None,
    ) -> Self:
        """Create a result list from documents in rank order.

        Parameters
        ----------
        query : str
        documents : sequence of Document
        analyser : Analyser, optional
            English by default.
        background : CollectionStatistics, optional

        Returns
        -------
        Results
        """
        return cls(query, documents, analyser or get_english_analyser(), background)

    def __len__(self) -> int:
        return len(self.documents)

    def select_subset(self, indices: Sequence[int]) -> Results:
        """Return the results at `indices` as a new list, without the background statistics."""

        def get_subset_embeddings(model: str) -> FloatArray | None:
            embeddings = self.stored_embeddings(model)
            return None if embeddings is None else embeddings[list(indices)]

        return Results(
            self.query,
            [self.documents[index] for index in indices],
            self.analyser,
            passages=[self.passages[index] for index in indices] if self.passages else (),
            stored_texts=[self.stored_texts[index] for index in indices] if self.stored_texts else None,
            stored_embeddings=get_subset_embeddings,
        )

    @cached_property
    def clustered_documents(self) -> Sequence[Document]:
        """The documents, with `passages` substituted for their abstracts."""
        if not self.passages:
            return self.documents
        return list(map(Document.replace_abstract, self.documents, self.passages, strict=True))

    @cached_property
    def texts(self) -> Sequence[AnalysedText]:
        """The index terms of each result, as the search engine analyses them."""
        return self.stored_texts or list(map(self.analyser.analyse, self.clustered_documents))

    @cached_property
    def query_terms(self) -> list[str]:
        return self.analyser.extract_terms(self.query)

    @cached_property
    def term_sets(self) -> list[set[str]]:
        return [set(text.terms) for text in self.texts]

    @cached_property
    def tokens(self) -> TokenisedResults:
        """The token sequence of all results, with sentence boundaries and stop words."""
        tokeniser = IncrementalTokeniser(get_lexicon(self.analyser))
        tokeniser.add_documents(self.clustered_documents)
        return tokeniser.build_tokenised_results()


@cache
def get_english_analyser() -> Analyser:
    return Analyser()
