"""The measures of browse tasks, and the contrasts between interfaces."""

import re

import numpy as np
import pytest

from analysis import analyse
from analysis.dataset.records import ClusterData, InteractionData, ResultData
from analysis.dataset.searches import create_standalone_search
from analysis.interactions.click_logs import ClickLog, get_active_marks
from analysis.interactions.votes import RelevanceVotes
from clusterstudy.common.errors import InputError

SEARCH = create_standalone_search("1")
# Six participants per interface, with a mean of 5.5 finds for the index and 2.5 for the list.
BETWEEN_SUBJECTS_TASKS = [
    [(interface, min_finds + index % 2)]
    for interface, min_finds in (("index", 5), ("list", 2))
    for index in range(6)
]


def make_interaction(position, cluster=0, size=100, seconds=0, document=None, action="open"):
    subset = f"cluster {cluster}" if cluster else ""
    return InteractionData(
        action, SEARCH, document or f"{cluster} {position}", subset, cluster, size, position, seconds
    )


def make_log(*interactions, search=SEARCH):
    return ClickLog(search, [InteractionData("start", search), *interactions])


def write_tasks(directory, tasks_by_participant):
    """Each participant has a list of tasks, and each task is a tuple of (interface, find count)."""
    tables = {
        "sessions": ["session,participant,status"],
        "searches": ["search,session,final"],
        "results": ["search,document,rank,known_grade"],
        "tasks": ["task,search,interface,goal"],
        "interactions": [
            "task,number,action,search,opened,subset,subset_place,subset_size,position,seconds,server_ms"
        ],
        "members": ["search,cluster,document"],
        "rankings": ["search,representation,cluster,rank"],
        "judgements": ["search,document,relevant"],
    }
    all_tasks = []
    for session_id, tasks in enumerate(tasks_by_participant):
        tables["sessions"].append(f"{session_id},{session_id},completed")
        all_tasks += [(session_id, *task) for task in tasks]
    for task_id, (session_id, interface, find_count) in enumerate(all_tasks):
        tables["searches"].append(f"{task_id},{session_id},1")
        tables["tasks"].append(f"{task_id},{task_id},{interface},find_many")
        # The first result is marked too, but is not relevant.
        tables["results"] += [f"{task_id},d{rank},{rank},{int(rank > 1)}" for rank in range(1, 21)]
        tables["interactions"].append(f"{task_id},0,start,{task_id},,,,,,0,0")
        tables["interactions"] += [
            f"{task_id},{rank},mark,{task_id},d{rank},,0,20,{rank},{rank},0"
            for rank in range(1, find_count + 2)
        ]
    for name, lines in tables.items():
        (directory / f"{name}.csv").write_text("\n".join(lines))
    return directory


def replace_in_file(path, pattern, replacement):
    path.write_text(re.sub(pattern, replacement, path.read_text()))


def get_finds_row(report):
    return next(row for row in report.table("interfaces") if row["measure"] == "Finds")


def test_click_distance_across_clusters_matches_zamir():
    zoom = make_interaction(0, cluster=1, size=20, action="zoom")
    log = make_log(zoom, make_interaction(2, cluster=1, size=20), make_interaction(5, cluster=3))
    assert log.click_distances == [(1, 0), (22, 1)]


def test_click_distance_in_list_matches_zamir():
    log = make_log(make_interaction(1), make_interaction(10), make_interaction(4))
    assert log.click_distances == [(0, 0), (8, 0), (5, 0)]


def test_dismissal_resets_click_distance():
    log = make_log(
        make_interaction(20), make_interaction(0, cluster=1, action="dismiss"), make_interaction(7)
    )
    assert log.click_distances == [(19, 0), (6, 0)]


def test_subset_level_change_resets_click_distance():
    outer = make_interaction(2, cluster=20)._replace(subset="index 20")
    inner = make_interaction(3, cluster=4)._replace(subset="index 20 / cluster 4")
    assert make_log(outer, inner).click_distances == [(1, 0), (2, 3)]


def test_long_pause_before_first_click_discards_timings():
    log = make_log(make_interaction(1, seconds=480), make_interaction(2, seconds=490))
    assert log.inter_click_seconds == []


def test_pauses_up_to_limit_keep_timings():
    log = make_log(make_interaction(1, seconds=200), make_interaction(2, seconds=400))
    assert log.inter_click_seconds == [200, 200]


def test_ranked_list_is_not_a_followed_cluster():
    log = make_log(
        make_interaction(1),
        make_interaction(1, cluster=2),
        make_interaction(2),
        make_interaction(1, cluster=3),
    )
    assert log.cumulative_subset_counts == [0, 1, 1, 2]


def test_long_pause_between_clicks_discards_timings():
    log = make_log(make_interaction(1, seconds=5), make_interaction(2, seconds=206))
    assert log.inter_click_seconds == []


