"""The study report, on tables small enough that the expected values can be computed by hand."""

import copy
import csv
import json
import re

import pytest
from bs4 import BeautifulSoup

from analysis import analyse
from analysis.reports.rendering.blocks import ReportColumn, ReportTable, format_number_cell, join_cells
from clusterstudy.common.errors import InputError
from tests.analysis.tables import (
    EXAMPLE_SEARCH,
    add_column,
    generate_study_searches,
    make_search,
    write_rows,
    write_sessions,
    write_tables,
)

# The precision of the first cluster is 0.5 above that of the ranked list, and of the second 0.5 below it.
WINNING_SEARCH = make_search("101000", [[1, 3], [4, 5]], D=[1, 2])
LOSING_SEARCH = make_search("101000", [[1, 3], [4, 5]], D=[2, 1])
MARKUP_TEXT = '=1+1 <script>alert("x")</script> \\input{/etc/passwd} 50% & $x_1$\n[é]'


def write_plans(directory, *plans):
    """Write a datapackage.json with one study version for each analysis plan."""
    config = {"title": "T", "steps": [], "recruitment": {"through": "open"}, "conditions": []}
    versions = [
        {"version": number, "collections": [], "conditions": {"": config | {"analysis": plan}, "a": config}}
        for number, plan in enumerate(plans, 1)
    ]
    (directory / "datapackage.json").write_text(json.dumps({"clusterstudy": {"versions": versions}}))


def get_primary_comparisons(report):
    return [comparison for comparison in report.comparisons if comparison.by_participant.primary]


def get_primary_keys(report):
    return [(comparison.name, comparison.k) for comparison in get_primary_comparisons(report)]


def get_column(report, table_name, key):
    return [row[key] for row in report.table(table_name)]


@pytest.fixture
def questionnaire_directory(tmp_path):
    """Four sessions with questionnaire answers, of which the last is excluded."""
    write_tables(tmp_path, *[EXAMPLE_SEARCH] * 4)
    write_sessions(tmp_path, {}, {}, {}, {"excluded": "Guessed"})
    add_column(
        tmp_path / "results.csv", "year", lambda row: "" if row["rank"] == "10" else 1990 + int(row["rank"])
    )
    yes_no = {"kind": "radios", "options": "yes\nno"}
    scale = {"kind": "scale", "options": "No\nSome\nYes", "scales": "ease"}
    questions = {
        "preference": {"kind": "radios", "options": "Rep-D\nRep-E\nNo difference"},
        "year_mattered": yes_no,
        "author_mattered": yes_no,
        "easy": scale,
        "hard": scale | {"reverse": 1},
        "why": {"kind": "text"},
    }
    answers = {
        "preference": ["Rep-E", "Rep-E", "", "Rep-D"],
        "year_mattered": ["yes", "no", "no", "yes"],
        "author_mattered": ["yes", "yes", "no", "yes"],
        "easy": [1, 2, 3, 1],
        "hard": [3, 2, 1, 1],
        "why": [f"'{MARKUP_TEXT}", "Fine", "", "Unseen"],
    }
    write_rows(
        tmp_path / "questions.csv",
        [
            {"version": 1, "condition": "a", "step": "post", "question": name, "text": f"{name}?", **fields}
            for name, fields in questions.items()
        ],
    )
    write_rows(
        tmp_path / "answers.csv",
        [
            {"session": session, "step": "post", "question": name, "value": value}
            for name, values in answers.items()
            for session, value in enumerate(values, 1)
        ],
    )
    return tmp_path


@pytest.fixture
def two_conditions_directory(tmp_path):
    """Write searches whose top cluster wins 7 of 8 searches in condition a, and 1 of 8 in condition b."""
    write_tables(tmp_path, *[WINNING_SEARCH] * 7, LOSING_SEARCH, WINNING_SEARCH, *[LOSING_SEARCH] * 7)
    write_sessions(tmp_path, *[{}] * 8, *[{"condition": "b"}] * 8)
    return tmp_path


@pytest.mark.parametrize("heading", ["Mean", "Arithmetic mean"])
def test_column_key_does_not_depend_on_heading(heading):
    table = ReportTable("name", "Title", [{ReportColumn("mean", heading): format_number_cell(0.125)}])

    assert list(table.iter_records()) == [{"mean": 0.125}]
    assert table.format_for_display().headings == [heading]


