"""Keyboard-only sessions of each preset, in a narrow viewport."""

import pytest

from study.definition.presets import PRESET_NAMES
from study.models import Session
from study.services.exports import analyse_study
from tests.browser.actions import assert_accessible, press_key_and_wait_for_load
from tests.support.studies import create_preset_study

pytestmark = pytest.mark.single_database

MAX_TAB_PRESSES = 150
EXPECTED_SAMPLE_BY_PRESET = {
    "zamir-1999": "8 of 12 tasks",
    "exclusion": "2 of 3 tasks",
    "grouper-log": "1 of 1 task",
}
# Focus is visible if its element is outlined, inside the viewport and not obscured.
INSPECT_FOCUS_SCRIPT = """selector => {
  const focused = document.activeElement;
  const indicator = focused.matches(".ranks input") ? focused.nextElementSibling : focused;
  const hitArea = indicator.closest("label") ?? indicator;
  const isTopmost = (x, y) => hitArea.contains(document.elementFromPoint(x, y));
  const isUnobscured = [...indicator.getClientRects()].some((box) =>
    [0.1, 0.5, 0.9].some((fraction) => isTopmost(box.left + box.width / 2, box.top + box.height * fraction)));
  const isOutlined = getComputedStyle(indicator).outlineStyle !== "none";
  const isVisible = isUnobscured && isOutlined;
  return {isTarget: focused.matches(selector), isVisible, html: focused.outerHTML};
}"""


def move_focus_to(page, selector):
    """Press Tab until `selector` has focus, and assert that focus is visible at each tab stop."""
    for _ in range(MAX_TAB_PRESSES):
        page.keyboard.press("Tab")
        focus = page.evaluate(INSPECT_FOCUS_SCRIPT, selector)
        if not focus["html"].startswith("<body"):
            assert focus["isVisible"], focus["html"]
        if focus["isTarget"]:
            return
    pytest.fail(f"{selector} did not receive focus after {MAX_TAB_PRESSES} presses of Tab.")


def press_button(page, action):
    move_focus_to(page, f"button[value='{action}']")
    press_key_and_wait_for_load(page, "Enter")


def has_element(page, selector):
    return page.locator(selector).count() > 0


def complete_judge_page(page):
    if has_element(page, ".judging"):
        is_relevant = has_element(page, "[name^=relevant][name$='1']")
        press_key_and_wait_for_load(page, "r" if is_relevant else "n")
        return
    for position in range(1, page.locator(".verdict").count() + 1):
        move_focus_to(page, f"[name=relevant-{position}]")
        page.keyboard.press("Space" if position % 10 == 1 else "ArrowDown")
    press_button(page, "next")


def complete_browse_page(page):
    for action in ("dismiss-2", "enter-1", "open-1"):
        if has_element(page, f"[value={action}]"):
            press_button(page, action)
    mark_ends_task = page.get_by_text("ends this task").count() > 0
    press_button(page, "mark")
    if mark_ends_task:
        return
    move_focus_to(page, ".finishing summary")
    page.keyboard.press("Enter")
    press_button(page, "next")


def complete_form_page(page, step):
    if step == "consent":
        move_focus_to(page, "[name=consent]")
        page.keyboard.press("Space")
    elif step == "questionnaire" and has_element(page, "[name=q-need]"):
        move_focus_to(page, "[name=q-need]")
        page.keyboard.type("To find things")
    elif step == "query" and page.is_visible("[name=query]"):
        move_focus_to(page, "[name=query]")
        page.keyboard.type("library")  # Tab selects the input's text, so typing replaces it.
    elif step == "rank_clusters":
        move_focus_to(page, "[name=rank-1]")
        page.keyboard.press("1")
        page.keyboard.press("Enter")  # Must not submit the ranking.
    press_button(page, "next")


@pytest.mark.parametrize("preset_name", PRESET_NAMES)
def test_preset_can_be_completed_by_keyboard(create_page, collection, preset_name):
    study = create_preset_study(preset_name, collection).study
    page = create_page(viewport={"width": 360, "height": 640})
    page.goto("/s/test/")
    audited_steps = set()

    while (step := page.get_attribute("main[data-ready]", "data-step")) != "done":
        page.wait_for_selector("main :focus")
        if step not in audited_steps:
            audited_steps.add(step)
            assert_accessible(page)
        if step == "judge":
            complete_judge_page(page)
        elif step == "browse":
            complete_browse_page(page)
        else:
            complete_form_page(page, step)

    assert Session.objects.get().status == "completed"
    expected_sample = EXPECTED_SAMPLE_BY_PRESET.get(preset_name, "1 of 1 search")
    assert f"Analysed {expected_sample}" in analyse_study(study).summary
