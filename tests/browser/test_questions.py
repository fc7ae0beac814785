"""Gestures and keys that must not change or send an answer."""

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    assert_accessible,
    get_step_id,
    open_at_step,
    press_key_and_wait_for_load,
    submit_page,
)
from tests.support.studies import (
    JUDGE_STEP,
    QUERY_STEP,
    create_study,
    export_answers,
    get_event_data,
    make_questionnaire_step,
)

pytestmark = pytest.mark.single_database

PHONE_OPTIONS = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
SLIDER = {"type": "slider", "id": "s"}
STRAIGHT_SWIPE = [(step / 2, -12 * step) for step in range(1, 11)]
PADDING_QUESTIONS = [{"type": "long_text", "id": f"t{index}"} for index in range(6)]


def send_slider_gesture(page, start_fraction, offsets):
    box = page.locator("[type=range]").bounding_box()
    x = box["x"] + box["width"] * start_fraction
    y = box["y"] + box["height"] / 2
    cdp_session = page.context.new_cdp_session(page)
    cdp_session.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
    for offset_x, offset_y in offsets:
        point = {"x": x + offset_x, "y": y + offset_y}
        cdp_session.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
    cdp_session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@pytest.mark.parametrize("initial_value", ["", "10"])
@pytest.mark.parametrize(
    ("padding", "offsets"),
    [
        (PADDING_QUESTIONS, STRAIGHT_SWIPE),
        ([], STRAIGHT_SWIPE),
        (PADDING_QUESTIONS, [(12, -3), (18, -8), (20, -40), (20, -120)]),
    ],
    ids=["scrollable", "short", "curved"],
)
def test_vertical_swipe_leaves_slider_unchanged(create_page, collection, initial_value, padding, offsets):
    create_study(make_questionnaire_step(SLIDER, *padding))
    page = open_at_step(create_page(**PHONE_OPTIONS), "ask")
    page.fill("[name=q-s]", initial_value)
    send_slider_gesture(page, 0.7, offsets)
    if initial_value:
        expect(page.locator("[type=range]")).to_have_value(initial_value)
    submit_page(page)
    assert export_answers()["s"] == initial_value


@pytest.mark.parametrize(
    ("start_fraction", "offsets"),
    [(0.7, []), (0.3, [(45, 2), (90, 4), (135, 5)]), (0.9, [(-40, 2), (-90, 8), (-5, 12), (-67, 12)])],
    ids=["tap", "drag", "overshoot"],
)
def test_touch_sets_slider(create_page, collection, start_fraction, offsets):
    create_study(make_questionnaire_step(SLIDER, *PADDING_QUESTIONS))
    page = open_at_step(create_page(**PHONE_OPTIONS), "ask")
    send_slider_gesture(page, start_fraction, offsets)
    expect(page.locator("[name=q-s]")).not_to_have_value("")
    assert 66 <= int(page.input_value("[name=q-s]")) <= 76


def test_slider_writes_decimals_in_study_language(create_page, collection):
    create_study(make_questionnaire_step(SLIDER | {"whole": False, "least": 1, "most": 13.5}), language="de")
    page = open_at_step(create_page(), "ask")
    page.press("[type=range]", "Home")
    page.press("[type=range]", "ArrowRight")
    assert page.input_value("[name=q-s]") == "1,125"
    submit_page(page)
    assert export_answers() == {"s": "1.125"}


@pytest.mark.parametrize("has_script", [True, False])
def test_enter_does_not_submit_questionnaire(create_page, collection, has_script):
    create_study(
        make_questionnaire_step(
            {"type": "yes_no", "id": "y"},
            {"type": "short_text", "id": "a"},
            {"type": "short_text", "id": "b"},
        )
    )
    page = open_at_step(create_page(java_script_enabled=has_script), "ask")
    page.check("[name=q-y][value=yes]")
    page.keyboard.press("Enter")
    page.fill("[name=q-a]", "first")
    page.keyboard.press("Enter")
    page.fill("[name=q-b]", "second")
    submit_page(page)
    assert export_answers() == {"y": "yes", "a": "first", "b": "second"}


