"""The sentence of a finding agrees with the interval beside it."""

import pytest

from analysis.reports.conclusions import describe_conclusion, limit_to_topics
from analysis.stats.significance import Estimate


def describe(low, high, p, holm_p, **fields):
    estimate = Estimate(difference=(low + high) / 2, low=low, high=high, p=p, holm_p=holm_p, **fields)
    return describe_conclusion(estimate, "seconds", "Time", ("a", "b"))


@pytest.mark.parametrize(("low", "high", "direction"), [(1, 3, "higher"), (-3, -1, "lower")])
def test_significant_difference(low, high, direction):
    assert describe(low, high, 0.01, 0.02) == f"Time was {direction} for a than for b"


@pytest.mark.parametrize(
    ("statistics", "expected"),
    [
        ((1, 3, 0.04, 0.08), "not significantly after the correction for multiple tests"),
        ((1, 3, 0.06, 0.06), "not significantly by the sign-flip test"),
        ((-1, 5, 0.03, 0.03), "although the approximate t interval includes zero"),
    ],
)
def test_disagreement_with_interval_is_explained(statistics, expected):
    assert expected in describe(*statistics)


def test_null_result_gives_largest_compatible_difference():
    assert describe(-7, 3, 0.4, 0.4).endswith(
        "the interval allows the former to be up to 7.0 s lower or 3.0 s higher"
    )


def test_equivalence_names_margin():
    conclusion = describe(-1, 3, 0.4, 0.4, margin=5, holm_equivalence_p=0.01)

    assert conclusion == "Time differed between a and b by less than the equivalence margin of 5 s"


def test_equivalence_with_interval_beyond_margin_is_explained():
    assert "90% interval" in describe(-1, 5.2, 0.2, 0.2, margin=5, holm_equivalence_p=0.04)


def test_significant_difference_can_be_equivalent():
    conclusion = describe(1, 3, 0.01, 0.01, margin=5, holm_equivalence_p=0.01)

    assert conclusion.startswith("Time was higher for a than for b, and the difference was less than")


@pytest.mark.parametrize(
    ("test", "topic_count", "expected"),
    [("welch", 2, "X (for these 2 topics only)"), ("welch", 0, "X"), ("mixed_model", 6, "X")],
)
def test_topic_limit(test, topic_count, expected):
    assert limit_to_topics("X", Estimate(test=test, shared_topics=topic_count)) == expected