def test_joined_cell_expands_to_several_columns():
    cell = join_cells("{} to {}", low=format_number_cell(1), high=format_number_cell(2))
    table = ReportTable("name", "Title", [{ReportColumn("interval", "Interval"): cell}])

    assert list(table.iter_records()) == [{"low": 1, "high": 2}]


def test_copied_column_keeps_key():
    assert copy.deepcopy(ReportColumn("a_minus_b", "Difference")).key == "a_minus_b"


def test_all_report_columns_have_explicit_keys(questionnaire_directory):
    tables = [
        block for block in analyse(questionnaire_directory).blocks.values() if isinstance(block, ReportTable)
    ]

    column_types = {type(column) for table in tables for row in table.iter_rows() for column in row}

    assert column_types == {ReportColumn}


def test_participant_level_test_weights_equally(tmp_path):
    write_tables(tmp_path, *[WINNING_SEARCH] * 20, *[LOSING_SEARCH] * 6)
    write_sessions(tmp_path, *[{"participant": 0}] * 20, *[{}] * 6)

    add_column(tmp_path / "searches.csv", "topic", lambda row: row["search"])

    comparison = analyse(tmp_path, thesis_tests=True).comparisons[0]

    # One participant has all 20 wins, and so dominates only the tests over searches.
    assert comparison.wins == 20
    assert comparison.losses == 6
    assert comparison.wilcoxon_p < 0.01
    estimate = comparison.by_participant
    assert comparison.chance_p == estimate.chance_p
    assert estimate.participants == 7
    assert estimate.difference == pytest.approx(-2.5 / 7)
    assert estimate.p == pytest.approx(16 / 128)


@pytest.mark.parametrize("search_count", [0, 1, 5])
def test_small_sample_is_reported_as_insufficient(tmp_path, search_count):
    report = analyse(write_tables(tmp_path, *[EXAMPLE_SEARCH] * search_count))

    for sentence in report.findings or [report.summary]:
        assert "too few to say" in sentence
    json.dumps(report.to_json(), allow_nan=False)
    assert not re.search(r"\b(nan|None|inf)\b", BeautifulSoup(report.to_html(), "html.parser").text)


def test_report_with_only_ties(tmp_path):
    tied_search = make_search("0000", [[1], [2, 3]], D=[1, 2], E=[1, None])
    report = analyse(write_tables(tmp_path, *[tied_search] * 8))

    report.write_files(tmp_path / "files")

    assert "did not clearly differ" in report.findings[0]
    json.dumps(report.to_json(), allow_nan=False)


@pytest.mark.parametrize(
    ("skilled", "expected_conclusion"), [(True, "chose better than chance"), (False, "no clear evidence")]
)
def test_finding_accounts_for_chance_level(tmp_path, skilled, expected_conclusion):
    finding = analyse(write_tables(tmp_path, *generate_study_searches(skilled))).findings[0]

    assert ("precision was lower for the top cluster" in finding) is not skilled
    assert expected_conclusion in finding


@pytest.mark.parametrize(
    ("tie_count", "expected_conclusion"),
    [
        (300, "less than the equivalence margin of 5 points"),
        (6, "up to 22.3 points lower or 22.3 points higher"),
    ],
)
def test_equivalence_requires_large_sample(tmp_path, tie_count, expected_conclusion):
    tied_search = make_search("10" * 10, [range(1, 11), range(11, 21)], D=[1, 2])
    write_tables(tmp_path, WINNING_SEARCH, LOSING_SEARCH, *[tied_search] * tie_count)

    assert expected_conclusion in analyse(tmp_path).findings[0]


@pytest.fixture
def changed_plan_directory(tmp_path):
    """One session under the plan of version 1, and seven under another plan in version 2."""
    write_tables(tmp_path, *[WINNING_SEARCH] * 8)
    write_sessions(tmp_path, {}, *[{"version": 2}] * 7)
    write_plans(
        tmp_path,
        {"primary": [{"k": 3}, {"comparison": "last_vs_list"}]},
        {"primary": [{"comparison": "excluded_vs_top"}]},
    )
    return tmp_path


