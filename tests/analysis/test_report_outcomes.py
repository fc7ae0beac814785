"""The findings and tables on tasks, topics and attrition."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from analysis import analyse
from analysis.reports.replication.expected_results import list_expected_results
from tests.analysis.tables import add_column, make_search, write_rows, write_sessions, write_tables

WINNING_SEARCH = make_search("101000", [[1, 3], [4, 5]], D=[1, 2])
LOSING_SEARCH = make_search("101000", [[1, 3], [4, 5]], D=[2, 1])
RELEASE_EXPORTS = Path(__file__).parents[1] / "releases/1.0.0/sqlite"


def write_tasks(directory, tasks, primary_measure="finds"):
    """Write one session for each task, which overrides the default columns of the session, search and task.

    Documents 1 to 4 of 20 are relevant, and the nth document in `marks` is marked after 10 n seconds.
    """
    write_tables(directory)
    defaults = {"status": "completed", "version": 1, "condition": "a", "final": 1, "goal": "find_many"}
    defaults |= {"limit_seconds": 100, "ending": "finished", "topic": "t"}
    rows = [
        defaults | dict.fromkeys(("session", "participant", "search", "task"), number) | task
        for number, task in enumerate(tasks, 1)
    ]
    for name in ("sessions", "searches", "tasks"):
        write_rows(directory / f"{name}.csv", rows)
    results = [
        {"search": row["search"], "document": rank, "rank": rank, "known_grade": int(rank <= 4)}
        for row in rows
        for rank in range(1, 21)
    ]
    write_rows(directory / "results.csv", results)
    location = dict.fromkeys(("subset", "subset_place", "subset_size", "position", "server_ms"), "")
    interactions = [
        {"task": row["task"], "search": row["search"], "number": number, "seconds": 10 * number}
        | {"action": "mark" if number else "start", "opened": document, **location}
        for row in rows
        for number, document in enumerate(["", *row["marks"]])
    ]
    write_rows(directory / "interactions.csv", interactions)
    return write_descriptor(directory, [{"measure": primary_measure}])


def write_descriptor(directory, primary_tests, erased_count=0):
    document = {"title": "T", "steps": [], "recruitment": {"through": "open"}, "conditions": []}
    document["analysis"] = {"primary": primary_tests}
    versions = [
        {
            "version": number,
            "digest": f"digest{number}",
            "collections": [],
            "conditions": {"": document, "a": document | {"language": code}},
        }
        for number, code in ((1, "en"), (2, "de"))
    ]
    descriptor = {"clusterstudy": {"versions": versions, "erased": erased_count}}
    (directory / "datapackage.json").write_text(json.dumps(descriptor))
    return directory


def make_blind_and_careful_tasks():
    """Six participants mark all 20 results. Of six others, four find one document and two find none."""
    return [
        *({"interface": "blind", "marks": range(1, 21)} for _ in range(6)),
        *({"interface": "careful", "marks": [1] if index < 4 else []} for index in range(6)),
    ]


def get_column(report, table_name, key):
    return [row[key] for row in report.table(table_name)]


@pytest.fixture(scope="module")
def task_report(tmp_path_factory):
    return analyse(write_tasks(tmp_path_factory.mktemp("tasks"), make_blind_and_careful_tasks()))


@pytest.fixture(scope="module")
def shared_topics_report(tmp_path_factory):
    """Topics x, y and z have 8 of 9, 1 of 4 and 1 of 2 wins."""
    directory = tmp_path_factory.mktemp("topics")
    wins = "111111110" + "1000" + "10"
    write_tables(directory, *(WINNING_SEARCH if win == "1" else LOSING_SEARCH for win in wins))
    write_sessions(directory, *[{}] * 15)
    add_column(directory / "searches.csv", "topic", lambda row: "xxxxxxxxxyyyyzz"[int(row["search"]) - 1])
    return analyse(directory, levels=[1])


def test_finding_on_finds_gives_precision_and_false_marks(task_report):
    expected = (
        "unadjusted means, precision was 20.0% for “blind” and 100.0% for “careful”, with 16.00 and 0.00"
    )

    assert expected in task_report.findings[0]


def test_task_table_has_marked_set_measures(task_report):
    assert get_column(task_report, "task_success", "false_marks") == [16, 0]
    assert get_column(task_report, "task_success", "recall") == pytest.approx([1, 1 / 6])


def test_task_table_time_includes_failed_tasks(task_report):
    # (4 * 10 + 2 * 100) / 6 = 40
    assert get_column(task_report, "task_success", "seconds_to_the_first") == [10, 40]


def test_finding_on_time_counts_censored_tasks(tmp_path):
    [finding] = analyse(write_tasks(tmp_path, make_blind_and_careful_tasks(), "seconds_to_first")).findings

    assert "restricted mean" in finding
    assert "0 of 6 for “blind” and 2 of 6 for “careful”" in finding


@pytest.mark.parametrize(
    ("override", "expected"),
    [({"version": 2}, "pools versions 1 and 2"), ({"problems": "timeout"}, "1 search for which the engine")],
)
def test_finding_states_data_caveat(task_report, tmp_path, override, expected):
    tasks = make_blind_and_careful_tasks()
    tasks[0] |= override

    assert expected in analyse(write_tasks(tmp_path, tasks)).findings[0]
    assert expected not in task_report.findings[0]


@pytest.mark.parametrize(("thesis_tests", "expected_p"), [(False, None), (True, 2 / 2**6)])
def test_sign_test_on_shared_topic_needs_request(tmp_path, thesis_tests, expected_p):
    tasks = [task | {"participant": index % 6} for index, task in enumerate(make_blind_and_careful_tasks())]

    report = analyse(write_tasks(tmp_path, tasks), thesis_tests=thesis_tests)

    assert report.table("interfaces")[0]["sign_p"] == expected_p


def test_methods_name_only_used_tests(task_report):
    assert "Welch's test" in task_report.methods[1]
    assert "sign-flip" not in task_report.methods[1]
    assert "mixed model" not in task_report.methods[1]


def test_methods_give_formula(shared_topics_report):
    assert "the model was value ~ 1 + (1|topic)" in shared_topics_report.methods[0]
    assert "Welch" not in shared_topics_report.methods[0]


def test_displayed_means_differ_by_model_estimate(shared_topics_report):
    comparison = shared_topics_report.comparisons[0]
    (_, mean_a), (_, mean_b), *_ = shared_topics_report.key_results[0].values

    displayed_difference = (float(mean_a.rstrip("%")) - float(mean_b.rstrip("%"))) / 100

    assert displayed_difference == pytest.approx(comparison.by_participant.difference, abs=0.001)
    assert displayed_difference != pytest.approx(comparison.difference, abs=0.01)


def test_topic_table(shared_topics_report):
    assert get_column(shared_topics_report, "topics", "people")[:3] == [9, 4, 2]
    assert get_column(shared_topics_report, "topics", "a_minus_b")[:3] == pytest.approx([3.5 / 9, -0.25, 0])


def test_omnibus_table(tmp_path):
    tasks = [
        {"interface": interface, "marks": range(1, 1 + min_finds + index % 2)}
        for min_finds, interface in enumerate("abc", 1)
        for index in range(6)
    ]

    row = analyse(write_tasks(tmp_path, tasks)).table("omnibus")[0]

    # Variances are 0.3, so the weights are 20: F = (40 / 2) / (1 + (1 / 4) * 3 * (4 / 9) / 5).
    assert row["f"] == pytest.approx(18.75)
    assert row["arms"] == "a, b, c"


def test_observations_have_chance_adjusted_measure(shared_topics_report):
    values = {
        row["measure"]: row["value"]
        for row in shared_topics_report.table("observations")
        if row["task"] == "1"
    }

    # Excluding the last cluster leaves precision at 0.5, and excluding the other lowers it to 0.
    assert values["top_vs_list:k1"] == 0.5
    assert values["excluded_vs_list:k1"] == 0
    assert values["excluded_vs_list:k1:chance_adjusted"] == 0.25


@pytest.mark.slow
def test_observations_csv(task_report, tmp_path):
    task_report.write_files(tmp_path)

    with (tmp_path / "observations.csv").open(encoding="utf-8-sig") as stream:
        lines = list(map(",".join, csv.reader(stream)))

    assert lines[0].startswith("participant,session,version,task,position,topic,arm,measure,value,censored,")
    assert "12,12,1,12,1,t,careful,seconds_to_first,100.0,1,a,careful,,,1" in lines


@pytest.fixture
def attrition_report(tmp_path):
    """In condition b, four of six leave during the task, and one leaves after it. Two others were erased."""
    tasks = make_blind_and_careful_tasks()
    for index, task in enumerate(tasks[6:]):
        task |= {"condition": "b", "status": "active" if index < 5 else "completed"}
        task["ending"] = "" if index < 4 else "finished"
    return analyse(write_descriptor(write_tasks(tmp_path, tasks), [{"measure": "finds"}], erased_count=2))


def test_attrition_by_condition_and_interface(attrition_report):
    assert get_column(attrition_report, "attrition", "finished") == [6, 1, 6, 2]
    # 2 * C(6, 5) / C(12, 5), and 2 * C(6, 4) / C(12, 4).
    assert get_column(attrition_report, "attrition", "p")[::2] == pytest.approx([12 / 792, 30 / 495])


def test_differential_attrition_is_noted(attrition_report):
    assert "Attrition differed between conditions" in " ".join(attrition_report.notes)


def test_flow_adds_up_after_erasure(attrition_report):
    assert [(row["stage"], row["participants"]) for row in attrition_report.table("flow")] == [
        ("Started", 14),
        ("Withdrew or were erased", 2),
        ("Left unfinished", 4),
        ("Analysed", 8),
    ]


def test_sensitivity_row_says_why_it_is_untested(tmp_path):
    tasks = [
        task | {"flags": "speeding" * (task["interface"] == "blind")}
        for task in make_blind_and_careful_tasks()
    ]

    reasons = get_column(analyse(write_tasks(tmp_path, tasks)), "exclusions", "untested_reason")

    assert reasons == ["", "", "", "the sample has no data for it"]


@pytest.mark.slow
def test_page_collapses_everything_but_key_results(task_report):
    page = BeautifulSoup(task_report.to_html(), "html.parser")

    assert [image["id"] for image in page.select("img") if not image.find_parent("details")] == ["result_1"]
    assert all(table.find_parent("details") for table in page.select("table"))
    assert not page.select("details[open]")
    assert "Kural" not in " ".join(summary.text for summary in page.select("summary"))


def test_steps_are_named_by_title(tmp_path):
    shutil.unpack_archive(RELEASE_EXPORTS / "exclusion.zip", tmp_path)
    report = analyse(tmp_path)

    displayed_steps = [row[0] for row in report.blocks["times"].format_for_display().rows_by_group[""]]

    assert "Your next task (list)" in displayed_steps
    assert "list_query" in get_column(report, "times", "step")
    assert "list_query" not in " ".join(report.methods)


@pytest.mark.parametrize(
    ("measure", "expected"),
    [("seconds_to_first", "truncated at 100 s"), ("finds", "The arms had different time limits")],
)
def test_finding_states_unequal_limits(tmp_path, measure, expected):
    tasks = make_blind_and_careful_tasks()
    for task in tasks[6:]:
        task["limit_seconds"] = 600

    report = analyse(write_tasks(tmp_path, tasks, measure))

    assert expected in report.findings[0]
    assert get_column(report, "task_success", "seconds_to_the_first") == [10, 40]


def test_primary_results_follow_plan_order(tmp_path):
    plan = [{"measure": "recall"}, {"measure": "success"}, {"measure": "finds"}, {"measure": "recall"}]

    report = analyse(write_descriptor(write_tasks(tmp_path, make_blind_and_careful_tasks()), plan))

    figures = [result.figure and result.figure.name for result in report.key_results]
    labels = [result.selection.label.split(",")[0] for result in list_expected_results(report.analysis)]
    assert figures == ["result_1", None, "result_3"]
    assert get_column(report, "primary", "outcome") == ["Recall", "Without data", "Finds"]
    assert labels == ["recall", "success", "finds"]


def test_methods_name_governing_version(tmp_path):
    tasks = make_blind_and_careful_tasks()
    tasks[0]["version"] = 2

    methods = analyse(write_tasks(tmp_path, tasks)).methods[1]

    assert "study version 1, whose hash (SHA-256) is digest1." in methods


def test_equivalence_states_margin_and_conclusion(tmp_path):
    write_tasks(tmp_path, make_blind_and_careful_tasks())

    report = analyse(write_descriptor(tmp_path, [{"measure": "finds", "margin": 1}]))

    assert "Equivalence: not shown within ±1 document," in report.findings[0]
    assert "±1 document for Finds (blind against careful)" in report.methods[1]
