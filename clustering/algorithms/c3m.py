"""Cover-coefficient clustering, C3M (Can and Ozkarahan, 1990), in the variants of Kural (1999)."""

from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from clustering.base import Algorithm
from clustering.clusters import Cluster, ClusterFeatures, Term
from clustering.features.term_selection import (
    build_incidence_matrix,
    build_term_frequency_matrix,
    find_surface_forms,
    select_cluster_terms,
    select_terms,
)
from clustering.phrases.labels import format_label
from clustering.results import Results
from clusterstudy.common.arrays import FLOAT_TOLERANCE, BoolArray, FloatArray, argsort_descending

type SeedCheck = Callable[[FloatArray, int, list[int]], bool]
"""Takes the cover coefficients, a candidate and the seeds so far. Returns True to reject the candidate."""

_TRACE_TOLERANCE = 1e-9
"""Keeps rounding error from truncating an integral trace to the integer below."""


class C3M(Algorithm):
    """Cover-coefficient clustering (Kural, 1999): each result joins the seed that covers it most.

    The defaults are those used with her second group of participants.
    """

    max_results: ClassVar[int] = 5_000

    min_frequency: int = Field(
        4, ge=1, le=5_000, description="Minimum document frequency of a term in the results."
    )
    max_percent: int = Field(
        80, ge=1, le=100, description="Maximum document frequency of a term, as a percentage of the results."
    )
    terms: int = Field(70, ge=0, le=100_000, description="Number of eligible terms to cluster on; 0 for all.")
    picker: Literal["TO", "TN"] = Field(
        "TO",
        description="Term selection: TO takes the top terms overall, and TN each result's, round-robin.",
    )
    seed_check: Literal["C", "NC"] = Field(
        "C",
        description=(
            "C rejects a candidate seed that an existing seed covers best. "
            "NC rejects a near-duplicate of an existing seed."
        ),
    )
    epsilon: float = Field(0.01, ge=0, le=1, description="Near-duplicate tolerance of the NC seed check.")
    weighted: bool = Field(False, description="Use term frequencies instead of binary incidence.")
    overlap: bool = Field(
        True,
        description="A result that several seeds cover equally joins them all. Otherwise, the most powerful.",
    )
    cluster_terms: int = Field(10, ge=1, le=100, description="Maximum number of terms describing a cluster.")
    filler_terms: bool = Field(False, description="Allow filler words and bare numbers as cluster terms.")

    def select_clustering_terms(self, results: Results) -> list[str]:
        return select_terms(
            results,
            min_df=self.min_frequency,
            max_df=self.max_percent * len(results) // 100,
            max_terms=self.terms or None,
            round_robin=self.picker == "TN",
        )

    def find_clusters(self, results: Results) -> list[Cluster]:
        terms = self.select_clustering_terms(results)
        incidence = build_incidence_matrix(results, terms)
        if self.weighted:
            frequencies = build_term_frequency_matrix(results, terms)
            cover = compute_cover_coefficients(frequencies)
            seed_powers = compute_seed_powers(cover, frequencies * compute_term_coupling_weights(frequencies))
        else:
            cover = compute_cover_coefficients(incidence)
            seed_powers = compute_seed_powers(cover, incidence)
        seeds = select_seeds(cover, seed_powers, self._get_seed_check(seed_powers))
        if not seeds:
            return []
        membership = assign_to_seeds(cover, seeds, overlap=self.overlap)

        is_candidate = [self.filler_terms or results.analyser.is_topical(term) for term in terms]
        candidates = list(compress(terms, is_candidate))
        terms_by_cluster = select_cluster_terms(
            membership, incidence[:, is_candidate], candidates, self.cluster_terms
        )
        surface_forms = find_surface_forms(results, {stem for stems in terms_by_cluster for stem in stems})

        clusters = []
        for seed, is_member, dfs_by_stem in zip(seeds, membership, terms_by_cluster, strict=True):
            non_seeds = np.flatnonzero(is_member & (np.arange(len(results)) != seed))
            members = [seed, *non_seeds[argsort_descending(cover[non_seeds, seed])].tolist()]
            cluster_terms = [
                Term(surface_forms[stem], cluster_df, result_df, stem)
                for stem, (cluster_df, result_df) in dfs_by_stem.items()
            ]
            clusters.append(
                Cluster(
                    members,
                    cluster_terms,
                    format_label(cluster_terms),
                    coverage=cover[members, seed].tolist(),
                    seed_power=float(seed_powers[seed]),
                    features=ClusterFeatures(stems=candidates),
                )
            )
        return clusters

    def _get_seed_check(self, seed_powers: FloatArray) -> SeedCheck:
        if self.seed_check == "C":
            return is_best_covered_by_seed
        return partial(is_near_duplicate_of_seed, seed_powers=seed_powers, epsilon=self.epsilon)


