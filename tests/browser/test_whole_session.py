"""Complete sessions of the kural-1999 preset, compared with their exports."""

import json
import random

from tests.browser.actions import get_step_id, press_key_and_wait_for_load, submit_page, wait_in_browser_until
from tests.support.studies import LIST_LAYOUT_REPLACEMENT, create_kural_study, export_tables, get_event_data


def advance_to_ranking(page):
    page.goto("/s/test/")
    page.get_by_label("I agree").check()
    submit_page(page)
    submit_page(page)
    page.get_by_role("textbox", name="What do you want to find out?").fill("Libraries,\nof “every” kind")
    submit_page(page)
    page.get_by_label("Your query").fill("library")
    press_key_and_wait_for_load(page, "Enter")


def complete_post_questionnaire(page):
    assert page.locator(".side-by-side h2").all_inner_texts() == ["Rep-D", "Rep-E"]
    page.get_by_label("No difference").check()
    submit_page(page)
    assert page.get_attribute("main", "data-step") == "done"


def select_relevance(container, is_relevant):
    container.get_by_label("Relevant" if is_relevant else "Not relevant", exact=True).check()


def assert_export_matches(tables, expected_ranks, relevance_by_title):
    """`expected_ranks` is keyed by (representation, cluster). `relevance_by_title` is in display order."""
    assert [row["status"] for row in tables["sessions"]] == ["completed"]

    answers = {row["question"]: row["value"] for row in tables["answers"] if row["value"]}
    assert answers.pop("text_version").startswith("sha256:")
    assert answers == {"consent": "yes", "need": "Libraries,\nof “every” kind", "preference": "No difference"}

    ranks = {
        (row["representation"], int(row["cluster"])): int(row["rank"])
        for row in tables["rankings"]
        if row["rank"]
    }
    assert ranks == expected_ranks

    results = sorted(tables["results"], key=lambda row: int(row["position"]))
    titles = {row["document"]: row["title"] for row in results}
    judgements = {titles[row["document"]]: row["relevant"] == "1" for row in tables["judgements"]}
    assert judgements == relevance_by_title
    assert list(titles.values()) == list(relevance_by_title)
    assert len(relevance_by_title) == 50


def get_event_page_ids(event_type):
    return [event["page"] for event in get_event_data(event_type)]


def judge_with_mixed_input(page):
    """Judge 50 documents, alternating keyboard and pointer, and revise one. Return relevance by title."""
    rng = random.Random(1)
    relevance_by_title = {}
    for position in range(1, 51):
        is_relevant = rng.random() < 0.4
        relevance_by_title[page.inner_text(".document-title")] = is_relevant
        if position == 3:
            press_key_and_wait_for_load(page, "n" if is_relevant else "r")
            press_key_and_wait_for_load(page, "b")
        if position % 2:
            press_key_and_wait_for_load(page, "r" if is_relevant else "n")
        else:
            select_relevance(page, is_relevant)
            submit_page(page)
    return relevance_by_title


def test_export_matches_pointer_and_keyboard_input(create_page, collection):
    create_kural_study()
    page = create_page()
    advance_to_ranking(page)

    page.drag_and_drop("#cluster-1", ".slot[data-rank='2']")
    page.drag_and_drop(".chip[data-cluster='3']", ".slot[data-rank='1']")
    page.drag_and_drop(".chip[data-cluster='2']", ".slot[data-rank='1']")
    page.drag_and_drop(".chip[data-cluster='1']", ".slot[data-rank='3']")
    page.get_by_label("Comment on cluster 2").fill("Just right")
    submit_page(page)

    page.focus("[name=rank-1]:checked")
    for key in ("2", "Tab", "Tab", "ArrowRight", "Tab", "Tab", "1", "0"):
        page.keyboard.press(key)
    assert page.locator(".slot[data-rank='1'] .chip").all_inner_texts() == ["Cluster 2"]
    page.focus("button[value=next]")
    press_key_and_wait_for_load(page, "Enter")

    relevance_by_title = judge_with_mixed_input(page)
    submit_page(page)
    complete_post_questionnaire(page)
    with page.expect_download() as download:
        page.get_by_text("RIS").click()
    assert download.value.path().read_text().count("TY  - ") == sum(relevance_by_title.values())

    wait_in_browser_until(
        page, lambda: any(page_id.endswith("done") for page_id in get_event_page_ids("viewport"))
    )
    tables = export_tables()
    expected_ranks = {("D", 1): 3, ("D", 2): 1, ("D", 3): 1, ("E", 1): 2, ("E", 2): 1}
    assert_export_matches(tables, expected_ranks, relevance_by_title)
    assert tables["rankings"][1]["comment"] == "Just right"

    rank_changes = [
        {key: event[key] for key in ("field", "previous", "value", "method")}
        for event in get_event_data("rank_changed")
    ]
    assert len(rank_changes) == 8
    assert rank_changes[3] == {"field": "rank-1", "previous": "2", "value": "3", "method": "drag"}
    assert rank_changes[4] == {"field": "rank-1", "previous": "", "value": "2", "method": "keyboard"}
    assert len(get_event_data("judgement")) == 51

    # The browser reports each page after consent exactly once.
    served_page_ids = get_event_page_ids("step_shown")[1:]
    assert get_event_page_ids("page_opened") == served_page_ids
    assert sorted(get_event_page_ids("dwell")) == sorted(served_page_ids[:-1])
    assert get_event_data("viewport")[0]["width"] == 1280
    browser_events = [json.loads(row["data"]) for row in tables["events"] if row["origin"] == "browser"]
    assert min(event["elapsed_ms"] for event in browser_events) >= 0


def advance_to_judging(page):
    """Give rank 1 to cluster 2 in Rep-D and to cluster 1 in Rep-E, using only the radio buttons."""
    advance_to_ranking(page)
    for cluster_number in (2, 1):
        page.get_by_role("group", name=f"Rank of cluster {cluster_number}").get_by_label("1").check()
        submit_page(page)


def test_session_needs_no_javascript_or_cookies(create_page, collection):
    create_kural_study()
    page = create_page(java_script_enabled=False)
    advance_to_judging(page)
    relevance_by_title = {}

    for index in range(50):
        is_relevant = index % 3 == 0
        relevance_by_title[page.inner_text(".document-title")] = is_relevant
        select_relevance(page, is_relevant)
        submit_page(page)
        assert page.context.cookies() == []
    submit_page(page)
    complete_post_questionnaire(page)

    assert page.context.cookies() == []
    tables = export_tables()
    assert_export_matches(tables, {("D", 2): 1, ("E", 1): 1}, relevance_by_title)
    assert {row["origin"] for row in tables["events"]} == {"server"}


def test_list_layout_needs_no_javascript(create_page, collection):
    create_kural_study(LIST_LAYOUT_REPLACEMENT)
    page = create_page(java_script_enabled=False)
    advance_to_judging(page)
    relevance_by_title = {}

    for index, article in enumerate(page.locator("article").all()):
        is_relevant = index % 4 == 0
        relevance_by_title[article.locator("h2").inner_text()] = is_relevant
        select_relevance(article, is_relevant)
        if index == 20:
            submit_page(page, "save")
    submit_page(page)
    assert get_step_id(page) == "post"
    complete_post_questionnaire(page)

    assert_export_matches(export_tables(), {("D", 2): 1, ("E", 1): 1}, relevance_by_title)
