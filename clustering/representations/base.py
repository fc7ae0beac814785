"""The output type of representations, and the display settings that they share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from clustering.clusters import Cluster
from clustering.results import Results
from search.documents import normalise_title
from search.snippets import SnippetSegment
from search.text import PHRASE_JOINER


@dataclass(frozen=True)
class Summary:
    """One cluster in one representation. The field names are stored JSON keys: see `SerialisedSummary`.

    Parameters
    ----------
    titles : list of str
        Document titles, or excerpts that replace them.
    terms : list of str
    words : sequence of str, optional
        Secondary terms, displayed after `terms`.
    terms_first : bool, default False
        Whether the terms are displayed above the titles.
    names_seed : bool, default False
        Whether the first title is labelled as the seed.
    pieces : sequence of sequence of SnippetSegment, optional
        Each of `titles`, split into segments that do and do not match the query.
    sources : sequence of int, optional
        The index of the result from which each excerpt in `titles` was taken.
    """

    titles: list[str]
    terms: list[str]
    words: Sequence[str] = ()
    terms_first: bool = False
    names_seed: bool = False
    pieces: Sequence[Sequence[SnippetSegment]] = ()
    sources: Sequence[int] = ()

    def to_json(self) -> dict[str, Any]:
        """Return `titles`, `terms` and every other field that is not empty or false."""
        return {"titles": [], "terms": []} | {name: value for name, value in vars(self).items() if value}


class Display(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    titles: int = Field(3, ge=1, le=20, description="Number of titles per cluster, except in Rep-A to Rep-C.")
    written_forms: bool = Field(
        True, description="Display C3M's terms in their most frequent surface form. The thesis used stems."
    )
    skip_repeated_titles: bool = Field(True, description="Omit duplicate titles within a cluster.")

    def terms_of(self, cluster: Cluster) -> list[str]:
        """Format the terms of a cluster.

        Parameters
        ----------
        cluster : Cluster

        Returns
        -------
        list of str
            Surface forms, or stems if `written_forms` is false and the terms have them.
        """
        return [
            term.text if self.written_forms or not term.stem else term.stem.replace(PHRASE_JOINER, " ")
            for term in cluster.terms or ()
        ]

    def titles_of(self, results: Results, members: Iterable[int], count: int | None = None) -> list[str]:
        """Select the titles to display.

        Parameters
        ----------
        results : Results
        members : iterable of int
            Result indices, in order of preference.
        count : int, optional
            The maximum number of titles. The default is `titles`.

        Returns
        -------
        list of str
        """
        titles_by_key: dict[str | int, str] = {}
        for member in members:
            title = results.documents[member].heading
            deduplication_key = normalise_title(title) if self.skip_repeated_titles else member
            titles_by_key.setdefault(deduplication_key, title)
            if len(titles_by_key) == (count or self.titles):
                break
        return list(titles_by_key.values())


def collect_query_and_cluster_stems(results: Results, cluster: Cluster) -> set[str]:
    stems = set(results.query_terms)
    for term in cluster.terms or ():
        stems.update([term.stem] if term.stem else results.analyser.extract_terms(term.text))
    return stems
