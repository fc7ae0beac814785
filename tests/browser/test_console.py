"""The researcher console, and studies that use every question type, withdrawal or embedding."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from study.services.accounts import create_sign_in_path
from tests.browser.actions import (
    assert_accessible,
    open_at_step,
    press_key_and_wait_for_load,
    submit_page,
    wait_in_browser_until,
)
from tests.support.participant_client import ParticipantClient
from tests.support.processes import build_home_environment, find_free_port, read_tables, run_server_process
from tests.support.studies import (
    INSTRUCTIONS_STEP,
    create_study,
    export_answers,
    export_tables,
    get_event_data,
    make_questionnaire_step,
)

pytestmark = pytest.mark.single_database

ALL_QUESTION_TYPES_STEP = make_questionnaire_step(
    {"type": "single_choice", "id": "one", "options": ["Cat", "Dog"], "other": True},
    {"type": "short_text", "id": "which", "show_if": {"question": "one", "answers": ["Dog"]}},
    {"type": "multiple_choice", "id": "many", "options": ["Red", "Blue"]},
    {"type": "slider", "id": "slide", "least_label": "None", "most_label": "All"},
    {"type": "slider", "id": "untouched"},
    {"type": "ranking", "id": "order", "options": ["Tea", "Coffee"]},
    {"type": "likert_matrix", "id": "grid", "items": [{"id": "a", "text": "It was easy"}]},
    {
        "type": "semantic_differential",
        "id": "pair",
        "items": [{"id": "a", "left": "dull", "right": "lively"}],
    },
)

CONSOLE_PATHS = [
    "",
    "account/",
    "accounts/",
    "uploads/",
    "new-study/",
    "collections/corpus/",
    "collections/corpus/people/",
    "sign-in/",
]
STUDY_PATHS = [
    "",
    "edit/",
    "edit/?at=steps.3",
    "edit/?at=steps.2.questions.0",
    "edit/?at=recruitment",
    "yaml/",
    "playground/?query=library&settings=query, in the condition default",
    "preview/",
    "power/",
    "versions/",
    "recruit/",
    "sessions/",
    "sessions/1/",
    "sessions/1/erase/",
    "relevance/",
    "simulate/",
    "export/",
    "people/",
]
# The wall clock starts in 2001, and goes back an hour at each reading.
FAULTY_CLOCK_SCRIPT = """{
  const RealDate = Date;
  let now = 1e12;
  Date = class extends RealDate { constructor() { super((now -= 36e5)); } };
}"""


def click_and_wait_for_load(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    link = page.get_by_role("link", name=name, exact=True)
    with page.expect_event("load"):
        button.or_(link).first.click()


def create_first_account(page, first_run_url):
    page.goto(first_run_url)
    assert_accessible(page)
    page.get_by_label("Your name").fill("researcher")
    page.get_by_label("Password").fill("a long passphrase")
    click_and_wait_for_load(page, "Create the account")


def upload_collection(page, path):
    click_and_wait_for_load(page, "Upload a collection")
    page.get_by_label("Name").fill("networks")
    page.get_by_label("Files").set_input_files(path)
    click_and_wait_for_load(page, "Upload and preview")
    expect(page.locator("main")).to_contain_text("Web of Science, 50 records")
    expect(page.locator("article").first).to_contain_text("Knowledge networks as channels")
    assert_accessible(page)
    click_and_wait_for_load(page, "Import")
    expect(page.locator("main")).to_contain_text("Imported 50 documents, 49 with an abstract", timeout=30_000)


def publish_two_condition_study(page):
    """Return the study URL."""
    click_and_wait_for_load(page, "Start a study on it")
    page.get_by_label("Name").fill("pilot")
    page.get_by_label("Start from").select_option("minimal")
    click_and_wait_for_load(page, "Start the study")
    for representation in "DE":
        click_and_wait_for_load(page, "Add to conditions")
        page.get_by_label("Id").fill(f"rep_{representation}")
        page.get_by_label("Set", exact=True).fill(f"rank.representation: {representation}")
        click_and_wait_for_load(page, "Save and go back")
    click_and_wait_for_load(page, "Publish")
    click_and_wait_for_load(page, "Publish and open")
    return page.inner_text(".link")


def complete_session(page, study_url):
    """Rank cluster 2 first, and judge 10 of 30 documents relevant. Return the ranking page's first title."""
    page.goto(study_url)
    page.get_by_label("I agree").check()
    submit_page(page)
    page.get_by_label("Your query").fill("knowledge networks and innovation in firms")
    submit_page(page)
    first_title = page.locator(".titles li").first.inner_text()
    page.check("[name=rank-2][value='1']")
    submit_page(page)
    for key in "rnn" * 10:
        press_key_and_wait_for_load(page, key)
    submit_page(page)
    return first_title


