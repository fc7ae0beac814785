"""Recruitment through Prolific, SONA and invitations."""

from urllib.parse import urlencode

import pytest

from clusterstudy.common.errors import InputError
from study.models import Participant, Session
from tests.support.participant_client import ParticipantClient
from tests.support.processes import post_concurrently
from tests.support.researchers import create_console_client, get_main_text
from tests.support.studies import (
    INSTRUCTIONS_STEP,
    JUDGE_STEP,
    QUERY_STEP,
    create_kural_study,
    create_study,
    export_tables,
    make_questionnaire_step,
)

CODES_BY_OUTCOME = {"completed": "DONE", "screened_out": "OUT", "failed_check": "FAIL", "declined": "NO"}
PROLIFIC = {"through": "prolific", **{outcome: {"code": code} for outcome, code in CODES_BY_OUTCOME.items()}}
PROLIFIC_QUERY_STRING = "?PROLIFIC_PID=5f3abc&STUDY_ID=77&SESSION_ID=88"
CHECK_QUESTIONS = [
    {"type": "yes_no", "id": "adult", "check": "screening", "accept": ["yes"]},
    {"type": "yes_no", "id": "got_it", "check": "comprehension", "accept": ["yes"]},
]
CHECKS_STEP = make_questionnaire_step(*CHECK_QUESTIONS)


def get_return_url(client):
    return client.page.select_one(".ending a")["href"]


def list_replay_pages():
    return [snapshot.html for snapshot in Session.objects.get().page_snapshots.all()]


def download_invitation_links(console):
    return console.get("/console/studies/test/invitations.csv").content.decode().split()[1:]


def test_prolific_return_url_matches_outcome(collection):
    create_study(CHECKS_STEP, recruitment=PROLIFIC)
    clients = {
        outcome: ParticipantClient(query_string=f"?PROLIFIC_PID=p{index}")
        for index, outcome in enumerate(CODES_BY_OUTCOME)
    }

    clients["completed"].submit_step().submit({"q-adult": "yes", "q-got_it": "yes"})
    clients["screened_out"].submit_step().submit({"q-adult": "no", "q-got_it": "yes"})
    clients["failed_check"].submit_step().submit({"q-adult": "yes", "q-got_it": "no"}).submit()
    clients["declined"].submit({"consent": "no"})

    for outcome, code in CODES_BY_OUTCOME.items():
        assert get_return_url(clients[outcome]) == f"https://app.prolific.com/submissions/complete?cc={code}"
        for response in clients[outcome].responses[:-1]:
            assert b"cc=" not in response.content
    assert [row["status"] for row in export_tables()["sessions"]] == list(CODES_BY_OUTCOME)


def test_prolific_requires_code_for_reachable_outcome(collection):
    with pytest.raises(InputError, match=r"screened_out .*code"):
        create_study(CHECKS_STEP, recruitment=PROLIFIC | {"screened_out": {}})


def test_sona_survey_code_round_trips(collection):
    credit_url = "https://x.sona-systems.com/webstudy_credit.aspx?experiment_id=1&credit_token=t&survey_code="
    create_study(recruitment={"through": "sona", "completed": {"address": credit_url + "XXXX"}})

    recruitment_page = create_console_client().get("/console/studies/test/recruit/")
    client = ParticipantClient(query_string="?id=12%263").submit_step()

    assert "/s/test/?id=%SURVEY_CODE%" in get_main_text(recruitment_page)
    assert get_return_url(client) == credit_url + "12%263"


@pytest.mark.parametrize(
    "query_string",
    ["", "?PROLIFIC_PID={{%PROLIFIC_PID%}}", "?PROLIFIC_PID=%00", "?PROLIFIC_PID=" + "x" * 201],
    ids=["missing", "placeholder", "null_byte", "too_long"],
)
def test_invalid_recruiter_id_is_rejected(collection, query_string):
    create_study(INSTRUCTIONS_STEP, recruitment=PROLIFIC)

    assert "not complete" in ParticipantClient(query_string=query_string).text


def test_recruiter_ids_are_exported_only_on_request(collection):
    create_study(INSTRUCTIONS_STEP, recruitment=PROLIFIC)

    ParticipantClient(query_string=PROLIFIC_QUERY_STRING).submit().advance_to("done")

    assert "5f3abc" not in str(export_tables())
    assert "5f3abc" not in "".join(list_replay_pages())
    [row] = export_tables(recruiter_ids=True)["recruiter_ids"]
    assert list(row.values()) == ["1", "5f3abc", "77", "88", "", ""]


def test_replay_omits_recruiter_id(collection):
    create_study(
        recruitment={"through": "sona", "completed": {"address": "https://example.org/?survey_code="}}
    )

    client = ParticipantClient(query_string="?id=SECRET").submit_step()

    assert b"SECRET" in client.response.content
    replay_pages = list_replay_pages()
    assert len(replay_pages) == 2
    assert "SECRET" not in "".join(replay_pages)


