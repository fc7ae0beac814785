"""The registry of cluster representations."""

from collections.abc import Callable

from clustering.clusters import Cluster
from clustering.representations import excerpts, grouper, kural
from clustering.representations.base import Display, Summary
from clustering.results import Results
from clusterstudy.common.errors import InputError

__all__ = ["DEFAULT_REPRESENTATIONS", "REPRESENTATIONS", "Display", "Summary", "validate_representation_name"]

REPRESENTATIONS: dict[str, Callable[[Results, Cluster, Display], Summary]] = {
    "A": kural.build_rep_a,
    "B": kural.build_rep_b,
    "C": kural.build_rep_c,
    "D": kural.build_rep_d,
    "E": kural.build_rep_e,
    "grouper": grouper.build_grouper_summary,
    "sentences": excerpts.build_key_sentence_summary,
    "context": excerpts.build_query_in_context_summary,
}
"""Each receives a cluster whose members start with the seed and continue in descending order of coverage."""
DEFAULT_REPRESENTATIONS = ("D", "E")


def validate_representation_name(name: str) -> str:
    if name not in REPRESENTATIONS:
        raise InputError(f'there is no "{name}". Choose one of {", ".join(REPRESENTATIONS)}.')
    return name
