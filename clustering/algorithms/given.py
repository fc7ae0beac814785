"""The algorithm that returns clusters computed by an external program."""

from typing import ClassVar

from clustering.base import Algorithm
from clustering.clusters import Cluster, Term
from clustering.results import Results
from clusterstudy.common.errors import InputError


class Given(Algorithm):
    """External clusters and labels, imported with a fixed result list."""

    max_results: ClassVar[int] = 20_000

    def find_clusters(self, results: Results) -> list[Cluster]:
        if results.given_clusters is None:
            raise InputError(
                f'No clusters were given for the query "{results.query}". Import them with its result list.'
            )
        clusters = []
        for label, members in results.given_clusters:
            # A study may truncate the result list.
            displayed_members = [member for member in members if member < len(results)]
            clusters.append(Cluster(displayed_members, [Term(label)] if label else None, label))
        return clusters
