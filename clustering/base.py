"""The abstract base class of clustering algorithms."""

import reprlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from clustering.clusters import Cluster, Clustering
from clustering.phrases.labels import build_default_label, find_discriminative_phrases
from clustering.results import Results
from clusterstudy.common.errors import InputError

MAX_TOTAL_CHARACTERS = 20_000_000
"""Bounds the time and memory that one result list can take."""


class Algorithm(BaseModel):
    """A clustering algorithm. Its pydantic fields are its parameters, with their ranges and descriptions."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    max_results: ClassVar[int] = 2_000

    @abstractmethod
    def find_clusters(self, results: Results) -> Sequence[Cluster]:
        """Find the clusters of a result list. Subclasses implement this, and callers use `cluster`.

        Parameters
        ----------
        results : Results
            Has at least one result.

        Returns
        -------
        sequence of Cluster
            In display order. Only `members` is required.
        """

    def prepare(self) -> None:
        """Load slow dependencies ahead of the first call. Raise InputError if the algorithm cannot run."""

    def cluster(self, results: Results) -> Clustering:
        """Cluster a result list, and generate the terms and labels that the algorithm does not supply.

        Parameters
        ----------
        results : Results

        Returns
        -------
        Clustering

        Raises
        ------
        InputError
            If `results` exceeds `max_results` or `MAX_TOTAL_CHARACTERS`, or a cluster has invalid members.
        """
        clusters = _add_missing_terms(results, self.find_validated_clusters(results))
        labelled_clusters = tuple(
            cluster if cluster.label else replace(cluster, label=build_default_label(cluster, results))
            for cluster in clusters
        )
        clustered = set(chain.from_iterable(cluster.members for cluster in clusters))
        unclustered = tuple(index for index in range(len(results)) if index not in clustered)
        return Clustering(labelled_clusters, unclustered)

    def find_validated_clusters(self, results: Results) -> list[Cluster]:
        """Return the non-empty clusters, without generating terms or labels."""
        self.validate_input_size(results)
        if not len(results):
            return []
        clusters = [cluster for cluster in self.find_clusters(results) if len(cluster.members)]
        for cluster in clusters:
            has_duplicates = len(set(cluster.members)) < len(cluster.members)
            if has_duplicates or min(cluster.members) < 0 or max(cluster.members) >= len(results):
                raise InputError(
                    f"{type(self).__name__} returned an invalid cluster: members must be distinct indices "
                    f"in 0..{len(results) - 1}, got {reprlib.repr(cluster.members)}."
                )
        return clusters

    def validate_input_size(self, results: Results) -> None:
        character_count = sum(
            [len(document.title) + len(document.abstract) for document in results.clustered_documents]
        )
        if len(results) > self.max_results:
            raise InputError(
                f"This algorithm takes at most {self.max_results:,} results, got {len(results):,}."
            )
        if character_count > MAX_TOTAL_CHARACTERS:
            raise InputError(
                f"This algorithm takes at most {MAX_TOTAL_CHARACTERS:,} characters, got {character_count:,}."
            )


def _add_missing_terms(results: Results, clusters: list[Cluster]) -> list[Cluster]:
    if all(cluster.terms is not None for cluster in clusters):
        return clusters
    terms_by_cluster = find_discriminative_phrases(results, [cluster.members for cluster in clusters])
    return [
        replace(cluster, terms=terms) if cluster.terms is None else cluster
        for cluster, terms in zip(clusters, terms_by_cluster, strict=True)
    ]
