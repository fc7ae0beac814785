"""Loading the exported tables: exclusions, CSV dialects and validation errors."""

import pytest

from analysis import analyse
from clusterstudy.common.errors import InputError
from tests.analysis.tables import EXAMPLE_SEARCH, make_search, write_tables

TWO_CLUSTERS = [[1, 2], [3, 4, 5]]


def test_excluded_searches_are_counted_by_reason(tmp_path):
    write_tables(
        tmp_path,
        make_search("11110", TWO_CLUSTERS, D=[1, 2]),  # Exactly 80% relevant is included.
        make_search("00000", TWO_CLUSTERS, D=[1, 2]),  # So is 0%.
        make_search("11111", TWO_CLUSTERS, D=[1, 2]),
        make_search("1?000", TWO_CLUSTERS, D=[1, 2]),
        make_search("10000", TWO_CLUSTERS),
        make_search("10000", TWO_CLUSTERS, D=[None, None]),
        make_search("10000", [[1, 2]], D=[1]),
    )
    report = analyse(tmp_path)
    assert report.searches == 7
    assert report.analysed == 2
    assert report.comparisons[0].n == 2
    assert report.left_out == {
        "over 80% relevant": 1,
        "incomplete judgements": 1,
        "no ranking": 2,
        "fewer than two clusters": 1,
    }
    assert analyse(tmp_path, max_relevant_percent=100).analysed == 3


def test_session_tables_enable_further_exclusions(tmp_path):
    write_tables(tmp_path, *[EXAMPLE_SEARCH] * 4)
    assert "unfinished sessions cannot be told" in " ".join(analyse(tmp_path).notes)
    (tmp_path / "searches.csv").write_text("search,session,final\n1,1,0\n2,1,1\n3,2,1\n4,3,1\n")
    (tmp_path / "sessions.csv").write_text("session,status\n1,completed\n2,active\n3,screened_out\n")
    report = analyse(tmp_path)
    assert report.left_out == {"not the session's final query": 1, "screened out": 1}
    assert report.analysed == 2
    assert "unfinished" not in " ".join(report.notes)


def test_empty_tables_give_empty_report(tmp_path):
    report = analyse(write_tables(tmp_path))
    assert report.searches == 0
    assert report.comparisons == []


def format_like_pandas(rows):
    """Add an index column, and write a final single-digit cell as a float."""
    header, *body = rows
    body = [f"{row}.0" if row[-2] == "," else row for row in body]
    return "\n".join(f"x,{row}" for row in [header, *body])


@pytest.mark.parametrize(
    "resave",
    [
        lambda rows: "\ufeff" + "\r\n".join(rows).replace(",", ";"),
        lambda rows: "\n".join(["My study", "", rows[0].upper(), *rows[:0:-1], ",,"]),
        format_like_pandas,
    ],
    ids=["german_excel", "reversed_with_title", "pandas"],
)
def test_resaved_tables_give_same_report(tmp_path, resave):
    expected = analyse(write_tables(tmp_path, EXAMPLE_SEARCH, make_search("10010", TWO_CLUSTERS, D=[2, 1])))
    for path in tmp_path.iterdir():
        path.write_text(resave(path.read_text().splitlines()), encoding="utf-8")
    assert analyse(tmp_path).to_json() == expected.to_json()


def test_formula_escape_is_removed(tmp_path):
    write_tables(tmp_path, EXAMPLE_SEARCH)
    for name, document_id in [("results", "'=d2"), ("members", "=d2"), ("judgements", "'=d2")]:
        path = tmp_path / f"{name}.csv"
        path.write_text(path.read_text().replace("d2", document_id))
    assert analyse(tmp_path).analysed == 1


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("results", "1,d1,11", "results.csv, row 12: duplicate row"),
        ("results", "1,d11,1", "row 12: duplicate rank"),
        ("results", "1,d11,1.5", 'rank is "1.5"'),
        ("members", "1,1,d1", "members.csv, row 12: duplicate row"),
        ("members", "1,1,d99", 'document "d99" is not among the results'),
        ("rankings", "1,D,1,2", "rankings.csv, row 8: duplicate row"),
        ("rankings", "1,D,4,2", 'has no cluster "4"'),
        ("judgements", "1,d1,0", "judgements.csv, row 12: duplicate row"),
        ("judgements", "2,d1,0", 'search "2" is not in results.csv'),
        ("judgements", "1,d1,0,9", "it has 4 cells"),
    ],
)
def test_duplicate_or_dangling_row_is_rejected(tmp_path, name, row, message):
    write_tables(tmp_path, EXAMPLE_SEARCH)
    with (tmp_path / f"{name}.csv").open("a") as stream:
        stream.write(row)
    with pytest.raises(InputError, match=message):
        analyse(tmp_path)


def test_grade_in_relevant_column_is_rejected(tmp_path):
    with pytest.raises(InputError, match='row 2: relevant is "2"'):
        analyse(write_tables(tmp_path, make_search("20", [[1], [2]], D=[1, 2])))


def test_missing_column_is_rejected(tmp_path):
    write_tables(tmp_path)
    (tmp_path / "members.csv").write_text("search,group,document\n")
    with pytest.raises(InputError, match=r'no "cluster" column \(found: search, group, document\)'):
        analyse(tmp_path)


def test_missing_table_is_rejected(tmp_path):
    write_tables(tmp_path)
    (tmp_path / "members.csv").unlink()
    with pytest.raises(InputError, match=r"has no members\.csv"):
        analyse(tmp_path)


def test_versions_are_pooled_unless_filtered(tmp_path):
    write_tables(tmp_path, EXAMPLE_SEARCH, EXAMPLE_SEARCH, EXAMPLE_SEARCH)
    (tmp_path / "searches.csv").write_text("search,session,final\n1,1,1\n2,2,1\n3,3,1\n")
    (tmp_path / "sessions.csv").write_text(
        "session,version,status\n1,1,completed\n2,2,completed\n3,2,completed\n"
    )
    assert "1 from version 1, 2 from version 2" in " ".join(analyse(tmp_path).notes)
    report = analyse(tmp_path, versions=["2"])
    assert report.comparisons[0].n == 2
    assert report.left_out == {"another version": 1}
    assert "pool" not in " ".join(report.notes)


@pytest.mark.parametrize("separator", ";\t|")
def test_query_resembling_header_is_read_as_data(tmp_path, separator):
    query = separator.join(["web", "search", "session", "final", "log", "user"])
    write_tables(tmp_path, EXAMPLE_SEARCH)
    (tmp_path / "searches.csv").write_text(f"search,session,query,final\n1,1,{query},1\n")
    assert analyse(tmp_path).analysed == 1
