"""Experimental designs: conditions, counterbalancing, topic rotation and quotas."""

from collections import Counter
from datetime import timedelta
from itertools import combinations, pairwise, permutations
from urllib.parse import urlencode

import pytest
from django.db.models import F

from clusterstudy.common.errors import InputError
from search.text import TextSettings
from study.collections.importer import import_collection
from study.counterbalancing import build_williams_square, plan_session
from study.models import Session, Study, StudyVersion
from study.versions.snapshots import load_study_document
from tests.support.corpus import generate_corpus
from tests.support.participant_client import ParticipantClient
from tests.support.processes import post_concurrently
from tests.support.studies import (
    INSTRUCTIONS_STEP,
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    create_study,
    export_tables,
    make_questionnaire_step,
)

TWO_CONDITIONS = [{"id": "a"}, {"id": "b"}]
FIXED_QUERY_STEP = QUERY_STEP | {"need": "assigned", "fixed_query": True}
GRADED_JUDGE_STEP = JUDGE_STEP | {"grades": ["No", "Barely", "Yes", "Very"]}


def make_instructions_block(order, step_ids):
    steps = [INSTRUCTIONS_STEP | {"id": step_id} for step_id in step_ids]
    return {"type": "block", "order": order, "steps": steps}


def make_task_block(step_id, **query_settings):
    query_step = QUERY_STEP | {"id": step_id, "need": "assigned", **query_settings}
    return {"type": "block", "steps": [query_step, JUDGE_STEP | {"id": f"judge_{step_id}"}]}


