"""Reload, Back, double clicks, second tabs and network failures."""

import pytest
from playwright.sync_api import expect

from study.models import Event, Participant
from tests.browser.actions import (
    get_step_id,
    open_at_step,
    press_key_and_wait_for_load,
    submit_page,
    wait_in_browser_until,
)
from tests.support.participant_client import ParticipantClient
from tests.support.studies import (
    LIST_LAYOUT_REPLACEMENT,
    QUERY_STEP,
    SHORT_LIST_REPLACEMENT,
    create_kural_study,
    create_study,
    export_answers,
    export_tables,
    get_event_data,
    make_questionnaire_step,
    reject_inserts,
)

pytestmark = pytest.mark.single_database

HIDE_PAGE_SCRIPT = """() => {
  Object.defineProperty(document, "hidden", {value: true});
  document.dispatchEvent(new Event("visibilitychange"));
}"""
OUTAGE_HANDLERS = {
    "connection_failure": lambda route: route.abort(),
    "bad_gateway": lambda route: route.fulfill(status=502),
    "captive_portal": lambda route: route.fulfill(body="<h1>Sign in to our network</h1>"),
}


def count_events(event_type):
    return len(get_event_data(event_type))


def has_queued_events(page):
    return page.evaluate("Object.keys(localStorage).some(key => key.includes('event:'))")


def create_completion_code_study():
    create_study(
        make_questionnaire_step({"type": "short_text", "id": "last"}),
        recruitment={"completed": {"code": "WELLDONE"}},
    )


def test_draft_survives_reload_and_closed_tab(create_page, study):
    page = open_at_step(create_page(), "rank_d")
    page.check("[name=rank-2][value='1']")
    page.fill("[name=comment-1]", "Half a thought")
    page.reload()
    page.get_by_label("Remember my session").check()
    new_tab = page.context.new_page()
    page.close()
    new_tab.goto("/s/test/")
    with new_tab.expect_navigation():
        new_tab.get_by_text("Continue where you left off").click()
    assert new_tab.input_value("[name=comment-1]") == "Half a thought"
    assert new_tab.locator(".slot[data-rank='1'] .chip").all_inner_texts() == ["Cluster 2"]
    submit_page(new_tab)
    assert new_tab.input_value("[name=comment-1]") == ""
    first_ranking, second_ranking = export_tables()["rankings"][:2]
    assert first_ranking["rank"] == ""
    assert first_ranking["comment"] == "Half a thought"
    assert second_ranking["rank"] == "1"
    assert second_ranking["comment"] == ""


@pytest.mark.parametrize("shared_computers", ["false", "true"])
def test_back_shows_current_step(create_page, collection, shared_computers):
    create_kural_study(("sessions: 3", f"shared_computers: {shared_computers}"))
    page = create_page()
    page.goto("/s/test/")
    page.get_by_label("I agree").check()
    submit_page(page)
    submit_page(page)
    for _ in range(2):
        # Mark the old document, so that only a new one matches. The second Back reaches the consent page.
        page.evaluate("document.body.id = 'stale'; setTimeout(() => history.back())")
        expect(page.locator("body:not(#stale) main[data-ready]")).to_have_attribute("data-page", "1.2.pre")
    assert Participant.objects.count() == 1


def test_double_click_advances_once(create_page, study):
    page = open_at_step(create_page(), "judge")
    page.check("[name=relevant-1][value='1']")
    page.dblclick("button[value=next]", delay=150)
    expect(page.locator(".progress")).to_contain_text("Document 2 of")
    assert count_events("judgement") == 1
    assert get_event_data("validation_failed") == []
    assert get_event_data("form_ignored") == []


def test_stale_tab_cannot_overwrite_answer(create_page, study):
    first_tab = open_at_step(create_page(), "pre")
    second_tab = first_tab.context.new_page()
    second_tab.goto(first_tab.url)

    for tab, answer in ((first_tab, "First"), (second_tab, "Second")):
        tab.fill("[name=q-need]", answer)
        submit_page(tab)

    expect(second_tab.get_by_role("status")).to_contain_text("out of date")
    assert get_step_id(second_tab) == "query"
    assert [row["value"] for row in export_tables()["answers"] if row["question"] == "need"] == ["First"]


def test_autosave_retries_after_going_offline(create_page, collection):
    create_kural_study(SHORT_LIST_REPLACEMENT, LIST_LAYOUT_REPLACEMENT)
    page = open_at_step(create_page(), "judge")
    page.check("[name=relevant-1][value='1']")
    expect(page.locator("#saving")).to_have_text("Saved")

    page.context.set_offline(True)
    page.check("[name=relevant-2][value='1']")
    page.check("[name=relevant-1][value='0']")
    expect(page.locator("#saving")).to_contain_text("Retrying")
    page.context.set_offline(False)

    wait_in_browser_until(page, lambda: count_events("judgement") >= 3)
    wait_in_browser_until(page, lambda: count_events("judgement_changed") >= 3)
    assert count_events("judgement") == 3
    assert count_events("judgement_changed") == 3
    retried_events = get_event_data("judgement")[1:]
    assert {event["position"]: event["relevant"] for event in retried_events} == {1: False, 2: True}
    expect(page.locator("#judged")).to_have_text("2 of 24 judged")


