"""Group-average (average-linkage) agglomerative clustering."""

import numpy as np

from clusterstudy.common.arrays import FloatArray

_TIE_TOLERANCE = 1e-9


def merge_by_average_linkage(
    similarity: FloatArray, groups: list[list[int]], cluster_count: int, min_similarity: float
) -> list[list[int]]:
    """Merge the two most similar groups repeatedly. Ties go to the lowest indices.

    SciPy's `linkage` cannot start from existing groups, and breaks ties in a different order.

    Parameters
    ----------
    similarity : ndarray of shape (group_count, group_count)
        The mean pairwise similarity between the members of each two groups. It is overwritten.
    groups : list of list of int
    cluster_count : int
        Merging stops when this many groups remain.
    min_similarity : float
        Merging also stops when no two groups reach this similarity.

    Returns
    -------
    list of list of int
        The sorted members of each remaining group.
    """
    members_by_row = dict(enumerate(groups))
    np.fill_diagonal(similarity, -np.inf)
    row_maxima = similarity.max(axis=1, initial=-np.inf)
    while len(members_by_row) > max(cluster_count, 1):
        tie_threshold = row_maxima.max() - _TIE_TOLERANCE
        if tie_threshold < min_similarity - 2 * _TIE_TOLERANCE:
            break
        target = int((row_maxima >= tie_threshold).argmax())
        source = int((similarity[target] >= tie_threshold).argmax())
        was_nearest = np.maximum(similarity[target], similarity[source]) >= row_maxima - _TIE_TOLERANCE

        # Lance-Williams update: the merged row is the size-weighted mean of the two rows.
        target_size = len(members_by_row[target])
        target_weight = target_size / (target_size + len(members_by_row[source]))
        merged_row = target_weight * similarity[target] + (1 - target_weight) * similarity[source]
        similarity[target] = merged_row
        similarity[:, target] = merged_row
        similarity[source] = -np.inf
        similarity[:, source] = -np.inf
        members_by_row[target] = members_by_row[target] + members_by_row.pop(source)

        # A row's maximum can change only if its nearest neighbour was one of the merged groups.
        is_stale = was_nearest & (similarity[target] < row_maxima)
        row_maxima[is_stale] = similarity[is_stale].max(axis=1)
    return [sorted(members) for members in members_by_row.values()]