@pytest.mark.parametrize("size", range(2, 9))
def test_williams_square_balances_positions(size):
    rows = build_williams_square(size)

    for row in rows:
        assert sorted(row) == list(range(size))
    position_counts = Counter((position, item) for row in rows for position, item in enumerate(row))
    assert set(position_counts.values()) == {len(rows) // size}


@pytest.mark.parametrize("size", range(2, 9))
def test_williams_square_balances_carryover(size):
    rows = build_williams_square(size)

    pair_counts = Counter(pair for row in rows for pair in pairwise(row))
    assert len(pair_counts) == size * (size - 1)
    assert len(set(pair_counts.values())) == 1


def test_condition_overrides_settings(collection):
    import_collection("half", generate_corpus()[:60], TextSettings())
    overrides = {
        "collection": "half",
        "rank.representation": "E",
        "query.display": {"titles": 1},
        "pause.skip": True,
        "wording.search": "Go",
        "ask.questions.x.text": "Changed",
    }
    create_study(
        INSTRUCTIONS_STEP,
        make_questionnaire_step({"type": "short_text", "id": "x"}),
        QUERY_STEP,
        RANK_STEP,
        conditions=[{"id": "a"}, {"id": "b", "set": overrides}],
    )
    clients = [ParticipantClient().submit_step() for _ in range(2)]
    clients_by_step_id = {client.step_id: client for client in clients}
    assert set(clients_by_step_id) == {"pause", "ask"}

    default_client = clients_by_step_id["pause"]
    assert default_client.advance_to("ask").select_texts("legend") == ["x"]
    assert default_client.advance_to("query").select_texts(".primary") == ["Search"]
    assert len(default_client.submit_step().select_texts("[data-cluster='1'] .titles li")) == 3
    default_client.submit_step()

    overridden_client = clients_by_step_id["ask"]
    assert overridden_client.select_texts("legend") == ["Changed"]
    assert overridden_client.advance_to("query").select_texts(".primary") == ["Go"]
    assert len(overridden_client.submit_step().select_texts("[data-cluster='1'] .titles li")) == 1
    overridden_client.submit_step()

    tables = export_tables()
    [session_id] = [row["session"] for row in tables["sessions"] if row["condition"] == "b"]
    [search_id] = [row["search"] for row in tables["searches"] if row["session"] == session_id]
    assert {row["representation"] for row in tables["rankings"] if row["search"] == search_id} == {"E"}
    assert max(row["document"] for row in tables["results"] if row["search"] == search_id) < "doc-1060"


@pytest.mark.parametrize(
    ("overrides", "pattern"),
    [
        ({"rank.representation": "F"}, 'representation.*"F"'),
        ({"query.skip": True}, "query step before"),
        ({"quota": 3}, "quota .*whole study"),
        ({"consent.title": "Other"}, "first step"),
        ({"rnak.shuffle": True}, r"rnak\.shuffle .*consent, query, rank, done"),
        ({"steps": "x", "rank.title": "y"}, r"rank\.title .*neither a setting nor a step"),
        ({"rank.steps": "x", "done.title": "y"}, "steps .*known setting"),
        ({"query.results.more": 1}, r"query\.results\.more .*setting"),
    ],
)
def test_invalid_override_is_rejected(collection, overrides, pattern):
    with pytest.raises(InputError, match=rf'line \d+: .*condition "b".*{pattern}'):
        create_study(QUERY_STEP, RANK_STEP, conditions=[{"id": "a"}, {"id": "b", "set": overrides}])

    assert not Study.objects.exists()


def test_latin_block_with_topics_is_balanced_pairwise(collection):
    topics = [
        {"id": subject, "description": f"About {subject}", "query": f"library {subject}"}
        for subject in ("genome", "archive", "software", "catalogue")
    ]
    tasks = [make_task_block(step_id, fixed_query=True) for step_id in "xyz"]
    create_study(
        make_task_block("warm_up", topic="catalogue", practice=True),
        {"type": "block", "order": "latin", "steps": tasks},
        topics=topics,
    )

    for _ in range(9):
        client = ParticipantClient().advance_to("judge_warm_up")
        assert "This is for practice. Your task About catalogue" in client.text
        client.advance_to("done")

    searches = [row for row in export_tables()["searches"] if row["practice"] == "0"]
    assert [row["query"] for row in searches] == [f"library {row['topic']}" for row in searches]
    factors = {
        "position": [index % 3 for index in range(len(searches))],
        "task": [row["step"] for row in searches],
        "topic": [row["topic"] for row in searches],
    }
    # 27 searches over 3 x 3 pairs of levels.
    for first_factor, second_factor in combinations(factors, 2):
        pair_counts = Counter(zip(factors[first_factor], factors[second_factor], strict=True))
        assert list(pair_counts.values()) == [3] * 9, f"{first_factor} by {second_factor}"


def test_imported_topics_rotate_across_sessions(collection, run_command, write_file):
    run_command("import_topics", "corpus", write_file("7\tlibrary genome\n8\tlibrary archive"))
    create_study(FIXED_QUERY_STEP, topics=[{"id": "7"}, {"id": "8"}], sessions=2)

    ParticipantClient().advance_to("done").submit(action="again").advance_to("done")

    queries = sorted(row["query"] for row in export_tables()["searches"])
    assert queries == ["library archive", "library genome"]


def test_fixed_query_with_too_few_results_is_editable(collection):
    create_study(FIXED_QUERY_STEP, topics=[{"id": "1", "query": "zeppelin"}])
    client = ParticipantClient().advance_to("query").submit()

    client.submit({"query": "library"})

    assert client.step == "done"


def test_random_block_yields_every_permutation(collection):
    create_study(make_instructions_block("random", "xyz"))
    study_document = load_study_document(StudyVersion.objects.get()).base

    plans = {
        tuple(plan_session(study_document, session_number=1, order_index=0, seed=seed, is_first_session=True))
        for seed in range(120)
    }

    assert plans == {("consent", *step_ids, "done") for step_ids in permutations("xyz")}


def test_random_block_is_shuffled_per_session(collection):
    # Two random orders of 12 steps are equal with probability 1 / 12!, about 2e-9.
    create_study(make_instructions_block("random", "abcdefghijkl"))

    for _ in range(2):
        ParticipantClient().submit_step()

    first_session, second_session = export_tables()["sessions"]
    assert first_session["steps"] != second_session["steps"]


def test_block_alternates_within_condition(collection):
    create_study(make_instructions_block("alternating", "xy"), conditions=TWO_CONDITIONS)

    for _ in range(24):
        ParticipantClient().submit_step()

    order_counts = Counter((row["condition"], row["steps"]) for row in export_tables()["sessions"])
    assert list(order_counts.values()) == [6] * 4


def test_concurrent_enrolments_are_balanced(server, collection):
    create_study(make_instructions_block("williams", "xy"), conditions=[*TWO_CONDITIONS, {"id": "c"}])
    bodies = [urlencode(ParticipantClient().build_form_data({"consent": "yes"})) for _ in range(200)]

    post_concurrently(server + "/s/test/", bodies)

    sessions = export_tables()["sessions"]
    condition_counts = Counter(row["condition"] for row in sessions)
    cell_counts = Counter((row["condition"], row["order"]) for row in sessions)
    assert sorted(condition_counts.values()) == [66, 67, 67]
    assert set(cell_counts.values()) == {33, 34}


def test_inactive_session_releases_slot_but_can_resume(collection):
    create_study(INSTRUCTIONS_STEP, conditions=TWO_CONDITIONS, time_limit_minutes=30)
    inactive_client = ParticipantClient().submit_step()
    ParticipantClient().advance_to("done")

    for _ in range(8):
        Session.objects.update(seen_at=F("seen_at") - timedelta(minutes=31))
        ParticipantClient().submit_step()
    inactive_client.reload().submit_step()

    resumed_session, completed_session, *later_sessions = export_tables()["sessions"]
    assert resumed_session["condition"] != completed_session["condition"]
    assert {row["condition"] for row in later_sessions} == {resumed_session["condition"]}
    assert resumed_session["status"] == "completed"


def test_quota_reserves_slots_then_closes_study(collection):
    create_study(INSTRUCTIONS_STEP, quota=2)
    ParticipantClient().submit({"consent": "no"})
    late_client = ParticipantClient()
    first_client = ParticipantClient().submit_step()
    second_client = ParticipantClient().submit_step()

    late_client.submit({"consent": "yes"})
    assert "All its places are taken" in late_client.text

    first_client.submit_step()
    assert Study.objects.get().status == "open"

    second_client.submit_step()
    assert Study.objects.get().status == "closed"


def test_shuffled_clusters_are_exported_with_position(collection):
    create_study(QUERY_STEP, RANK_STEP | {"shuffle": True})
    displayed_titles = []

    for _ in range(6):
        client = ParticipantClient().advance_to("rank")
        displayed_titles += client.select_texts(".titles li:first-child")
        client.submit_step()

    tables = export_tables()
    first_titles = {
        (row["search"], row["cluster"]): row["titles"].split("\n")[0] for row in tables["representations"]
    }
    rankings = sorted(tables["rankings"], key=lambda row: (int(row["search"]), int(row["position"])))
    positions = [row["position"] for row in rankings]
    assert [first_titles[row["search"], row["cluster"]] for row in rankings] == displayed_titles
    assert [row["rank"] for row in rankings] == positions
    assert [row["cluster"] for row in rankings] != positions


def test_grades_require_relevant_from(collection):
    with pytest.raises(InputError, match=r"relevant_from .*1 to 3"):
        create_study(QUERY_STEP, GRADED_JUDGE_STEP)


def test_grades_are_binarised_at_relevant_from(collection):
    create_study(QUERY_STEP, GRADED_JUDGE_STEP | {"relevant_from": 2})
    grades = {f"relevant-{position}": str(position % 4) for position in range(1, 25)}

    ParticipantClient().advance_to("judge").submit(grades)

    counts = Counter((row["grade"], row["relevant"]) for row in export_tables()["judgements"])
    assert counts == {("0", "0"): 6, ("1", "0"): 6, ("2", "1"): 6, ("3", "1"): 6}


@pytest.fixture
def follow_up_link(collection):
    """The link to the study "later", from the closing page of participant 1 of the study "test"."""
    create_study(QUERY_STEP)
    client = ParticipantClient().advance_to("query").submit({"query": "library of genomes"})
    create_study(QUERY_STEP | {"need": "earlier", "fixed_query": True}, slug="later", follows="test")
    return client.reload().page.select_one(".notice a")["href"]


def test_follow_up_reuses_earlier_query(follow_up_link):
    ParticipantClient().open(follow_up_link).advance_to("done")

    tables = export_tables("later")
    assert tables["searches"][0]["query"] == "library of genomes"
    assert tables["sessions"][0]["earlier_participant"] == "1"


def test_follow_up_requires_signed_link(follow_up_link):
    assert "not complete" in ParticipantClient("later").text
    assert "not complete" in ParticipantClient("later", "?after=1:forged").text
