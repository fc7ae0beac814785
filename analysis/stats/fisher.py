"""Fisher's exact test for an r x c table, two-sided, by the network algorithm of Mehta and Patel (1983).

The cost of a table is the sum of log(n!) over its cells. With fixed margins, a higher cost means a lower
probability. A table is a path through the network: each stage fills one row, each arc is one way to fill it,
and each node is a sorted vector of remaining column totals. Partial tables at one node are extended together.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from clusterstudy.common.arrays import FloatArray, IntArray
from clusterstudy.common.errors import InputError

# These three bound the time and memory of the exact test. Beyond them, the p-value is estimated.
MAX_NETWORK_ARCS = 300_000
MAX_PARTIAL_TABLES = 20_000_000
MAX_COLUMNS = 100
MAX_TOTAL_COUNT = 10_000_000
"""Bounds the lookup table of log-factorials."""
MONTE_CARLO_TABLE_COUNT = 199_999
"""With the observed table, the denominator of the p-value is 200,000."""

_MAX_MONTE_CARLO_BATCH_CELLS = 2_000_000
# Equally probable tables must tie despite rounding errors in their costs.
_COST_TOLERANCE = 1e-7
_COST_DECIMALS = 9


class FisherResult(NamedTuple):
    pvalue: float
    exact: bool
    """False if the table was too large, and `pvalue` is a Monte Carlo estimate."""


class _NetworkStage(NamedTuple):
    """The arcs that fill one row, sorted by source node.

    Attributes
    ----------
    arc_offsets : ndarray of shape (node_count + 1,)
        The arcs from node i are `arc_offsets[i]:arc_offsets[i + 1]`.
    target_nodes : ndarray of shape (arc_count,)
        The index of each arc's node in the next stage.
    costs : ndarray of shape (arc_count,)
    probabilities : ndarray of shape (arc_count,)
        The hypergeometric probability of each arc, given its source node.
    """

    arc_offsets: IntArray
    target_nodes: IntArray
    costs: FloatArray
    probabilities: FloatArray


class _NetworkTooLargeError(Exception):
    pass


def fisher_exact(counts: ArrayLike, seed: int = 0) -> FisherResult:
    """Run the two-sided Fisher's exact test on an r x c contingency table.

    Parameters
    ----------
    counts : array-like of shape (row_count, column_count)
        Non-negative integers. Empty rows and columns are dropped.
    seed : int
        Seeds the Monte Carlo estimate, which is used if the table is too large for the exact test.

    Returns
    -------
    FisherResult
        `pvalue` is the total probability of the tables with the same margins that are no more probable than
        `counts`. It is 1 for a table smaller than 2 x 2.

    Raises
    ------
    InputError
        If `counts` is not a table of counts, or its sum exceeds `MAX_TOTAL_COUNT`.
    """
    table = _validate_counts(counts)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return FisherResult(1.0, exact=True)
    if table.shape[0] < table.shape[1]:
        table = table.T  # Fewer columns give fewer nodes.
    row_totals = sorted(table.sum(axis=1).tolist(), reverse=True)
    column_totals = sorted(table.sum(axis=0).tolist())
    log_factorials = special.gammaln(np.arange(table.sum() + 1) + 1)
    cost_threshold = float(log_factorials[table].sum()) - _COST_TOLERANCE
    try:
        stages = _build_network(row_totals, column_totals, log_factorials)
        p_value = _compute_exact_p_value(cost_threshold, stages)
    except _NetworkTooLargeError:
        p_value = _estimate_monte_carlo_p_value(
            cost_threshold, row_totals, column_totals, log_factorials, seed
        )
        return FisherResult(p_value, exact=False)
    return FisherResult(min(1.0, p_value), exact=True)


def _validate_counts(counts: ArrayLike) -> IntArray:
    requirement = "counts must be a two-dimensional table of non-negative integers"
    try:
        table = np.asarray(counts, dtype=np.float64)
    except TypeError, ValueError:
        raise InputError(f"{requirement}, got a non-numeric value or rows of unequal length.") from None
    if table.ndim != 2:
        raise InputError(f"{requirement}, got shape {table.shape}.")
    is_count = np.isfinite(table) & (table >= 0) & (table == table.round())
    if not is_count.all():
        raise InputError(f"{requirement}, got {table[~is_count][0]:g}.")
    if table.sum() > MAX_TOTAL_COUNT:
        raise InputError(f"counts must sum to at most {MAX_TOTAL_COUNT:,}, got {table.sum():,.0f}.")
    return table.astype(np.int64)


def _build_network(
    row_totals: list[int], column_totals: list[int], log_factorials: FloatArray
) -> list[_NetworkStage]:
    if len(column_totals) > MAX_COLUMNS:
        raise _NetworkTooLargeError
    stages = []
    nodes = np.array([column_totals])  # Shape (node_count, column_count).
    remaining_total = sum(column_totals)
    arc_budget = MAX_NETWORK_ARCS
    for row_total in row_totals:
        source_nodes, rows = _enumerate_rows(row_total, nodes, arc_budget)
        remainders = np.sort(nodes[source_nodes] - rows)  # Shape (arc_count, column_count).
        costs = log_factorials[rows].sum(axis=1)
        log_normalisers = (
            log_factorials[nodes].sum(axis=1)
            + log_factorials[row_total]
            + log_factorials[remaining_total - row_total]
            - log_factorials[remaining_total]
        )
        probabilities = np.exp(log_normalisers[source_nodes] - costs - log_factorials[remainders].sum(axis=1))
        arc_offsets = source_nodes.searchsorted(np.arange(len(nodes) + 1))
        # Comparing each row as one byte string is faster than np.unique(axis=0).
        remainder_bytes = np.ascontiguousarray(remainders).view(f"V{remainders[0].nbytes}").ravel()
        _, first_indices, target_nodes = np.unique(remainder_bytes, return_index=True, return_inverse=True)
        stages.append(_NetworkStage(arc_offsets, target_nodes, costs, probabilities))

        nodes = remainders[first_indices]
        remaining_total -= row_total
        arc_budget -= len(rows)
    return stages


def _enumerate_rows(row_total: int, nodes: IntArray, max_count: int) -> tuple[IntArray, IntArray]:
    """Enumerate the rows that sum to `row_total` and fit within the column totals of a node.

    Parameters
    ----------
    row_total : int
    nodes : ndarray of shape (node_count, column_count)
    max_count : int

    Returns
    -------
    source_nodes : ndarray of shape (arc_count,)
    rows : ndarray of shape (arc_count, column_count)
    """
    later_column_totals = nodes[:, ::-1].cumsum(axis=1)[:, ::-1] - nodes
    source_nodes = np.arange(len(nodes))
    unassigned_counts = np.full(len(nodes), row_total)
    rows = nodes[:, :0]
    for column in range(nodes.shape[1]):
        min_cells = np.maximum(0, unassigned_counts - later_column_totals[source_nodes, column])
        max_cells = np.minimum(unassigned_counts, nodes[source_nodes, column])
        prefix_indices, cells = _expand_ranges(min_cells, max_cells + 1, max_count)
        source_nodes = source_nodes[prefix_indices]
        unassigned_counts = unassigned_counts[prefix_indices] - cells
        rows = np.column_stack([rows[prefix_indices], cells])
    return source_nodes, rows


def _compute_cost_bounds(stages: list[_NetworkStage]) -> list[tuple[FloatArray, FloatArray]]:
    """For each stage, return the shortest and longest path from each arc to the end, including that arc."""
    bounds = []
    node_min_costs = np.zeros(1)
    node_max_costs = np.zeros(1)
    for stage in reversed(stages):
        arc_min_costs = stage.costs + node_min_costs[stage.target_nodes]
        arc_max_costs = stage.costs + node_max_costs[stage.target_nodes]
        bounds.append((arc_min_costs, arc_max_costs))
        node_min_costs = np.minimum.reduceat(arc_min_costs, stage.arc_offsets[:-1])
        node_max_costs = np.maximum.reduceat(arc_max_costs, stage.arc_offsets[:-1])
    return bounds[::-1]


def _compute_exact_p_value(cost_threshold: float, stages: list[_NetworkStage]) -> float:
    """Sum the probabilities of the tables whose cost is at least `cost_threshold`.

    A partial table is extended along an arc only if the arc's cost bounds do not yet decide the outcome.
    """
    p_value = 0.0
    table_budget = MAX_PARTIAL_TABLES
    # The partial tables, sorted by node. Each array has shape (partial_table_count,).
    nodes = np.zeros(1, np.int64)
    costs = np.zeros(1)
    probabilities = np.ones(1)
    for stage, (min_costs, max_costs) in zip(stages, _compute_cost_bounds(stages), strict=True):
        # For each arc, the range of undecided partial tables. Those before the range cannot reach the
        # threshold, and those after it always do.
        undecided_starts = np.zeros(len(stage.costs), np.int64)
        undecided_ends = np.zeros(len(stage.costs), np.int64)
        node_starts = np.flatnonzero(np.diff(nodes, prepend=-1))
        for start, end in pairwise([*node_starts, len(nodes)]):
            node = nodes[start]
            arcs = slice(stage.arc_offsets[node], stage.arc_offsets[node + 1])
            node_costs, node_probabilities = _merge_equal_costs(costs[start:end], probabilities[start:end])
            merged = slice(start, start + len(node_costs))
            costs[merged] = node_costs
            probabilities[merged] = node_probabilities
            undecided_starts[arcs] = start + node_costs.searchsorted(cost_threshold - max_costs[arcs])
            undecided_ends[arcs] = start + node_costs.searchsorted(cost_threshold - min_costs[arcs])
            tail_probabilities = np.append(node_probabilities[::-1].cumsum()[::-1], 0)
            p_value += stage.probabilities[arcs] @ tail_probabilities[undecided_ends[arcs] - start]

        arcs_by_target = stage.target_nodes.argsort()
        range_indices, table_indices = _expand_ranges(
            undecided_starts[arcs_by_target], undecided_ends[arcs_by_target], table_budget
        )
        arc_indices = arcs_by_target[range_indices]
        table_budget -= len(arc_indices)
        nodes = stage.target_nodes[arc_indices]
        costs = costs[table_indices] + stage.costs[arc_indices]
        probabilities = probabilities[table_indices] * stage.probabilities[arc_indices]
    return float(p_value)


def _merge_equal_costs(costs: FloatArray, probabilities: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the distinct costs in ascending order, and the total probability of each."""
    order = costs.argsort()
    run_starts = np.flatnonzero(np.diff(costs[order].round(_COST_DECIMALS), prepend=-1))
    return costs[order[run_starts]], np.add.reduceat(probabilities[order], run_starts)