def test_plan_of_first_participant_applies(changed_plan_directory):
    report = analyse(changed_plan_directory)

    assert get_primary_keys(report) == [("top_vs_list", 3), ("last_vs_list", 1)]
    assert "follows that of version 1" in " ".join(report.notes)
    assert [finding.split(".")[0] for finding in report.findings] == ["Primary", "Primary", "Exploratory"]


def test_primary_tests_are_one_holm_family(changed_plan_directory):
    comparisons = get_primary_comparisons(analyse(changed_plan_directory))

    min_p_value = min(comparison.by_participant.chance_p for comparison in comparisons)
    min_corrected_p_value = min(comparison.by_participant.holm_chance_p for comparison in comparisons)
    assert min_corrected_p_value == pytest.approx(2 * min_p_value)


def test_version_filter_selects_plan(changed_plan_directory):
    assert get_primary_keys(analyse(changed_plan_directory, versions=["2"])) == [("excluded_vs_top", 1)]


def test_deviation_from_plan_has_no_primary_tests(changed_plan_directory):
    assert get_primary_keys(analyse(changed_plan_directory, max_relevant_percent=90)) == []


@pytest.fixture
def report_with_exclusions(tmp_path):
    all_relevant_search = make_search("111111", [[1], [2]], D=[1, 2])
    write_tables(tmp_path, *[WINNING_SEARCH] * 2, *[LOSING_SEARCH] * 2, all_relevant_search)
    write_sessions(tmp_path, {}, {"flags": "speeding"}, {"excluded": "Guessed"}, {"status": "active"}, {})
    return analyse(tmp_path)


def test_sensitivity_analysis(report_with_exclusions):
    # The rows are: as analysed, completers only, with excluded sessions, and without flagged sessions.
    assert get_column(report_with_exclusions, "exclusions", "people")[:4] == [3, 2, 5, 2]
    assert get_column(report_with_exclusions, "exclusions", "a_minus_b")[:4] == pytest.approx(
        [1 / 6, 0.5, 0, 0]
    )


def test_participant_flow(report_with_exclusions):
    assert [(row["stage"], row["sessions"]) for row in report_with_exclusions.table("flow")] == [
        ("Started", 5),
        ("Completed, but excluded: Guessed", 1),
        ("Completed, but over 80% relevant", 1),
        ("Analysed", 3),
    ]


