"""How a plan selects contrasts, margins, Holm families and the thesis's tests."""

import pytest
from pydantic import ValidationError

from analysis import analyse
from analysis.comparisons.measures import MEASURES
from analysis.measure_names import UNITS_IN_POINTS
from analysis.plan import PRIMARY_MEASURE_CHOICES, Primary
from tests.analysis.tables import (
    EXAMPLE_SEARCH,
    add_column,
    generate_study_searches,
    make_search,
    write_sessions,
    write_tables,
)
from tests.analysis.task_tables import (
    Session,
    analyse_sessions,
    get_contrast,
    load_results,
    make_steps,
    make_task,
    write_versions,
)

THREE_ARM_SESSIONS = [
    Session([make_task("a", 1 + index % 2), make_task("b", 4), make_task("c", 6 + index % 3)])
    for index in range(8)
]


def list_primary_contrasts(results):
    return [contrast for contrast in results.contrasts if contrast.by_participant.primary]


def write_shared_topic_study(directory):
    return write_sessions(write_tables(directory, *[EXAMPLE_SEARCH] * 6), *[{}] * 6)


def get_top_comparison(results, representation="D"):
    [comparison] = [
        comparison
        for comparison in results.comparisons.values()
        if (comparison.name, comparison.representation, comparison.order)
        == ("top_vs_list", representation, "participant")
    ]
    return comparison


def test_measure_makes_every_interface_pair_primary(tmp_path):
    results = analyse_sessions(tmp_path, THREE_ARM_SESSIONS, primary=[{"measure": "finds"}])
    holm_p_values = [contrast.by_participant.holm_p for contrast in list_primary_contrasts(results)]
    assert holm_p_values == [3 * 2 / 2**8] * 3


def test_arms_make_one_contrast_primary(tmp_path):
    results = analyse_sessions(
        tmp_path, THREE_ARM_SESSIONS, primary=[{"measure": "finds", "arms": ["b", "a"]}]
    )

    [contrast] = list_primary_contrasts(results)
    assert contrast.label == "b against a"
    assert contrast.by_participant.difference == 2.5
    assert contrast.by_participant.holm_p == 2 / 2**8


def test_test_without_data_enlarges_primary_family(tmp_path):
    primary = [{"measure": "finds", "arms": ["b", "a"]}, {"measure": "finds", "arms": ["b", "unused"]}]
    [contrast] = list_primary_contrasts(analyse_sessions(tmp_path, THREE_ARM_SESSIONS, primary=primary))
    assert contrast.by_participant.holm_p == 2 * 2 / 2**8


def test_three_arms_have_one_omnibus_test(tmp_path):
    results = analyse_sessions(tmp_path, THREE_ARM_SESSIONS)
    assert [test.arms for test in results.omnibus_tests if test.name == "finds"] == [["a", "b", "c"]]


@pytest.mark.parametrize(
    ("primary", "expected_label"),
    [([], "index against list"), ([{"measure": "finds", "conditions": ["b", "a"]}], "b against a")],
)
def test_equivalent_factors_give_one_contrast(tmp_path, primary, expected_label):
    sessions = [
        Session([make_task("index", 1)], condition="a"),
        Session([make_task("list", 2)], condition="b"),
    ]
    results = analyse_sessions(tmp_path, sessions, primary=primary)
    assert [contrast.label for contrast in results.contrasts if contrast.name == "finds"] == [expected_label]


def test_each_primary_contrast_has_own_margin(tmp_path):
    primary = [
        {"measure": "finds", "arms": ["a", "b"], "margin": 3},
        {"measure": "finds", "arms": ["a", "c"], "margin": 1},
        {"measure": "finds", "arms": ["b", "c"]},
    ]
    results = analyse_sessions(tmp_path, THREE_ARM_SESSIONS, primary=primary)
    assert [contrast.by_participant.margin for contrast in list_primary_contrasts(results)] == [3, 1, None]


def test_margin_of_proportion_is_in_points(tmp_path):
    primary = [{"measure": "recall", "arms": ["a", "b"], "margin": 30}]
    [contrast] = list_primary_contrasts(analyse_sessions(tmp_path, THREE_ARM_SESSIONS, primary=primary))
    assert contrast.by_participant.margin == 0.3
    # The differences are -0.3 and -0.2, four times each: t = 0.05 / (0.05 / sqrt(7)), with 7 df.
    assert contrast.by_participant.equivalence_p == pytest.approx(0.016573, rel=1e-3)


def test_each_primary_comparison_has_own_margin(tmp_path):
    plan = {"primary": [{"representation": "D", "margin": 20}, {"representation": "E"}]}
    results = load_results(write_versions(write_shared_topic_study(tmp_path), {"analysis": plan}))
    assert get_top_comparison(results, "D").by_participant.margin == 0.2
    assert get_top_comparison(results, "E").by_participant.margin == 0.05