@pytest.mark.parametrize(("layout", "save_action"), [("list", "save"), ("one_at_a_time", "next")])
def test_resuming_by_id_hides_private_data(collection, layout, save_action):
    create_study(
        make_questionnaire_step(*CHECK_QUESTIONS, {"type": "short_text", "id": "note", "text": "?"}),
        QUERY_STEP,
        JUDGE_STEP | {"layout": layout},
        recruitment=PROLIFIC,
    )
    original_client = ParticipantClient(query_string=PROLIFIC_QUERY_STRING).submit_step()
    original_client.submit({"q-adult": "yes", "q-got_it": "no", "q-note": "Private"})

    guest_client = ParticipantClient(query_string=PROLIFIC_QUERY_STRING)

    assert guest_client.step_id == "ask"
    assert guest_client.url != original_client.url

    guest_client.submit({"q-adult": "yes", "q-got_it": "yes"}).advance_to("judge")
    original_client.reload().submit({"relevant-1": "1"}, save_action)
    guest_client.reload().advance_to("done")

    assert Participant.objects.count() == 1
    assert original_client.reload().step == "done"
    assert export_tables()["answers"][-1]["value"] == "Private"
    assert "DONE" in guest_client.text
    private_fragments = [
        b"Private",
        b'value="1" data-key="r" checked',
        b"change-1",
        b"withdraw",
        b".ris",
        original_client.url.encode(),
    ]
    for response in guest_client.responses:
        for fragment in private_fragments:
            assert fragment not in response.content
    assert guest_client.client.get(guest_client.url + "relevant-1.csv").status_code == 404
    assert guest_client.client.post(guest_client.url + "withdraw/").status_code == 404


def test_concurrent_enrolments_share_one_participant(server, collection):
    create_study(INSTRUCTIONS_STEP, recruitment=PROLIFIC)
    clients = [ParticipantClient(query_string=PROLIFIC_QUERY_STRING) for _ in range(6)]
    bodies = [urlencode(client.build_form_data({"consent": "yes"})) for client in clients]

    urls = post_concurrently(server + "/s/test/", bodies)

    [participant] = Participant.objects.all()
    assert len(urls) == 6
    assert len([url for url in urls if participant.token in url]) == 1


def test_invitation_enrols_one_participant(collection):
    create_study(INSTRUCTIONS_STEP, recruitment={"through": "invitation"})
    console = create_console_client()
    console.post("/console/studies/test/recruit/", {"count": 2})
    used_link, unused_link = download_invitation_links(console)
    assert "not complete" in ParticipantClient().text
    assert "not complete" in ParticipantClient(query_string="?invitation=guess").text

    ParticipantClient().open(used_link).submit_step()

    assert ParticipantClient().open(used_link).step_id == "pause"
    assert Participant.objects.count() == 1
    assert download_invitation_links(console) == [unused_link]


def test_consent_records_text_version(collection):
    # The session limit varies so that every iteration publishes a new study version.
    for session_limit, consent_text in enumerate(["One", "One", "Two"], 1):
        create_kural_study(
            ("It takes about 30 minutes.", consent_text), ("sessions: 3", f"sessions: {session_limit}")
        )
        ParticipantClient().submit_step()

    original_version, unchanged_version, changed_version = (
        row["value"] for row in export_tables()["answers"] if row["question"] == "text_version"
    )
    assert unchanged_version == original_version
    assert changed_version != original_version


@pytest.mark.parametrize(
    ("step", "study_settings", "pattern"),
    [
        pytest.param(
            CHECKS_STEP | {"tries": 1}, {"recruitment": PROLIFIC}, r"tries .*1.*Prolific", id="one_try"
        ),
        pytest.param(
            INSTRUCTIONS_STEP,
            {"recruitment": PROLIFIC | {"declined": {"code": "DONE"}}, "conditions": [{"id": "a"}]},
            r"\d: recruitment .*code: completed and declined",
            id="duplicate_code",
        ),
        pytest.param(
            INSTRUCTIONS_STEP,
            {"recruitment": {"through": "invitation"}, "follows": "other"},
            r"follows .*invitation",
            id="follow_up_by_invitation",
        ),
        pytest.param(
            make_questionnaire_step(
                {"type": "number", "id": "n", "check": "screening", "accept_from": 60, "accept_to": 18}
            ),
            {},
            r"accept_from.*accept_to",
            id="empty_accept_range",
        ),
    ],
)
def test_invalid_recruitment_settings_are_rejected(collection, step, study_settings, pattern):
    with pytest.raises(InputError, match=pattern):
        create_study(step, **study_settings)