def test_participant_kinds_are_not_pooled(tmp_path):
    write_tables(tmp_path, WINNING_SEARCH, LOSING_SEARCH, LOSING_SEARCH)
    write_sessions(tmp_path, {}, {"kind": "simulated"}, {"kind": "preview"})

    real_report = analyse(tmp_path)
    simulated_report = analyse(tmp_path, kind="simulated")

    assert real_report.comparisons[0].difference == 0.5
    assert real_report.warning == ""
    assert real_report.left_out == {"simulated session": 1, "preview session": 1}
    assert simulated_report.comparisons[0].difference == -0.5
    assert "These participants are simulated" in simulated_report.to_html()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": []}, r"levels.*got \[\]"),
        ({"levels": [11]}, r"levels.*got \[11\]"),
        ({"kind": "x"}, 'kind.*got "x"'),
    ],
)
def test_invalid_option_is_rejected(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        analyse(tmp_path, **options)


def test_condition_contrast(two_conditions_directory):
    write_plans(two_conditions_directory, {"primary": [{"conditions": ["a", "b"]}]})

    report = analyse(two_conditions_directory)

    contrast = report.contrasts[0]
    assert contrast.mean_a == 0.375
    assert contrast.mean_b == -0.375
    assert contrast.by_participant.chance_difference == 0
    assert contrast.by_participant.primary
    # Each group has a variance of 1/8, so t = 0.75 / sqrt(2 / 64) = 4.243 on 14 degrees of freedom.
    assert contrast.by_participant.holm_p == pytest.approx(0.00082, abs=1e-5)
    finding = report.findings[0]
    assert finding.startswith("Primary.")
    assert "the top cluster over as many results from the top of the list was higher for “a”" in finding
    [row] = report.table("primary")
    assert row["compared"] == "a against b"
    assert row["a_minus_b"] == 0.75
    assert row["holm_p"] == contrast.by_participant.holm_p
    assert get_column(report, "exclusions", "a_minus_b") == [0.75] * 4


def test_holm_family_includes_test_without_data(two_conditions_directory):
    primary_tests = [{"conditions": ["b", "a"]}, {"conditions": ["a", "b"], "question": "gone"}]
    write_plans(two_conditions_directory, {"primary": primary_tests})

    report = analyse(two_conditions_directory)

    assert report.contrasts[0].mean_a == pytest.approx(-0.375, abs=1e-5)
    assert report.contrasts[0].by_participant.holm_p == pytest.approx(2 * 0.00082, abs=1e-5)
    assert "“a” against “b”: too few to say" in report.findings[1]
    assert get_column(report, "primary", "compared") == ["b against a", "gone a against b"]


def test_order_and_position_effects(tmp_path):
    # Every first ranking wins and every second one loses. Rep-D is presented first in odd searches.
    searches = [make_search("101000", [[1, 3], [4, 5]], D=ranks, E=ranks[::-1]) for ranks in ([1, 2], [2, 1])]
    write_tables(tmp_path, *searches * 4)
    write_sessions(tmp_path, *[{}] * 6, {"participant": 1}, {"participant": 1})
    rankings_path = tmp_path / "rankings.csv"
    add_column(
        rankings_path, "turn", lambda row: 1 + (int(row["search"]) + (row["representation"] == "D")) % 2
    )
    add_column(rankings_path, "position", lambda row: row["cluster"])
    add_column(tmp_path / "results.csv", "position", lambda row: row["rank"])

    report = analyse(tmp_path)

    assert get_column(report, "order_effects", "people") == [6, 1, 6, 6]
    assert get_column(report, "order_effects", "a") == [-0.5, 0, 0.5, 0]
    assert get_column(report, "order_effects", "b") == [0.5, 0, 0.5, pytest.approx(2 / 3)]
    first_rankings = report.table("first_rankings")[0]
    assert first_rankings["people_a"] == 3
    assert first_rankings["people_b"] == 3
    assert first_rankings["a"] == 0.5
    assert first_rankings["b"] == 0.5


def test_coverage_and_seed_power_predictors(tmp_path):
    write_tables(tmp_path, WINNING_SEARCH, LOSING_SEARCH)
    coverage = {"d1": 9, "d3": 0.1, "d4": 9, "d5": 0.3}
    add_column(
        tmp_path / "members.csv", "coverage", lambda row: coverage[row["document"]] * int(row["search"])
    )
    (tmp_path / "clusters.csv").write_text(
        'search,cluster,seed,seed_power\n1,1,d1,1\n1,2,d4,2\n2,1,d1,"2,5"\n2,2,d4,3.5\n'
    )

    assert analyse(tmp_path).table("predictors")[0] == pytest.approx(
        {
            "order": "Rep-D",
            "k": 1,
            "clusters_won": 1,
            "list_won": 1,
            "coverage_clusters_won": 0.2,
            "coverage_list_won": 0.4,
            "seed_power_clusters_won": 1.5,
            "seed_power_list_won": 3,
        }
    )


def test_distinct_score_predictor(tmp_path):
    write_tables(tmp_path, WINNING_SEARCH, LOSING_SEARCH)
    # The scores of search 1 are equal after rounding.
    score_steps = {"1": 1e-8, "2": 1}
    add_column(
        tmp_path / "results.csv", "score", lambda row: 1 + int(row["rank"]) * score_steps[row["search"]]
    )

    report = analyse(tmp_path)

    assert get_column(report, "distinct_scores", "distinct_scores")[:2] == ["1 to 3", "4 or more"]
    assert get_column(report, "distinct_scores", "searches")[:2] == [1, 1]
    assert get_column(report, "distinct_scores", "clusters_won")[:2] == [1, 0]
    assert get_column(report, "distinct_scores", "by_chance")[:2] == [0.5, 0.5]


def test_duplicate_titles_are_counted(tmp_path):
    write_tables(tmp_path, WINNING_SEARCH, LOSING_SEARCH)
    (tmp_path / "representations.csv").write_text(
        'search,representation,cluster,titles\n1,D,1,"Cats\ncats."\n2,D,1,Cats\n'
    )

    assert analyse(tmp_path).table("repeated_titles") == [
        {"representation": "Rep-D", "searches": 2, "with_a_repeat": 1}
    ]


def test_qrels_and_inter_rater_agreement(tmp_path):
    write_tables(tmp_path, WINNING_SEARCH, make_search("100001", [[1], [2]], D=[1, 2]), WINNING_SEARCH)
    write_sessions(tmp_path, {}, {}, {"participant": 1})
    add_column(tmp_path / "results.csv", "known_grade", lambda row: 2 if row["document"] == "d1" else 0)

    qrels_row, inter_rater_row = analyse(tmp_path).table("agreement")

    # Participants judge 1/3 relevant and the qrels 1/6, so the expected agreement is 1/18 + 10/18.
    assert qrels_row["agreement"] == pytest.approx(5 / 6)
    assert qrels_row["value"] == pytest.approx((15 - 11) / (18 - 11))
    # Two raters give 4 relevant and 8 non-relevant labels, and disagree twice: 1 - 11 * 2 / (4 * 8).
    assert inter_rater_row["judgements"] == 12
    assert inter_rater_row["value"] == pytest.approx(1 - 22 / 32)


def test_choice_frequencies(questionnaire_directory):
    rows = analyse(questionnaire_directory).table("choices")

    counts = {row["answer"]: row["sessions"] for row in rows if "preference" in row["question"]}

    assert counts == {"Rep-D": 0, "Rep-E": 2, "No difference": 0, "No answer": 1}


def test_preference_table(questionnaire_directory):
    assert analyse(questionnaire_directory).table("preference")[0] == {
        "a": "Rep-D",
        "b": "Rep-E",
        "preferred_a": 0,
        "preferred_b": 2,
        "neither": 0,
        "sign_p": 0.5,
        "p": None,
    }


def test_influence_counts(questionnaire_directory):
    assert get_column(analyse(questionnaire_directory), "influences", "yes") == [2, 1, 2]


def test_numeric_answer_statistics(questionnaire_directory):
    report = analyse(questionnaire_directory)

    assert get_column(report, "numbers", "mean") == [2, 2]
    assert get_column(report, "numbers", "sd") == [1, 1]


def test_scale_reliability(questionnaire_directory):
    [row] = analyse(questionnaire_directory).table("reliability")

    assert row["scale"] == "post.ease"
    assert row["people"] == 3
    assert row["alpha"] == 1


def test_year_effect(questionnaire_directory):
    report = analyse(questionnaire_directory)

    # Relevant: 1991, 1992, 1994 and 1997. Not relevant, with a year: 1993, 1995, 1996, 1998 and 1999.
    assert get_column(report, "year_effect", "results") == [4, 5, 8, 10]
    assert get_column(report, "year_effect", "mean_year") == [1993.5, 1996.2, 1993.5, 1996.2]
    assert get_column(report, "year_effect", "median_year") == [1993, 1996, 1993, 1996]


def test_free_text_codes_round_trip(questionnaire_directory):
    analyse(questionnaire_directory).write_files(questionnaire_directory / "files")
    codes_path = questionnaire_directory / "files" / "free_text.csv"
    codes_path.write_text(
        codes_path.read_text("utf-8").replace("Fine,", "Fine,Positive;\u00a0brief"), "utf-8"
    )

    rows = analyse(questionnaire_directory, codes=codes_path).table("codes")

    counts = [(row["answer"], row["sessions"]) for row in rows]
    assert counts == [("brief", 1), ("positive", 1), ("Not coded", 1), ("No answer", 1)]


@pytest.mark.parametrize(
    ("table_name", "row", "message"),
    [
        ("codes", "9,why,x", r'codes\.csv, row 2: .*session.*"9".*sessions\.csv'),
        ("codes", "1,how,x", r'codes\.csv, row 2: .*"how"'),
        ("codes", "1,why,x;x", "duplicate"),
        ("answers", "1,post,easy,2", r"answers\.csv, row 26: duplicate"),
        ("answers", "7,post,easy,2", r'row 26: .*session.*"7"'),
        ("rankings", "1,F,1,0", r"rankings\.csv, row 26: rank\b.*\b0"),
        ("clusters", "1,4", r'clusters\.csv, row 2: .*search "1".*cluster "4"'),
    ],
)
def test_error_names_invalid_row(questionnaire_directory, table_name, row, message):
    (questionnaire_directory / "codes.csv").write_text("session,question,code\n")
    (questionnaire_directory / "clusters.csv").write_text("search,cluster\n")
    with (questionnaire_directory / f"{table_name}.csv").open("a") as stream:
        stream.write(row)

    with pytest.raises(InputError, match=message):
        analyse(questionnaire_directory, codes=questionnaire_directory / "codes.csv")


def test_na_answer_is_read_as_missing(questionnaire_directory):
    expected = analyse(questionnaire_directory).to_json()
    path = questionnaire_directory / "answers.csv"
    path.write_text(re.sub(r",$", ",NA", path.read_text(), flags=re.MULTILINE))  # As R writes them.

    assert analyse(questionnaire_directory).to_json() == expected


def test_option_converted_to_date_is_rejected(questionnaire_directory):
    path = questionnaire_directory / "answers.csv"
    path.write_text(path.read_text().replace("Rep-D", "03-Oct"))

    with pytest.raises(InputError, match=r'row 5: value(?=.*"03-Oct")(?=.*post\.preference)'):
        analyse(questionnaire_directory)


@pytest.mark.slow
def test_markup_is_escaped_in_every_format(questionnaire_directory):
    report = analyse(questionnaire_directory)
    output_directory = questionnaire_directory / "files"

    page = BeautifulSoup(report.to_html(), "html.parser")
    report.write_files(output_directory)

    assert MARKUP_TEXT in [cell.text for cell in page.select("#free_text td")]
    # The page has no scripts, and refers to no external resource.
    assert not page.select("script, link, [href]:not([href^='#']), [src]:not([src^='data:'])")
    with (output_directory / "free_text.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert next(csv.DictReader(stream))["answer"] == f"'{MARKUP_TEXT}"
    latex = (output_directory / "free_text.tex").read_text()
    assert r"{\textbackslash}input\{/etc/passwd\} 50\% \& \$x\_1\$ [" in latex


@pytest.mark.slow
def test_output_is_determined_by_data_and_seed(tmp_path):
    write_tables(tmp_path, *generate_study_searches(skilled=False))
    outputs = []
    for output_directory in (tmp_path / "first", tmp_path / "second"):
        analyse(tmp_path).write_files(output_directory)
        outputs.append({path.name: path.read_bytes() for path in output_directory.iterdir()})

    assert outputs[0] == outputs[1]
    assert outputs[0]["differences.pdf"].startswith(b"%PDF")
    assert {"differences.svg", "top_vs_list.tex", "top_vs_list.csv", "thesis.csv"} <= outputs[0].keys()
    assert analyse(tmp_path, seed=1).comparisons[0].chance_p != analyse(tmp_path).comparisons[0].chance_p


def test_write_files_rejects_non_empty_directory(tmp_path):
    report = analyse(write_tables(tmp_path, WINNING_SEARCH))

    with pytest.raises(InputError, match=f"empty.*{re.escape(str(tmp_path))}"):
        report.write_files(tmp_path)


@pytest.mark.parametrize(
    "changed_search",
    [
        pytest.param(make_search("101001", [[1, 3], [4, 5]], D=[1, 2]), id="judgement"),
        pytest.param(make_search("1010000", [[1, 3], [4, 5]], D=[1, 2]), id="results"),
        pytest.param(make_search("101000", [[1, 3], [4, 6]], D=[1, 2]), id="membership"),
        pytest.param(make_search("101000", [[1, 3], [4, 5]], D=[2, 1]), id="ranks"),
        pytest.param(make_search("101000", [[1, 3], [4, 5]], E=[1, 2]), id="representation"),
    ],
)
def test_data_hash_depends_on_search(tmp_path, changed_search):
    original_hash = analyse(write_tables(tmp_path, WINNING_SEARCH)).data_hash

    assert analyse(write_tables(tmp_path, changed_search)).data_hash != original_hash


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("participant", 9),
        ("kind", "simulated"),
        ("version", 2),
        ("condition", "b"),
        ("status", "active"),
        ("excluded", "Guessed"),
    ],
)
def test_data_hash_depends_on_session(tmp_path, column, value):
    write_tables(tmp_path, WINNING_SEARCH)
    original_hash = analyse(write_sessions(tmp_path, {})).data_hash

    assert analyse(write_sessions(tmp_path, {column: value})).data_hash != original_hash