def compute_cover_coefficients(document_terms: FloatArray) -> FloatArray:
    """Compute the cover coefficient matrix.

    Parameters
    ----------
    document_terms : ndarray of shape (document_count, term_count)
        Binary incidence or term frequencies. No column is zero.

    Returns
    -------
    ndarray of shape (document_count, document_count)
        Element (i, j) is the extent to which document j covers document i, or 0 if either has no terms.
        The diagonal holds the decoupling coefficients.
    """
    term_given_document = document_terms / np.maximum(document_terms.sum(axis=1, keepdims=True), 1)
    document_given_term = document_terms / document_terms.sum(axis=0, keepdims=True)
    cover: FloatArray = term_given_document @ document_given_term.T
    return cover


def estimate_cluster_count(cover: FloatArray) -> int:
    """Return the floor of the sum of the decoupling coefficients, and at least 1."""
    return max(1, int(cover.trace() + _TRACE_TOLERANCE))


def compute_term_coupling_weights(frequencies: FloatArray) -> FloatArray:
    """Compute the product of each term's decoupling and coupling coefficients.

    Parameters
    ----------
    frequencies : ndarray of shape (document_count, term_count)

    Returns
    -------
    ndarray of shape (term_count,)
    """
    document_lengths = np.maximum(frequencies.sum(axis=1, keepdims=True), 1)
    decoupling = (frequencies**2 / document_lengths).sum(axis=0) / frequencies.sum(axis=0)
    weights: FloatArray = decoupling * (1 - decoupling)
    return weights


def compute_seed_powers(cover: FloatArray, document_terms: FloatArray) -> FloatArray:
    """Compute each document's seed power: decoupling times coupling times its total term weight.

    Parameters
    ----------
    cover : ndarray of shape (document_count, document_count)
    document_terms : ndarray of shape (document_count, term_count)

    Returns
    -------
    ndarray of shape (document_count,)
    """
    decoupling = cover.diagonal()
    seed_powers: FloatArray = decoupling * (1 - decoupling) * document_terms.sum(axis=1)
    return seed_powers


def is_best_covered_by_seed(cover: FloatArray, candidate: int, seeds: list[int]) -> bool:
    """Seed check C: test whether a seed is among the other documents that cover `candidate` most."""
    coverage = cover[candidate].copy()
    coverage[candidate] = 0
    return bool(coverage[seeds].max() >= coverage.max() - FLOAT_TOLERANCE)


def is_near_duplicate_of_seed(
    cover: FloatArray, candidate: int, seeds: list[int], seed_powers: FloatArray, epsilon: float
) -> bool:
    """Seed check NC: test whether a seed matches `candidate` in power and coefficients, within `epsilon`."""
    differences = (  # (5, seed_count)
        seed_powers[candidate] - seed_powers[seeds],
        cover[candidate, candidate] - cover[seeds, seeds],
        cover[candidate, candidate] - cover[candidate, seeds],
        cover[seeds, seeds] - cover[seeds, candidate],
        cover[candidate, seeds] - cover[seeds, candidate],
    )
    return bool((np.abs(differences) <= epsilon + FLOAT_TOLERANCE).all(axis=0).any())


def select_seeds(cover: FloatArray, seed_powers: FloatArray, should_reject: SeedCheck) -> list[int]:
    """Select cluster seeds in descending order of seed power.

    Parameters
    ----------
    cover : ndarray of shape (document_count, document_count)
    seed_powers : ndarray of shape (document_count,)
    should_reject : SeedCheck

    Returns
    -------
    list of int
        At most `estimate_cluster_count(cover)` document indices, all with positive seed power.
    """
    cluster_count = estimate_cluster_count(cover)
    seeds: list[int] = []
    for candidate in argsort_descending(seed_powers):
        if len(seeds) == cluster_count or seed_powers[candidate] <= FLOAT_TOLERANCE:
            break
        if not seeds or not should_reject(cover, candidate, seeds):
            seeds.append(candidate)
    return seeds


def assign_to_seeds(cover: FloatArray, seeds: list[int], *, overlap: bool) -> BoolArray:
    """Assign each document to the seed that covers it most. One that no seed covers is left in the ragbag.

    Parameters
    ----------
    cover : ndarray of shape (document_count, document_count)
    seeds : list of int
    overlap : bool
        Whether a tie assigns the document to all of the tied seeds, or only to the first.

    Returns
    -------
    ndarray of shape (seed_count, document_count)
        The membership matrix.
    """
    coverage = cover[:, seeds].T
    membership: BoolArray = (coverage > 0) & (coverage >= coverage.max(axis=0) - FLOAT_TOLERANCE)
    if not overlap:
        membership &= membership.cumsum(axis=0) == 1
    membership[:, seeds] = np.eye(len(seeds), dtype=bool)
    return membership