def test_top_vs_top_across_tasks_keeps_margin(tmp_path):
    searches = [make_search("10", [[1], [2]], D=[1, 2]), make_search("10", [[1], [2]], E=[2, 1])]
    write_sessions(write_tables(tmp_path, *searches), {}, {"participant": 1})
    plan = {"primary": [{"comparison": "top_vs_top", "margin": 20}]}

    [contrast] = list_primary_contrasts(load_results(write_versions(tmp_path, {"analysis": plan})))

    assert contrast.by_participant.difference == 1
    assert contrast.by_participant.margin == 0.2


def test_gain_without_arms_is_tested_against_zero(tmp_path):
    sessions = [
        Session([make_task("ab"[index % 2], 1, step="query")], {"pre.know": 1, "post.know": 2 + index % 2})
        for index in range(8)
    ]
    steps = make_steps("pre", "query", "post")
    results = analyse_sessions(tmp_path, sessions, steps=steps, primary=[{"question": "know", "gain": True}])

    assert list_primary_contrasts(results) == [get_contrast(results, "gain:know", factor="")]
    assert list_primary_contrasts(results)[0].by_participant.holm_p == 2 / 2**8


def test_shared_topic_withholds_thesis_tests(tmp_path):
    comparison = analyse(write_shared_topic_study(tmp_path)).to_json()["comparisons"][0]
    assert comparison["wins"] == 6
    assert comparison["sign_p"] is None
    assert comparison["wilcoxon_p"] is None


def test_repeated_participant_withholds_thesis_tests(tmp_path):
    write_sessions(write_tables(tmp_path, EXAMPLE_SEARCH, EXAMPLE_SEARCH), {}, {"participant": 1})
    add_column(tmp_path / "searches.csv", "topic", lambda row: row["search"])
    assert get_top_comparison(load_results(tmp_path)).sign_p is None


def test_queries_are_normalised_into_topics(tmp_path):
    write_sessions(write_tables(tmp_path, *[EXAMPLE_SEARCH] * 3), {}, {}, {})
    queries = {"1": "Solar  Wind", "2": "solar wind", "3": "tides"}
    add_column(tmp_path / "searches.csv", "topic", lambda row: "")
    add_column(tmp_path / "searches.csv", "query", lambda row: queries[row["search"]])
    assert get_top_comparison(load_results(tmp_path)).by_participant.shared_topics == 2


def test_keyword_requests_thesis_tests(tmp_path):
    assert analyse(write_shared_topic_study(tmp_path), thesis_tests=True).comparisons[0].sign_p == 2 / 2**6


def test_plan_requests_thesis_tests(tmp_path):
    write_versions(write_shared_topic_study(tmp_path), {"analysis": {"thesis_tests": True}})
    assert get_top_comparison(load_results(tmp_path)).wilcoxon_p == 2 / 2**6


@pytest.mark.parametrize("topic_count", [4, 12], ids=["shared", "independent"])
def test_json_chance_p_is_that_of_report(tmp_path, topic_count):
    write_sessions(write_tables(tmp_path, *generate_study_searches(skilled=False)[:12]), *[{}] * 12)
    add_column(tmp_path / "searches.csv", "topic", lambda row: int(row["search"]) % topic_count)

    comparison = analyse(tmp_path, levels=[1]).to_json()["comparisons"][0]

    assert comparison["chance_p"] is not None
    assert comparison["chance_p"] == comparison["by_participant"]["chance_p"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"gain": True}, "gain needs a question"),
        ({"arms": ["a", "b"], "conditions": ["a", "b"]}, "cannot be combined"),
        ({"arms": ["a", "a"]}, "two different conditions or arms"),
        ({"measure": "finds", "arms": ["a", "b", "c"]}, "two different conditions or arms"),
        ({"question": "ease"}, "needs arms or conditions to contrast, or gain: true"),
        ({"measure": "recall", "margin": 0.1}, "in percentage points and must be at least 1, got 0.1"),
        ({"measure": "ndcg", "margin": 0.1}, "ambiguous"),
        ({"arms": ["a", "b"], "representation": "D"}, "representation must be omitted"),
        ({"arms": ["D", "E"], "comparison": "top_vs_top"}, "cannot be contrasted on top_vs_top"),
        ({"margin": 0}, "greater than 0"),
    ],
)
def test_invalid_primary_test_is_rejected(fields, message):
    with pytest.raises(ValidationError, match=message):
        Primary(**fields)


@pytest.mark.parametrize("comparison", PRIMARY_MEASURE_CHOICES)
def test_fractional_margin_depends_on_comparison_unit(comparison):
    if MEASURES[comparison].unit in UNITS_IN_POINTS:
        with pytest.raises(ValidationError, match="ambiguous"):
            Primary(comparison=comparison, margin=0.5)
    else:
        assert Primary(comparison=comparison, margin=0.5).margin == 0.5


@pytest.mark.parametrize(
    "fields",
    [
        {"measure": "recall", "margin": 1},
        {"measure": "finds", "margin": 0.5},
        {"question": "ease", "gain": True, "margin": 0.5},
    ],
)
def test_unambiguous_margin_is_accepted(fields):
    assert Primary(**fields).margin == fields["margin"]