def test_stale_list_does_not_revert_judgement(create_page, collection):
    create_kural_study(SHORT_LIST_REPLACEMENT, LIST_LAYOUT_REPLACEMENT)
    stale_page = open_at_step(create_page(), "judge")
    stale_page.check("[name=relevant-1][value='1']")
    expect(stale_page.locator("#saving")).to_have_text("Saved")
    current_page = create_page()
    current_page.goto(stale_page.url)
    current_page.check("[name=relevant-1][value='0']")
    expect(current_page.locator("#saving")).to_have_text("Saved")

    submit_page(stale_page)

    assert [row["relevant"] for row in export_tables()["judgements"]] == ["0"]


def test_resent_events_are_stored_once(create_page, study):
    page = create_page()
    dropped_statuses = []

    def drop_response(route):
        dropped_statuses.append(route.fetch().status)
        route.abort()

    page.route("**/events/", drop_response, times=2)

    open_at_step(page, "rank_d").mouse.wheel(0, 300)
    page.evaluate("dispatchEvent(new Event('blur'))")
    page.evaluate(HIDE_PAGE_SCRIPT)

    wait_in_browser_until(page, lambda: get_event_data("scroll"))
    wait_in_browser_until(page, lambda: not has_queued_events(page))
    assert dropped_statuses == [200, 200]
    for event_type in ("page_opened", "viewport", "visibility", "dwell"):
        assert count_events(event_type) == 1, event_type
    assert get_event_data("scroll")[-1]["top"] == 300
    assert [event["focused"] for event in get_event_data("focus")].count(False) == 1


def test_scripts_work_without_local_storage(create_page, study):
    page = create_page()
    page.add_init_script(
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('blocked'); }})"
    )
    open_at_step(page, "judge")

    press_key_and_wait_for_load(page, "r")

    wait_in_browser_until(page, lambda: get_event_data("judgement_changed"))
    assert get_event_data("judgement")[0]["relevant"] is True


@pytest.mark.parametrize("outage", OUTAGE_HANDLERS)
def test_submission_is_retried_through_outage(create_page, study, outage):
    page = open_at_step(create_page(), "pre")
    page.fill("[name=q-need]", "Two\nlines")
    page.route("**/p/**", OUTAGE_HANDLERS[outage])

    page.click("button[value=next]")

    expect(page.locator("[aria-live]")).to_contain_text("Retrying")
    assert page.input_value("[name=q-need]") == "Two\nlines"
    assert export_answers(step="pre") == {}
    assert get_event_data("text_changed") == []

    page.unroute("**/p/**")

    expect(page.locator("main")).to_have_attribute("data-step", "query")
    wait_in_browser_until(page, lambda: get_event_data("text_changed"))
    answers = [event["value"] for event in get_event_data("answer") if event["question"] == "need"]
    assert answers == ["Two\nlines"]
    assert count_events("text_changed") == 1
    assert get_event_data("form_ignored") == []


def test_completion_code_requires_stored_answer(create_page, collection):
    create_completion_code_study()
    page = open_at_step(create_page(), "ask")
    page.fill("[name=q-last]", "Precious")
    with reject_inserts("study_answer"):
        page.click("button[value=next]")
        expect(page.locator("[aria-live]")).to_contain_text("Retrying")
        assert "WELLDONE" not in page.content()
        assert "WELLDONE" not in page.request.get(page.url).text()
    expect(page.get_by_text("WELLDONE")).to_be_visible()
    assert export_answers() == {"last": "Precious"}


def test_validation_failure_is_logged_once(create_page, study):
    page = open_at_step(create_page(), "pre")
    submit_page(page)
    expect(page.locator(".problems")).to_be_focused()
    assert count_events("validation_failed") == 1


def test_rejected_search_is_stored_once(create_page, collection):
    create_study(QUERY_STEP, {"type": "browse", "id": "browse"})
    page = open_at_step(create_page(), "browse")
    page.fill("#query", "zzzqqq")
    submit_page(page, "search")
    expect(page.locator(".problems")).to_be_visible()
    assert [row["query"] for row in export_tables()["searches"]] == ["library", "zzzqqq"]
    assert [event["query"] for event in get_event_data("query")] == ["library", "zzzqqq"]


def test_form_is_inert_while_submission_is_pending(create_page, collection):
    create_completion_code_study()
    page = open_at_step(create_page(), "ask")
    pending_routes = []
    page.route(page.url, lambda route: pending_routes.append(route), times=1)
    page.fill("[name=q-last]", "First")

    page.click("button[value=next]")
    page.focus("[name=q-last]")
    expect(page.locator("[aria-live]")).to_contain_text("Not saved yet", timeout=10_000)
    page.keyboard.type(" and more")

    assert page.input_value("[name=q-last]") == "First"
    assert "WELLDONE" not in page.content()

    pending_routes[0].continue_()

    expect(page.get_by_text("WELLDONE")).to_be_visible()
    assert export_answers() == {"last": "First"}


@pytest.mark.parametrize("missing_api", ["AbortSignal.timeout", "window.SubmitEvent"])
def test_older_browser_submits_clicked_action(create_page, study, missing_api):
    page = create_page()
    page.add_init_script(f"delete {missing_api}")
    open_at_step(page, "rank_d")

    submit_page(page, "reformulate")

    assert get_step_id(page) == "query"


def test_screened_out_session_sends_final_events(create_page, collection):
    create_study(
        make_questionnaire_step({"type": "yes_no", "id": "adult", "check": "screening", "accept": ["yes"]})
    )
    page = create_page()
    page.goto(ParticipantClient().submit_step().url)
    page.get_by_label("No").check()
    submit_page(page)
    wait_in_browser_until(
        page, lambda: Event.objects.filter(type="dwell", session__status="screened_out").exists()
    )