def test_data_hash_depends_on_answer(questionnaire_directory):
    original_hash = analyse(questionnaire_directory).data_hash
    path = questionnaire_directory / "answers.csv"
    path.write_text(path.read_text().replace("Fine", "Good"))

    assert analyse(questionnaire_directory).data_hash != original_hash


def test_data_hash_ignores_seed(tmp_path):
    original_hash = analyse(write_tables(tmp_path, WINNING_SEARCH)).data_hash

    assert analyse(tmp_path, seed=1).data_hash == original_hash


def test_thesis_table_is_omitted_for_other_designs(tmp_path):
    assert not analyse(write_tables(tmp_path, EXAMPLE_SEARCH)).table("thesis")


def test_thesis_table_for_replication(tmp_path):
    row = analyse(write_tables(tmp_path, *generate_study_searches(skilled=False))).table("thesis")[0]

    assert row["table"] == "10-13"
    assert row["kural_wins"] == 21
    assert row["kural_a"] == 0.5


def test_notes_list_unavailable_analyses(tmp_path):
    assert "the year effect (year)" in analyse(write_tables(tmp_path, EXAMPLE_SEARCH)).notes[-1]


def test_every_finding_is_limited_to_single_topic(tmp_path):
    write_tables(tmp_path, *[WINNING_SEARCH] * 12)
    write_sessions(tmp_path, *[{}] * 12)

    findings = analyse(tmp_path).findings

    assert "hindsight" in findings[-1]
    assert "(for this one topic only)" in findings[-1]
    assert "(for this one topic only)" in findings[0]


