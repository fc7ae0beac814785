"""The report, made by a real worker and read in Chromium."""

import pytest
from playwright.sync_api import expect

from study.services.accounts import create_sign_in_path
from tests.browser.actions import assert_accessible


@pytest.mark.parametrize("width", [pytest.param(340, marks=pytest.mark.looks), 1280])
def test_a_researcher_simulates_a_study_and_reads_its_report(create_page, study, width, tmp_path):
    page = create_page(viewport={"width": width, "height": 740})
    page.goto(create_sign_in_path("researcher"))
    page.goto("/console/studies/test/simulate/")
    page.get_by_label("Participants").fill("8")
    page.get_by_role("button", name="Simulate").click()
    expect(page.locator(".findings")).to_contain_text("With Rep-D", timeout=60_000)
    assert page.locator("#differences img").evaluate("image => image.naturalWidth") > 300
    expect(page.locator(".warning")).to_have_css("font-weight", "600")
    assert_accessible(page)

    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#differences img").evaluate("image => image.naturalWidth") > 300
