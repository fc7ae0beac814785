"""Names of measures, and their constants. It imports no library, so `analysis.plan` loads without SciPy."""

from typing import Literal

type MeasureUnit = Literal["precision", "documents", "ndcg", "seconds", "answer"]
"""A "precision" is any proportion, and is displayed in percentage points. An "answer" has no unit."""
UNITS_IN_POINTS = ("precision", "ndcg")

RANDOM_CLUSTERING_COUNT = 100
"""The number of random clusterings from which a chance level is estimated."""

# Measures of cluster rankings, implemented in `analysis.comparisons.measures`.
TOP_VS_LIST = "top_vs_list"
TOP_VS_TOP = "top_vs_top"
KURAL_MEASURES = (TOP_VS_LIST, "last_vs_list", "excluded_vs_list", "excluded_vs_top")
FULL_RANKING_MEASURES = ("reading_vs_list", "ndcg_vs_list")
"""Measures that depend on every rank, and so have no level k."""
PARTICIPANT_RANKING_MEASURES = (*KURAL_MEASURES, *FULL_RANKING_MEASURES)
"""Measures that are computed from the participants' rankings in each representation."""

# Measures of browse tasks, implemented in `analysis.interactions.task_metrics`.
TASK_MEASURES = {
    "success": "The share of find-one tasks that succeeded",
    "seconds_to_find": "The time to success in a find-one task, in seconds,",
    "finds": "The number of relevant documents found in a find-many task",
    "seconds_to_first": "The time to the first find in a find-many task, in seconds,",
    "false_marks": "The number of irrelevant documents marked in a find-many task",
    "precision": "The precision of the documents marked in a find-many task",
    "recall": "The recall of the documents marked in a find-many task",
    "ndcg": "The nDCG of the documents marked in a find-many task",
    "documents_followed": "The number of documents followed for each query",
    "seconds_per_document": "The time for each document followed, in seconds,",
    "click_distance": "The click distance",
}
"""Each value is the subject of a sentence in the report's findings."""
GOAL_BY_MEASURE = {
    "success": "find_one",
    "seconds_to_find": "find_one",
    "finds": "find_many",
    "seconds_to_first": "find_many",
    "false_marks": "find_many",
    "precision": "find_many",
    "recall": "find_many",
    "ndcg": "find_many",
}
"""The task goal that a measure requires. The other measures apply to every goal."""
MARKED_SET_MEASURES = ("false_marks", "precision", "recall", "ndcg")
"""These need an assigned topic. For a participant's own information need, every mark is a find."""
UNIT_BY_TASK_MEASURE: dict[str, MeasureUnit] = {
    "success": "precision",
    "seconds_to_find": "seconds",
    "finds": "documents",
    "seconds_to_first": "seconds",
    "false_marks": "documents",
    "precision": "precision",
    "recall": "precision",
    "ndcg": "ndcg",
    "documents_followed": "documents",
    "seconds_per_document": "seconds",
    "click_distance": "answer",
}

GAIN_PREFIX = "gain:"
"""With a question id, names the answer after a task minus the answer before it."""