def download_tables(page, output_directory):
    click_and_wait_for_load(page, "Export")
    with page.expect_download() as download:
        page.get_by_text("Download the archive").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(output_directory)
    return read_tables(output_directory)


def test_workflow_from_first_run_to_export(create_page, test_data, tmp_path):
    environment = build_home_environment(tmp_path / "home")
    with run_server_process(
        "serve", "--port", find_free_port(), "--workers", 1, environment=environment
    ) as output:
        first_run_url = re.search(r"first account at (\S+)", output)[1]
        page = create_page()
        create_first_account(page, first_run_url)
        upload_collection(page, test_data / "exports/wos_plaintext.txt")
        study_url = publish_two_condition_study(page)
        expected_title = complete_session(create_page(), study_url)

        click_and_wait_for_load(page, "Monitor")
        expect(page.locator(".figures dd").first).to_have_text("1")

        for name in ("Sessions", "Session 1", "Next screen", "Next screen"):
            click_and_wait_for_load(page, name)
        replay_frame = page.frame_locator("iframe")
        expect(replay_frame.locator(".titles li").first).to_have_text(expected_title)
        expect(replay_frame.locator("[name=rank-2][value='1']")).to_be_checked()

        tables = download_tables(page, tmp_path / "tables")
        assert tables["sessions"][0]["condition"] == f"rep_{tables['rankings'][0]['representation']}"
        assert sorted(row["relevant"] for row in tables["judgements"]) == ["0"] * 20 + ["1"] * 10

        assert create_page().goto(first_run_url).status == 403


@pytest.mark.parametrize("width", [340, 1280])
def test_console_and_question_pages_are_accessible(create_page, study, width):
    ParticipantClient().advance_to("done")
    ParticipantClient().advance_to("query")
    create_study(ALL_QUESTION_TYPES_STEP, slug="types")
    page = create_page(viewport={"width": width, "height": 740})
    page.goto(create_sign_in_path("researcher"))

    for path in CONSOLE_PATHS + [f"studies/test/{study_path}" for study_path in STUDY_PATHS]:
        # The power page waits for a low-priority process, which parallel tests can starve.
        assert page.goto(f"/console/{path}", timeout=120_000).status == 200, path
        assert_accessible(page)

    # Reach the name field through the skip link, and submit an invalid slug.
    page.goto("/console/new-study/")
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("no spaces")
    press_key_and_wait_for_load(page, "Enter")
    expect(page.get_by_role("alert")).to_be_focused()
    assert_accessible(page)

    questionnaire_url = ParticipantClient("types").submit_step().url
    declined_url = ParticipantClient().submit({"consent": "no"}).response.request["PATH_INFO"]
    for url in (questionnaire_url, f"{questionnaire_url}withdraw/", declined_url, "/console/first-run/used/"):
        page.goto(url)
        assert_accessible(page)