def test_representations_are_paired_across_tasks(tmp_path):
    losing_rep_e_search = make_search("101000", [[1, 3], [4, 5]], E=[2, 1])
    write_tables(tmp_path, *[WINNING_SEARCH, losing_rep_e_search] * 7)
    write_sessions(tmp_path, *({"participant": index // 2} for index in range(14)))
    write_plans(tmp_path, {"primary": [{"comparison": "top_vs_top"}]})

    report = analyse(tmp_path)

    estimate = report.contrasts[0].by_participant
    assert estimate.primary
    assert estimate.participants == 7
    assert estimate.difference == 1
    assert estimate.holm_p == 2 / 128
    assert "higher for “Rep-D” than for “Rep-E”" in report.findings[0]


def test_kind_is_detected_without_searches_table(tmp_path):
    write_tables(tmp_path, WINNING_SEARCH)
    write_sessions(tmp_path, {"kind": "simulated"})
    (tmp_path / "searches.csv").unlink()

    assert analyse(tmp_path).kind == "simulated"


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "expects_watermark"), [("real", False), ("simulated", True)])
def test_only_simulated_files_are_watermarked(tmp_path, kind, expects_watermark):
    write_tables(tmp_path, WINNING_SEARCH, LOSING_SEARCH)
    write_sessions(tmp_path, {}, {"kind": "simulated"})

    analyse(tmp_path, kind=kind).write_files(tmp_path / "files")

    paths = [path for path in (tmp_path / "files").iterdir() if path.suffix != ".pdf"]
    assert {path.suffix for path in paths} == {".csv", ".tex", ".svg"}
    for path in paths:
        watermark = re.search("Simulated data|,simulated$|are simulated", path.read_text(), re.MULTILINE)
        assert bool(watermark) == expects_watermark, path.name


def test_comparison_without_data_has_no_table(tmp_path):
    rep_e_search = make_search("101000", [[1, 3], [4, 5]], E=[1, 2])

    report = analyse(write_tables(tmp_path, WINNING_SEARCH, rep_e_search))

    assert "top_vs_list" in report.blocks
    assert "top_vs_top" not in report.blocks


def test_missing_last_cluster_note_is_per_representation(tmp_path):
    searches = [
        make_search("101000", [[1, 3], [4, 5]], **{representation: [1, None]}) for representation in "DEE"
    ]

    notes = analyse(write_tables(tmp_path, *searches)).notes

    assert any(note.startswith("Rep-D: 1 of 1 named no last") for note in notes)
