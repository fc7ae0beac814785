"""Session resumption from the study URL, using browser storage."""

import pytest
from playwright.sync_api import expect

from study.models import Participant, Study
from tests.browser.actions import assert_accessible, submit_page
from tests.support.studies import INSTRUCTIONS_STEP, create_study

pytestmark = pytest.mark.single_database

RESUME_LINK_TEXT = "Continue where you left off"
PROLIFIC = {"through": "prolific", "completed": {"code": "DONE"}, "declined": {"code": "NO"}}
SONA = {"through": "sona", "completed": {"address": "https://example.org/?survey_code="}}


def open_study_url(page, query_string=""):
    page.goto(f"/s/test/{query_string}")
    page.wait_for_selector("main[data-ready]")
    return page


def enter_study(page, query_string=""):
    open_study_url(page, query_string).get_by_label("I agree").check()
    submit_page(page)
    return page


def get_participant_path():
    return f"/p/{Participant.objects.get().token}/"


def test_resume_link_is_limited_to_original_tab(create_page, collection):
    create_study(INSTRUCTIONS_STEP)
    page = enter_study(create_page())
    expect(open_study_url(page.context.new_page()).get_by_text(RESUME_LINK_TEXT)).to_be_hidden()
    expect(open_study_url(page).get_by_text(RESUME_LINK_TEXT)).to_have_attribute(
        "href", get_participant_path()
    )


def test_remember_checkbox_controls_resume_link(create_page, collection):
    create_study(INSTRUCTIONS_STEP)
    page = enter_study(create_page())
    page.get_by_label("Remember my session").check()
    expect(open_study_url(page.context.new_page()).get_by_text(RESUME_LINK_TEXT)).to_be_visible()
    page.get_by_label("Remember my session").uncheck()
    expect(open_study_url(page.context.new_page()).get_by_text(RESUME_LINK_TEXT)).to_be_hidden()


def test_shared_computers_disable_resumption(create_page, collection):
    create_study(INSTRUCTIONS_STEP, shared_computers=True)
    page = enter_study(create_page())
    expect(page.get_by_label("Remember my session")).to_be_hidden()
    expect(open_study_url(page).get_by_text(RESUME_LINK_TEXT)).to_be_hidden()


@pytest.mark.parametrize("status", ["open", "paused", "closed"])
def test_unavailable_study_shows_resume_link(create_page, collection, status):
    create_study(INSTRUCTIONS_STEP, quota=1)
    page = enter_study(create_page())
    Study.objects.update(status=status)
    expect(open_study_url(page).locator("h1")).to_have_text("This study is not open")
    assert_accessible(page)
    expect(page.get_by_role("link", name=RESUME_LINK_TEXT)).to_have_attribute("href", get_participant_path())


@pytest.mark.parametrize(("recruitment", "query_string"), [(PROLIFIC, "?PROLIFIC_PID=1"), (SONA, "?id=1")])
def test_same_recruiter_id_redirects_to_session(create_page, collection, recruitment, query_string):
    create_study(INSTRUCTIONS_STEP, recruitment=recruitment)
    page = enter_study(create_page(), query_string)
    submit_page(page)
    new_tab = page.context.new_page()
    new_tab.goto(f"/s/test/{query_string}")
    new_tab.wait_for_url(f"**{get_participant_path()}")
    expect(new_tab.get_by_role("link", name="Withdraw")).to_be_visible()


def test_other_recruiter_id_gets_no_resume_link(create_page, collection):
    create_study(INSTRUCTIONS_STEP, recruitment=SONA)
    page = open_study_url(enter_study(create_page(), "?id=1"), "?id=2")
    expect(page.locator("main")).to_have_attribute("data-step", "consent")
    expect(page.get_by_text(RESUME_LINK_TEXT)).to_be_hidden()


def test_repeat_submission_offers_withdrawal_but_no_code(create_page, collection):
    create_study(recruitment=PROLIFIC)
    page = enter_study(create_page(), "?PROLIFIC_PID=1&SESSION_ID=a")
    open_study_url(page, "?PROLIFIC_PID=1&SESSION_ID=b")
    expect(page.get_by_role("link", name="Withdraw")).to_have_attribute(
        "href", f"{get_participant_path()}withdraw/"
    )
    assert "DONE" not in page.content()


def test_withdrawal_clears_browser_storage(create_page, collection):
    create_study(INSTRUCTIONS_STEP)
    page = enter_study(create_page())
    page.get_by_label("Remember my session").check()
    page.goto(f"{get_participant_path()}withdraw/")
    submit_page(page, "erase")
    page.wait_for_selector("main[data-ready]")
    assert page.evaluate("localStorage.length") == 0
    assert page.evaluate("sessionStorage.length") == 0