def test_answers_of_every_type_survive_reload(create_page, collection):
    create_study(ALL_QUESTION_TYPES_STEP)
    page = open_at_step(create_page(), "ask")
    expect(page.locator("#field-which")).to_be_hidden()
    page.get_by_label("Dog").check()
    page.fill("[name=q-which]", "Terrier")
    page.get_by_label("Red", exact=True).check()
    page.get_by_label("Red", exact=True).uncheck()
    page.get_by_label("Blue").check()
    page.locator("#field-slide [type=range]").press("End")
    page.get_by_label("Tea").select_option("2")
    page.get_by_label("Coffee").select_option("1")
    page.get_by_role("radiogroup", name="It was easy").get_by_label("Agree", exact=True).check()
    page.get_by_role("radiogroup", name="dull").get_by_label("6").check()

    page.reload()
    submit_page(page)

    assert export_answers() == {
        "one": "Dog",
        "one.other": "",
        "which": "Terrier",
        "many.1": "0",
        "many.2": "1",
        "slide": "100",
        "untouched": "",
        "order.1": "2",
        "order.2": "1",
        "grid.a": "4",
        "pair.a": "6",
    }


def test_withdrawal_clears_event_queue_in_every_tab(create_page, study):
    page = create_page()
    page.route("**/events/", lambda route: route.abort())
    open_at_step(page, "pre").fill("[name=q-need]", "Private")
    second_tab = page.context.new_page()
    second_tab.goto(page.url)
    click_and_wait_for_load(page, "Withdraw, and erase my data")
    assert "Private" in page.evaluate("JSON.stringify(localStorage)")

    click_and_wait_for_load(page, "Erase my data")
    second_tab.fill("[name=q-need]", "Private, again")
    second_tab.keyboard.press("Tab")

    wait_in_browser_until(page, lambda: page.evaluate("localStorage.length") == 0)
    assert [name for name, rows in export_tables().items() if rows] == []


@pytest.fixture
def embedding_origin(server, start_web_source):
    """The origin of a second site, whose page embeds the study in an iframe."""
    response = "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n"
    response += f'<iframe src="{server}/s/test/" width=900 height=700></iframe>'

    def write_response(_, handler):
        handler.wfile.write(response.encode())

    return start_web_source(write_response).replace("127.0.0.1", "localhost")


def test_allowed_origin_can_embed_study(create_page, collection, embedding_origin):
    create_study(INSTRUCTIONS_STEP, embed_in=[embedding_origin])
    page = create_page()
    page.goto(embedding_origin)
    frame = page.frame_locator("iframe")

    frame.get_by_label("I agree").check()
    for step in ("instructions", "done"):
        frame.get_by_role("button", name="Continue").click()
        expect(frame.locator("main[data-ready]")).to_have_attribute("data-step", step)

    assert export_tables()["sessions"][0]["status"] == "completed"


def test_other_origin_cannot_embed_study(create_page, collection, embedding_origin):
    create_study(INSTRUCTIONS_STEP, embed_in=["https://example.org"])
    page = create_page(allow_csp_violations=True)

    page.goto(embedding_origin)

    expect(page.frame_locator("iframe").locator("main[data-step]")).to_have_count(0)


def test_faulty_browser_clock_does_not_affect_timing(create_page, study):
    page = create_page(timezone_id="Asia/Kolkata")
    page.add_init_script(FAULTY_CLOCK_SCRIPT)
    open_at_step(page, "introduction")
    # The first batch is sent after FLUSH_DELAY_MS, which puts a lower bound on the dwell time.
    wait_in_browser_until(page, lambda: get_event_data("page_opened"))

    submit_page(page)

    wait_in_browser_until(page, lambda: get_event_data("dwell"))
    dwell = get_event_data("dwell")[0]
    assert get_event_data("page_opened")[0]["utc_offset_minutes"] == 330
    assert dwell["browser_time"].startswith("2001")
    assert 250 < dwell["visible_ms"] < 3_000_000
    for row in export_tables()["events"]:
        assert row["time"].endswith("+00:00")
        assert row["time"] > "2025"


def test_api_docs_load_no_external_resource(create_page, server):
    page = create_page()
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))

    page.goto("/api/v1/docs/")

    expect(page.get_by_text("Publish the draft")).to_be_visible()
    assert [url for url in requested_urls if not url.startswith((server, "data:"))] == []
