"""Playwright actions and assertions that the browser tests share."""

from axe_playwright_python.sync_playwright import Axe

from tests.support.participant_client import ParticipantClient
from tests.support.processes import wait_until

# axe's default rules cover WCAG 2.1 AA and best practices. WCAG 2.2 adds this one.
_WCAG_22_RULES = {"target-size": {"enabled": True}}


def submit_page(page, action="next"):
    with page.expect_event("load"):
        page.click(f"button[value='{action}']")


def press_key_and_wait_for_load(page, key):
    with page.expect_event("load"):
        page.keyboard.press(key)


def get_step_id(page):
    return page.get_attribute("main", "data-page").split(".")[-1]


def open_at_step(page, step):
    page.goto(ParticipantClient().advance_to(step).url)
    return page


def wait_in_browser_until(page, condition):
    """Poll `condition`, while Playwright keeps dispatching route handlers and page events."""
    wait_until(condition, lambda seconds: page.wait_for_timeout(1_000 * seconds))


def assert_accessible(page):
    """Assert that `page` has no horizontal overflow and no axe violation."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.title()
    results = Axe().run(page, options={"resultTypes": ["violations"], "rules": _WCAG_22_RULES})
    assert not results.violations_count, f"{page.title()}\n{results.generate_report()}"
