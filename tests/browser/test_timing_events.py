"""Delivery of dwell events under rapid navigation, blocked storage and failed requests."""

import json

import pytest

from tests.browser.actions import (
    open_at_step,
    press_key_and_wait_for_load,
    submit_page,
    wait_in_browser_until,
)
from tests.support.studies import (
    JUDGE_STEP,
    QUERY_STEP,
    create_study,
    export_tables,
    get_event_data,
    make_questionnaire_step,
)

BLOCK_STORAGE_SCRIPT = """for (const name of ["localStorage", "sessionStorage"])
  Object.defineProperty(window, name, {get() { throw new Error("blocked"); }})"""
# Playwright's routes miss a request that outlives its page.
FAIL_EVENT_REQUESTS_SCRIPT = """const realFetch = fetch;
  window.fetch = (url, options) =>
    url.endsWith("/events/") && !window.isReachable
      ? Promise.reject(new TypeError()) : realFetch(url, options)"""


def get_page_ids(event_rows, event_type):
    return {json.loads(row["data"])["page"] for row in event_rows if row["type"] == event_type}


@pytest.mark.parametrize("is_storage_blocked", [False, pytest.param(True, marks=pytest.mark.single_database)])
def test_rapid_judging_exports_dwell_for_every_page(create_page, collection, is_storage_blocked):
    create_study(QUERY_STEP | {"results": 50}, JUDGE_STEP | {"layout": "one_at_a_time"})
    page = create_page()
    if is_storage_blocked:
        page.add_init_script(BLOCK_STORAGE_SCRIPT)
    open_at_step(page, "judge")
    for _ in range(50):
        press_key_and_wait_for_load(page, "r")
    submit_page(page)
    page.goto("about:blank")  # Leave before the final page can flush a long queue.

    wait_in_browser_until(page, lambda: len(get_event_data("dwell")) >= 52)
    event_rows = export_tables()["events"]
    expected_page_ids = get_page_ids(event_rows, "step_shown") - {"1.0.consent", "1.1.query"}
    assert len(expected_page_ids) == 52  # 50 documents, the review page and the final page.
    assert get_page_ids(event_rows, "dwell") == expected_page_ids
    assert len(get_event_data("dwell")) == 52
    assert len(get_event_data("judgement_changed")) == 50


@pytest.mark.single_database
def test_failed_send_loses_no_event_without_storage(create_page, collection):
    create_study(make_questionnaire_step({"type": "yes_no", "id": "y", "required": True}))
    page = create_page()
    page.add_init_script(BLOCK_STORAGE_SCRIPT)
    page.add_init_script(FAIL_EVENT_REQUESTS_SCRIPT)
    open_at_step(page, "ask")
    submit_page(page)  # Validation fails, so the script falls back to a native submission.
    page.check("[name=q-y][value=yes]")
    submit_page(page)
    assert "#" not in page.evaluate("location.href")
    assert get_event_data("dwell") == []

    page.evaluate("window.isReachable = true")

    wait_in_browser_until(page, lambda: get_event_data("choice_changed"))
    assert len(get_event_data("dwell")) == 2
