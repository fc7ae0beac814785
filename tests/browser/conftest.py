import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

# Playwright keeps an event loop running, so Django would reject synchronous ORM calls.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def create_page(browser, server):
    """Open a page in a new browser context. A script error or a CSP violation fails the test."""
    contexts = []
    errors = []

    def record_csp_violation(message):
        if "Content Security" in message.text:
            errors.append(message.text)

    def open_page(allow_csp_violations=False, **options):
        context = browser.new_context(
            base_url=server, **{"viewport": {"width": 1280, "height": 800}, **options}
        )
        context.set_default_timeout(15_000)
        context.on("weberror", lambda error: errors.append(error.error))
        if not allow_csp_violations:
            context.on("console", record_csp_violation)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
