"""Parsing and formatting of subset paths."""

import pytest

from clusterstudy.common.subset_path import GroupKey, SubsetPath


@pytest.mark.parametrize("text", ["", "site 12", "index 1 + index 3", "index 2 / cluster 1 + cluster 3"])
def test_round_trip(text):
    assert str(SubsetPath.parse(text)) == text


def test_last_level():
    path = SubsetPath.parse("index 2 / cluster 4 + cluster 5")
    assert path.parent == SubsetPath.parse("index 2")
    assert path.group_kind == "cluster"
    assert path.group_number == 4


def test_empty_path():
    path = SubsetPath()
    assert path.parent == path
    assert path.group_kind == ""
    assert path.group_number == 0


def test_select_groups():
    path = SubsetPath.parse("index 2")
    assert str(path.select_groups([GroupKey("site", 1), GroupKey("site", 3)])) == "index 2 / site 1 + site 3"
    assert path.select_groups([]) == path


@pytest.mark.parametrize("text", ["cluster", "cluster x", " 3", "index 2 / ", "index 1 + 2"])
def test_malformed_path_is_rejected(text):
    with pytest.raises(ValueError, match="group key"):
        SubsetPath.parse(text)