@pytest.mark.parametrize(("document_ids", "expected"), [("db", [1, 1]), ("bd", [1, 2]), ("efa", [1, 1, 2])])
def test_replay_counts_followed_clusters(document_ids, expected):
    search = create_standalone_search("2")
    search.results = {document_id: ResultData(rank) for rank, document_id in enumerate("abcdef", 1)}
    search.clusters = {"1": ClusterData(dict.fromkeys("abc")), "2": ClusterData(dict.fromkeys("bcd"))}
    log = make_log(
        *(make_interaction(1, document=document_id) for document_id in document_ids), search=search
    )

    observed_counts, _ = log.replay_clicks(np.random.default_rng(0))

    assert observed_counts.tolist() == expected


@pytest.mark.parametrize(
    ("actions", "expected_times"),
    [
        (["open"], []),
        (["mark", "open"], [0]),
        (["mark", "page"], [0]),
        (["mark", "unmark", "open"], []),
        (["mark", "unmark", "mark"], [2]),
    ],
)
def test_active_marks(actions, expected_times):
    interactions = [
        make_interaction(1, seconds=seconds, action=action) for seconds, action in enumerate(actions)
    ]
    assert [mark.seconds for mark in get_active_marks(interactions).values()] == expected_times


@pytest.mark.parametrize(
    ("votes", "expected"),
    [((2, 0), True), ((2, 1), True), ((1, 2), False), ((0, 1), False), ((1, 0), None), ((2, 2), None)],
)
def test_majority_vote(votes, expected):
    assert RelevanceVotes(*votes).majority is expected


def test_within_subjects_interfaces_use_paired_test(tmp_path):
    tasks = [[("index", 2 * index + 1), ("list", 2 * index), ("list", 2 * index)] for index in range(7)]

    report = analyse(write_tasks(tmp_path, [*tasks, [("list", 18)]]))

    row = get_finds_row(report)
    assert row["participants"] == 7
    assert row["a"] == 7
    assert row["b"] == 6
    assert row["wins"] == 7
    assert row["p"] == 2 / 2**7
    assert row["sign_p"] == 2 / 2**7
    assert report.summary.startswith("Analysed 22 of 22 tasks")


def test_between_subjects_interfaces_use_welch_test(tmp_path):
    report = analyse(write_tasks(tmp_path, BETWEEN_SUBJECTS_TASKS))

    row = get_finds_row(report)
    assert row["effect_size"] == pytest.approx(3 / 0.3**0.5 * 36 / 39)
    assert row["wins"] is None
    assert "was higher for “index” than for “list”" in report.findings[0]


def test_between_subjects_excludes_paired_participant(tmp_path):
    report = analyse(write_tasks(tmp_path, [*BETWEEN_SUBJECTS_TASKS, [("index", 1), ("list", 9)]]))

    row = get_finds_row(report)
    assert row["participants"] == 12
    assert row["left_out"] == 1
    assert row["a"] == 5.5
    assert row["b"] == 2.5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0,1,mark,0,d1,,0,20,1,1,0", "duplicate"),
        ("0,9,mark,0,x,,0,20,1,1,0", 'document "x" is not among'),
        ("0,9,fly,0,,,,,,1,0", 'action is "fly".*one of'),
    ],
)
def test_invalid_interaction_is_rejected(tmp_path, line, message):
    write_tasks(tmp_path, [[("list", 1)]])
    with (tmp_path / "interactions.csv").open("a") as stream:
        stream.write("\n" + line)
    with pytest.raises(InputError, match=message):
        analyse(tmp_path)


def test_finds_are_tested_only_after_adjudication(tmp_path):
    # Only the first participant marks d4. Remove the qrels and add a topic, so that votes decide.
    write_tasks(tmp_path, [[("index", find_count), ("list", 1)] for find_count in [3, *[2] * 6]])
    replace_in_file(tmp_path / "results.csv", "known_grade", "other")
    replace_in_file(tmp_path / "searches.csv", "final", "final,topic")
    replace_in_file(tmp_path / "searches.csv", r"(?m),1$", ",1,t")

    report = analyse(tmp_path)
    assert get_finds_row(report)["p"] is None
    assert get_finds_row(report)["sign_p"] is None
    assert "not tested until" in report.findings[0]

    (tmp_path / "verdicts.csv").write_text("topic,document,relevant\nt,d4,1")
    assert get_finds_row(analyse(tmp_path))["p"] == 2 / 2**7


def test_sensitivity_analysis_omits_flagged_sessions(tmp_path):
    write_tasks(tmp_path, [[("index", find_count), ("list", 2)] for find_count in [2, *[9] * 6]])
    lines = ["session,participant,status,flags", "0,0,completed,speeding"]
    lines += [f"{session_id},{session_id},completed," for session_id in range(1, 7)]
    (tmp_path / "sessions.csv").write_text("\n".join(lines))

    rows = [row for row in analyse(tmp_path).table("exclusions") if "Finds" in row["comparison"]]

    assert [row["people"] for row in rows] == [7, 7, 7, 6]
    assert [row["a_minus_b"] for row in rows] == [6, 6, 6, 7]
