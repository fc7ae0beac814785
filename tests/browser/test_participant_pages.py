"""Accessibility and touch input on the participant pages."""

import pytest
from playwright.sync_api import expect

from study.services.accounts import create_sign_in_path
from tests.browser.actions import assert_accessible, open_at_step, submit_page
from tests.support.participant_client import ParticipantClient
from tests.support.studies import LIST_LAYOUT_REPLACEMENT, SHORT_LIST_REPLACEMENT, create_kural_study


@pytest.mark.single_database
@pytest.mark.parametrize("width", [340, 1280])
def test_participant_pages_are_accessible(create_page, study, width):
    page = create_page(viewport={"width": width, "height": 740})
    create_kural_study(SHORT_LIST_REPLACEMENT, LIST_LAYOUT_REPLACEMENT, slug="list")
    client = ParticipantClient()
    for step in ("consent", "introduction", "pre", "query", "rank_d", "judge", "post", "done"):
        page.goto(client.advance_to(step).url)
        assert_accessible(page)
        if step in ("consent", "pre", "query", "rank_d", "judge"):
            submit_page(page)  # The empty form fails validation.
            expect(page.get_by_role("alert")).to_be_focused()
            assert_accessible(page)

    list_layout_url = ParticipantClient("list").advance_to("judge").url
    console_urls = ("/console/sign-in/", create_sign_in_path("researcher"), "/console/studies/test/")
    for url in (list_layout_url, "/", "/p/unknown/", *console_urls):
        page.goto(url)
        assert_accessible(page)


def get_touch_point(page, selector):
    box = page.locator(selector).bounding_box()
    return {"x": box["x"] + 20, "y": box["y"] + 12}


def test_touch_drag_ranks_cluster(create_page, study):
    page = create_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    open_at_step(page, "rank_d")
    page.locator(".board").scroll_into_view_if_needed()
    start_point = get_touch_point(page, ".chip[data-cluster='2']")
    end_point = get_touch_point(page, ".slot[data-rank='1']")
    cdp_session = page.context.new_cdp_session(page)

    for event_type, points in (("touchStart", [start_point]), ("touchMove", [end_point]), ("touchEnd", [])):
        cdp_session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})

    page.wait_for_selector("[name=rank-2][value='1']:checked", state="attached")
    assert page.locator(".slot[data-rank='1'] .chip").all_inner_texts() == ["Cluster 2"]