def test_enter_submits_query(create_page, collection):
    create_study(QUERY_STEP, JUDGE_STEP)
    page = open_at_step(create_page(), "query")
    page.fill("[name=query]", "library")
    press_key_and_wait_for_load(page, "Enter")
    assert get_step_id(page) == "judge"


@pytest.mark.parametrize("question_type", ["single_choice", "multiple_choice"])
@pytest.mark.parametrize("triggers", [["other"], ["a", "other"]])
def test_other_text_shows_required_follow_up(create_page, collection, question_type, triggers):
    choice = {"type": question_type, "id": "c", "options": ["a", "b"], "other": True}
    condition = {"question": "c", "answers": triggers}
    create_study(
        make_questionnaire_step(
            choice, {"type": "short_text", "id": "why", "required": True, "show_if": condition}
        )
    )
    page = open_at_step(create_page(), "ask")
    expect(page.locator("#field-why")).to_be_hidden()
    page.fill("[name='q-c.other']", "mine")
    page.fill("[name=q-why]", "because")
    submit_page(page)
    assert get_event_data("validation_failed") == []
    assert export_answers()["why"] == "because"


@pytest.mark.parametrize("has_script", [True, False])
def test_optional_radio_can_be_cleared(create_page, collection, has_script):
    create_study(
        make_questionnaire_step(
            {"type": "yes_no", "id": "y"},
            {"type": "likert", "id": "l"},
            {"type": "yes_no", "id": "needed", "required": True},
        )
    )
    page = open_at_step(create_page(java_script_enabled=has_script), "ask")
    expect(page.locator(".no-answer:visible")).to_have_count(0)
    for name, value in (("y", "yes"), ("l", "4"), ("needed", "no")):
        page.check(f"[name=q-{name}][value='{value}']")
    expect(page.locator(".no-answer:visible")).to_have_count(2)
    for label in page.locator(".no-answer").all():
        label.click()
    if has_script:
        page.reload()
        assert_accessible(page)
    submit_page(page)
    assert export_answers() == {"y": "", "l": "", "needed": "no"}


@pytest.mark.parametrize(
    "options", [PHONE_OPTIONS, {"viewport": {"width": 1280, "height": 620}}], ids=["phone", "laptop"]
)
def test_judging_buttons_never_move(create_page, collection, options):
    create_study(
        QUERY_STEP, JUDGE_STEP | {"layout": "one_at_a_time", "text": "Judge. " * 120}, contact="Write to us."
    )
    page = open_at_step(create_page(**options), "judge")
    next_button = page.locator("button[value=next]")
    expected_box = next_button.bounding_box()
    for scroll_top in (0, 40, 10_000):
        page.evaluate("top => scrollTo(0, top)", scroll_top)
        expected_scroll = page.evaluate("scrollY")
        option_box = page.locator(".verdict .option").first.bounding_box()
        # Locator.click would scroll the element into view.
        page.mouse.click(option_box["x"] + option_box["width"] - 8, option_box["y"] + 20)
        expect(page.locator(".verdict :checked")).to_be_focused()
        assert page.evaluate("scrollY") == expected_scroll
        assert next_button.bounding_box() == pytest.approx(expected_box, abs=1)
        if scroll_top == 10_000:
            withdraw_box = page.get_by_text("Withdraw").bounding_box()
            assert withdraw_box["y"] + withdraw_box["height"] < option_box["y"] - 44
        submit_page(page)


@pytest.mark.parametrize("checkbox", ["#remember", ".shortcuts input"])
def test_enter_on_preference_does_not_submit_judgement(create_page, collection, checkbox):
    create_study(QUERY_STEP, JUDGE_STEP | {"layout": "one_at_a_time"})
    page = open_at_step(create_page(), "judge")
    page.check("[name=relevant-1][value='1']")
    page.press(checkbox, "Enter")
    page.check("[name=relevant-1][value='0']")
    submit_page(page)
    assert [event["relevant"] for event in get_event_data("judgement")] == [False]
