import numpy as np
import pytest

from analysis import Behaviour, power_curve
from analysis.simulation.behaviour import rank_clusters
from analysis.simulation.power import PowerCurve
from analysis.simulation.search_generator import KuralSearchGenerator
from analysis.stats.significance import create_rng
from clusterstudy.common.errors import InputError
from tests.analysis.tables import make_search, write_tables

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("against", "expected_size"), [("zero", 34), ("condition", 128)])
def test_medium_effect_sample_size_matches_cohen(against, expected_size):
    # Cohen's d = 0.5 at 80% power: 34 pairs, or 64 in each of two groups.
    curve = PowerCurve(
        comparison="top_vs_list",
        k=1,
        against=against,
        difference=0.1,
        skill=0,
        standard_deviation=0.2,
        analysed_share=1,
        alpha=0.05,
        target=0.8,
    )
    assert curve.needed == expected_size


def test_default_searches_match_kural_precision():
    # Kural's second group judged 41.6% relevant, and 55% of about the top ten.
    batches = KuralSearchGenerator().generate_batches(4000, create_rng(0))
    relevant = np.concatenate([batch.relevant for batch in batches])
    assert relevant.mean() == pytest.approx(0.416, abs=0.03)
    assert relevant[:, :10].mean() == pytest.approx(0.55, abs=0.03)


def simulate_ranks(skill):
    precisions = np.tile([0.1, 0.9, 0.5, 0.5], (4000, 1))
    return rank_clusters(precisions, np.full(4000, skill), create_rng(0))


@pytest.mark.parametrize(("skill", "expected"), [(-1, [1, 0, 0, 0]), (0, [0.25] * 4), (1, [0, 1, 0, 0])])
def test_skill_determines_first_rank_probabilities(skill, expected):
    assert (simulate_ranks(skill) == 1).mean(axis=0) == pytest.approx(expected, abs=0.03)


def test_perfect_skill_breaks_ties_at_random():
    assert (simulate_ranks(1)[:, 2] == 2).mean() == pytest.approx(0.5, abs=0.03)


def test_two_cluster_pilot_matches_closed_form(tmp_path):
    pilot = write_tables(tmp_path, *[make_search("101000", [[1, 3], [4, 5]], D=[1, 2])] * 10)

    curve = power_curve(difference=0.25, pilot=pilot, behaviour=Behaviour(spread=0, noise=0, dropout=0.5))

    # A choice differs from chance by +-0.5, so a mean of 0.25 is 75% correct, with an SD of sqrt(3) / 4.
    assert curve.standard_deviation == pytest.approx(3**0.5 / 4, abs=0.01)
    assert curve.analysed_share == pytest.approx(0.5, abs=0.01)
    # 75% correct requires sqrt(2) s / sqrt(1 - s^2) = 0.6745.
    assert curve.skill == pytest.approx(0.43, abs=0.03)


def test_sample_size_depends_on_design():
    baseline_size = power_curve(difference=0.05).needed
    assert power_curve(difference=0.05, behaviour=Behaviour(sessions=3)).needed < baseline_size
    assert power_curve(difference=0.05, tests=3).needed > baseline_size
    assert power_curve(difference=0.05, against="condition").needed > 3 * baseline_size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"difference": 0.9}, r"^difference .*got \+90"),
        ({"against": "condition"}, '^difference .*"condition"'),
        ({"comparison": "top_vs_top"}, '^difference .*"top_vs_top"'),
        ({"comparison": "best"}, '^comparison .*"best"'),
        ({"against": "luck"}, '^against .*"luck"'),
        ({"k": 12}, "^k .*got 12"),
        ({"tests": 0}, "^tests .*got 0"),
        ({"target": 1}, "^target .*got 1"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        power_curve(**options)
