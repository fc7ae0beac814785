"""A primary test validates if, and only if, the study yields its data."""

import pytest

from clusterstudy.common.errors import InputError
from study.export.package import write_temporary_export
from study.export.scope import ExportScope
from study.models import Session, Study
from study.services.adjudication import find_disputes
from study.services.exports import analyse_study
from tests.analysis.tables import EXAMPLE_SEARCH, write_sessions, write_tables
from tests.analysis.task_tables import get_observations, list_labels, load_results
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_console_client, get_main_text
from tests.support.studies import create_study, make_questionnaire_step

TOPICS = [{"id": topic_id, "query": "library", "description": "Find them."} for topic_id in "tu"]
KNOW = {"id": "know", "type": "number"}
EASE = {"id": "ease", "type": "number"}
ANSWERS_BY_STEP = {
    "old_pre": {"q-know": 1},
    "old_post": {"q-know": 2, "q-ease": 3},
    "new_pre": {"q-know": 2},
    "new_post": {"q-know": 7, "q-ease": 5},
}


def make_task_block(name, ease=EASE, **query_settings):
    return {
        "type": "block",
        "id": f"{name}_block",
        "steps": [
            make_questionnaire_step(KNOW, id=f"{name}_pre"),
            {"type": "query", "id": f"{name}_query", "results": 24, "need": "assigned", **query_settings},
            {"type": "browse", "id": name, "interface": name, "goal": "find_many", "views": ["list"]},
            make_questionnaire_step(KNOW, ease, id=f"{name}_post"),
        ],
    }


def create_planned_study(*primary, blocks=None, **settings):
    blocks = blocks or [make_task_block("old"), make_task_block("new")]
    all_tasks = {"type": "block", "order": "latin", "steps": blocks}
    return create_study(all_tasks, topics=TOPICS, analysis={"primary": primary}, **settings)


def complete_task(client):
    """Answer the questionnaire before the task, mark one result, and answer the one after it."""
    name = client.step_id.removesuffix("_pre")
    client.submit(ANSWERS_BY_STEP[f"{name}_pre"]).advance_to(name)
    for action in ("open-1", "mark", "back", "next"):
        client.submit({}, action)
    client.submit(ANSWERS_BY_STEP[f"{name}_post"])


@pytest.mark.parametrize(
    ("primary", "pattern"),
    [
        (
            {"measure": "finds", "arms": ["old", "other"]},
            "arms that have it are: old, new, old_block",
        ),
        ({"measure": "finds", "arms": ["old", "new_block"]}, "arms of one kind"),
        ({"measure": "success"}, "goal find_one"),
        (
            {"question": "age", "arms": ["old", "new"]},
            "numeric answer age. The study has know, ease, old_pre.know",
        ),
        ({"question": "old_post.ease", "arms": ["old", "new"]}, 'in both "old" and "new"'),
        ({"question": "ease", "gain": True}, "before and after a task"),
        ({"question": "old_post.know", "gain": True}, r"Omit the step from the id. The study has know\."),
        ({"arms": ["old", "new"]}, "ranked and judged"),
    ],
)
def test_plan_without_data_is_rejected(collection, primary, pattern):
    with pytest.raises(InputError, match=pattern):
        create_planned_study(primary)


def test_incomparable_questions_are_rejected(collection):
    blocks = [make_task_block("old"), make_task_block("new", ease=EASE | {"type": "slider"})]
    with pytest.raises(InputError, match="points or items differ"):
        create_planned_study({"question": "ease", "arms": ["old", "new"]}, blocks=blocks)


def test_practice_interface_is_not_an_arm(collection):
    blocks = [make_task_block("old", practice=True), make_task_block("new")]
    with pytest.raises(InputError, match="apart from practice"):
        create_planned_study({"measure": "finds"}, blocks=blocks)


def test_precision_needs_assigned_topics(collection):
    blocks = [make_task_block(name, need="own") for name in ("old", "new")]
    with pytest.raises(InputError, match="on assigned topics"):
        create_planned_study({"measure": "precision"}, blocks=blocks)


def test_ambiguous_arms_are_rejected(collection):
    conditions = [{"id": "old"}, {"id": "new"}]
    with pytest.raises(InputError, match="both conditions and interfaces"):
        create_planned_study({"measure": "finds", "arms": ["old", "new"]}, conditions=conditions)


def test_valid_plan_has_data(collection):
    create_planned_study(
        {"measure": "recall", "arms": ["new", "old"], "margin": 10},
        {"question": "ease", "arms": ["new", "old"]},
        {"question": "know", "gain": True, "arms": ["new_block", "old_block"]},
        {"question": "know", "gain": True},
    )
    for _ in range(2):
        client = ParticipantClient().submit_step()
        complete_task(client)
        complete_task(client)

    with write_temporary_export(ExportScope(Study.objects.get())) as directory:
        results = load_results(directory)

    assert results.primary_tests_without_data == []
    differences = {
        (contrast.name, contrast.group_a): contrast.by_participant.difference
        for contrast in results.main_contrasts
        if contrast.name != "recall"
    }
    assert differences == {("ease", "new"): 2, ("gain:know", "new_block"): 4, ("gain:know", "after"): 3}
    finds = get_observations(results, "finds")
    gains = get_observations(results, "gain:know")
    for_finds, for_gains = (
        set(
            zip(
                *(list_labels(rows, name) for name in ("task", "topic", "interface")),
                rows.positions,
                strict=True,
            )
        )
        for rows in (finds, gains)
    )
    assert for_gains == for_finds


@pytest.mark.parametrize(
    ("changes", "dispute_count"),
    [({}, 1), ({"status": "screened_out"}, 0), ({"status": "failed_check"}, 0), ({"excluded": "bot"}, 0)],
)
def test_relevance_page_counts_same_votes_as_analysis(collection, changes, dispute_count):
    create_planned_study()
    client = ParticipantClient().submit_step()
    complete_task(client)
    # The participant marks a result of the second task, and leaves without finishing it.
    unfinished_step = client.step_id.removesuffix("_pre")
    client.submit({"q-know": 1}).advance_to(unfinished_step).submit({}, "open-1").submit({}, "mark")
    Session.objects.update(**changes or {"status": "active"})
    scope = ExportScope(Study.objects.get())

    with write_temporary_export(scope) as directory:
        undecided_keys = load_results(directory).interaction_analysis.unadjudicated_keys

    assert len(undecided_keys) == dispute_count
    assert {(dispute.topic_id, dispute.document_id) for dispute in find_disputes(scope)} == undecided_keys


def test_relevance_page_lists_leavers_mark(collection):
    create_planned_study()
    complete_task(ParticipantClient().submit_step())

    assert "1 of 1" in get_main_text(create_console_client("admin").get("/console/studies/test/relevance/"))
    assert len(analyse_study(Study.objects.get()).table("task_measures")) == 1


def test_option_requests_thesis_tests(run_command, tmp_path):
    write_sessions(write_tables(tmp_path, *[EXAMPLE_SEARCH] * 6), *[{}] * 6)
    [report] = run_command("analyse", tmp_path, "--json", "--thesis-tests")
    assert report["comparisons"][0]["sign_p"] == 2 / 2**6
