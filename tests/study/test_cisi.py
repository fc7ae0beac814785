"""Regression test of the CISI figures in docs/figures.md, to the precision printed there."""

import pytest

from benchmarks.cisi import measure

pytestmark = pytest.mark.single_database


def test_cisi_matches_documented_figures(db, test_data):
    figures = measure(test_data / "cisi")

    assert figures["MAP"] == pytest.approx(0.223, abs=0.0005)
    assert figures["searches by number of clusters"] == {4: 20, 5: 41, 6: 15}
    assert figures["seed power"] == pytest.approx(2.23, abs=0.005)
    assert figures["overlapping documents"] == pytest.approx(0.91, abs=0.005)
