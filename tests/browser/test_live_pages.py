"""The browse step (live result pages) and relevance adjudication."""

import pytest
from playwright.sync_api import expect

from study.models import Adjudication, Interaction
from study.services.accounts import create_sign_in_path
from tests.browser.actions import assert_accessible, open_at_step, press_key_and_wait_for_load, submit_page
from tests.support.studies import create_study

pytestmark = pytest.mark.single_database

STC_QUERY_STEP = {"type": "query", "id": "query", "results": 120, "algorithm": "stc"}
VIEWS = ["list", "clusters", "sites", "index", "combined"]


@pytest.mark.parametrize("has_script", [True, False])
def test_every_view_works_in_narrow_viewport(create_page, collection, has_script):
    create_study(
        STC_QUERY_STEP,
        {
            "type": "browse",
            "id": "views",
            "views": VIEWS,
            "ad": True,
            "ad_threshold": 0,
            "time_limit_seconds": 900,
        },
        {"type": "browse", "id": "fewer", "exclusion": "feedback", "representation": "context"},
    )
    page = create_page(viewport={"width": 340, "height": 740}, java_script_enabled=has_script)
    open_at_step(page, "views")
    actions = [
        "view-clusters",
        "enter-1",
        "open-1",
        "mark",
        "back",
        "back",
        "view-sites",
        "view-combined",
        "view-index",
        "zoom-clusters",
        "back",
        "view-list",
        "next",
        "dismiss-1",
        "restore-1",
    ]

    for action in actions:
        if action == "zoom-clusters":
            page.check("[name=entry-2]")
        if action == "next":
            expect(page.locator("[value=next]")).to_be_hidden()
            page.get_by_text("Finish this task").click()
        submit_page(page, action)
        if has_script and action != "back":
            assert_accessible(page)

    logged_actions = " ".join(Interaction.objects.order_by("pk").values_list("action", flat=True))
    assert (
        logged_actions
        == "start view zoom open mark back back view view view zoom back view start dismiss restore"
    )


def test_phrase_checkbox_refines_query(create_page, collection):
    create_study(STC_QUERY_STEP, {"type": "browse", "id": "browse", "views": ["clusters"]})
    page = open_at_step(create_page(), "browse")
    submit_page(page, "enter-1")
    phrase = page.get_attribute("[name=phrase-1]", "data-phrase")
    refined_query = f'library "{phrase}"'

    for is_checked, expected_query in ((True, refined_query), (False, "library"), (True, refined_query)):
        page.set_checked("[name=phrase-1]", is_checked)
        expect(page.locator("#query")).to_have_value(expected_query)
    page.focus("#query")
    press_key_and_wait_for_load(page, "Enter")

    assert Interaction.objects.latest("pk").view.search.query == refined_query


def test_task_ends_at_time_limit(create_page, collection):
    create_study(STC_QUERY_STEP, {"type": "browse", "id": "browse", "time_limit_seconds": 3})
    page = open_at_step(create_page(), "browse")
    expect(page.get_by_text("The time for this task is up")).to_be_visible(timeout=15_000)
    assert_accessible(page)


def test_researcher_adjudicates_single_viewer_mark(create_page, collection):
    topics = [{"id": "t", "query": "library", "description": "Find one."}]
    create_study(
        STC_QUERY_STEP | {"need": "assigned"},
        {"type": "browse", "id": "browse", "goal": "find_one"},
        topics=topics,
    )
    page = open_at_step(create_page(viewport={"width": 340, "height": 740}), "browse")
    submit_page(page, "open-1")
    submit_page(page, "mark")
    page.goto(create_sign_in_path("researcher", admin=True))
    page.goto("/console/studies/test/relevance/")
    assert_accessible(page)
    page.get_by_label("Not relevant").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name=": 0 of 1")).to_be_visible()
    assert Adjudication.objects.get().relevant is False