def _expand_ranges(starts: IntArray, ends: IntArray, max_count: int) -> tuple[IntArray, IntArray]:
    """Concatenate `range(starts[i], ends[i])` over all i.

    Returns
    -------
    range_indices : ndarray of shape (value_count,)
        The i of each value.
    values : ndarray of shape (value_count,)
    """
    lengths = ends - starts
    if lengths.sum() > max_count:
        raise _NetworkTooLargeError
    range_indices = np.repeat(np.arange(len(starts)), lengths)
    offsets = ends - lengths.cumsum()
    return range_indices, np.arange(len(range_indices)) + offsets[range_indices]


def _estimate_monte_carlo_p_value(
    cost_threshold: float,
    row_totals: list[int],
    column_totals: list[int],
    log_factorials: FloatArray,
    seed: int,
) -> float:
    distribution = stats.random_table(row_totals, column_totals, seed=seed)
    batch_size = max(1, _MAX_MONTE_CARLO_BATCH_CELLS // (len(row_totals) * len(column_totals)))
    extreme_count = 0
    for sampled_count in range(0, MONTE_CARLO_TABLE_COUNT, batch_size):
        tables = distribution.rvs(min(batch_size, MONTE_CARLO_TABLE_COUNT - sampled_count))
        costs = log_factorials[tables].sum(axis=(1, 2))
        extreme_count += int((costs >= cost_threshold).sum())
    return (1 + extreme_count) / (1 + MONTE_CARLO_TABLE_COUNT)
