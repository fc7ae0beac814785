"""One enrolment per participant: withdrawn ids, repeated submissions, resume links and later sessions."""

from datetime import timedelta
from unittest.mock import patch

import pytest
from django.utils import timezone

from clusterstudy.common.errors import InputError
from study.models import Participant, Study, WithdrawnId
from study.participation.erasure import erase_expired_studies
from study.services.exports import analyse_study
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_api_client, create_console_client, get_main_text, parse_html
from tests.support.studies import (
    INSTRUCTIONS_STEP,
    JUDGE_STEP,
    QUERY_STEP,
    RANK_STEP,
    create_study,
    export_tables,
    get_event_data,
    make_questionnaire_step,
)

CODES_BY_OUTCOME = {"completed": "DONE", "declined": "NO", "screened_out": "OUT", "failed_check": "FAIL"}
PROLIFIC = {"through": "prolific", **{outcome: {"code": code} for outcome, code in CODES_BY_OUTCOME.items()}}
SONA = {"through": "sona", "completed": {"address": "https://example.org/?survey_code="}}
SCREENING_CHECK = {"type": "yes_no", "id": "adult", "check": "screening", "accept": ["yes"]}
ATTENTION_CHECKS = [
    {"type": "yes_no", "id": question_id, "check": "attention", "accept": ["yes"]} for question_id in "ab"
]
COMPREHENSION_CHECK = {"type": "yes_no", "id": "c", "check": "comprehension", "accept": ["yes"]}


def withdraw_latest_participant(client):
    """Withdraw through `client`, and return the text of the confirmation form."""
    confirmation_text = client.open(f"/p/{Participant.objects.latest('pk').token}/withdraw/").text
    client.submit(action="erase")
    return confirmation_text


def open_prolific_link(submission_id, recruiter_id="p1"):
    return ParticipantClient(query_string=f"?PROLIFIC_PID={recruiter_id}&SESSION_ID={submission_id}")


def get_link_url(client, selector):
    return client.page.select_one(selector)["href"]


@pytest.mark.parametrize(
    ("recruitment", "query_string"), [(PROLIFIC, "?PROLIFIC_PID=wombat"), (SONA, "?id=wombat")]
)
def test_withdrawn_id_cannot_enrol_again(collection, recruitment, query_string):
    create_study(make_questionnaire_step(SCREENING_CHECK), recruitment=recruitment)
    unenrolled_client = ParticipantClient(query_string=query_string)
    client = ParticipantClient(query_string=query_string).submit_step().submit({"q-adult": "no"})

    confirmation_text = withdraw_latest_participant(client)

    assert "scrambled form of the id" in confirmation_text
    assert "scrambled form of the id" in client.text
    assert "You have withdrawn" in ParticipantClient(query_string=query_string).text
    assert "You have withdrawn" in unenrolled_client.submit({"consent": "yes"}).text
    assert Participant.objects.count() == 1
    assert "wombat" not in str(list(WithdrawnId.objects.values()))


def test_anonymous_withdrawal_stores_no_hash(collection):
    create_study(INSTRUCTIONS_STEP)
    client = ParticipantClient().submit_step()

    confirmation_text = withdraw_latest_participant(client)

    assert "scrambled" not in confirmation_text
    assert "scrambled" not in client.text
    assert not WithdrawnId.objects.exists()


def test_withdrawn_follow_up_link_cannot_enrol_again(collection):
    create_study()
    create_study(INSTRUCTIONS_STEP, slug="later", follows="test")
    follow_up_url = get_link_url(ParticipantClient().submit_step(), ".notice a")

    withdraw_latest_participant(ParticipantClient().open(follow_up_url).submit_step())

    assert "You have withdrawn" in ParticipantClient().open(follow_up_url).text


def test_hashes_are_deleted_with_study_data(collection):
    tomorrow = timezone.now() + timedelta(days=1)
    create_study(INSTRUCTIONS_STEP, recruitment=SONA, delete_on=str(tomorrow.date()))
    withdraw_latest_participant(ParticipantClient(query_string="?id=1").submit_step())
    ParticipantClient(query_string="?id=2").submit_step()

    with patch("django.utils.timezone.now", return_value=tomorrow):
        erase_expired_studies()

    assert not WithdrawnId.objects.exists()


def test_repeated_submission_gets_no_code(collection):
    create_study(recruitment=PROLIFIC)
    open_prolific_link("s1").submit_step()

    repeating_clients = [open_prolific_link("s2") for _ in range(2)]
    original_client = open_prolific_link("s1")

    for client in repeating_clients:
        assert "return your submission" in client.text
        assert b"DONE" not in client.response.content
    assert "DONE" in original_client.text
    assert "Please return any later one" in original_client.text
    tables = export_tables(recruiter_ids=True)
    assert tables["recruiter_ids"][0]["repeated_sessions"] == "s2"
    assert tables["sessions"][0]["flags"] == "repeat submission"
    assert get_event_data("submission_repeated") == [{}]


def test_new_submission_resumes_unfinished_session(collection):
    create_study(INSTRUCTIONS_STEP, recruitment=PROLIFIC)
    open_prolific_link("s1").submit_step()

    client = open_prolific_link("s2").submit_step()

    assert "DONE" in client.text
    assert "DONE" in open_prolific_link("s2").text
    assert export_tables(recruiter_ids=True)["recruiter_ids"][0]["resumed_sessions"] == "s2"


def test_custom_submission_parameter_detects_repeat(collection):
    create_study(recruitment=PROLIFIC | {"submission_parameter": "sub"})
    recruitment_page = create_console_client().get("/console/studies/test/recruit/")
    assert "&sub={{%SESSION_ID%}}" in get_main_text(recruitment_page)
    ParticipantClient(query_string="?PROLIFIC_PID=p&sub=1").submit_step()

    client = ParticipantClient(query_string="?PROLIFIC_PID=p&sub=2")

    assert "DONE" not in client.text


@pytest.mark.parametrize(
    ("recruitment", "parameter", "expected_advice"),
    [(PROLIFIC, "PROLIFIC_PID", "return your submission"), (SONA, "id", "cancel your sign-up")],
)
def test_unfinished_session_does_not_block_replacement(collection, recruitment, parameter, expected_advice):
    create_study(INSTRUCTIONS_STEP, quota=1, recruitment=recruitment)
    ParticipantClient(query_string=f"?{parameter}=dropout").submit_step()

    replacement_client = ParticipantClient(query_string=f"?{parameter}=replacement").advance_to("done")

    assert replacement_client.response.status_code == 200
    assert expected_advice in ParticipantClient(query_string=f"?{parameter}=late").text

    Study.objects.update(status="open")

    assert "All its places are taken" in ParticipantClient(query_string=f"?{parameter}=late").text


def test_temporary_rejection_omits_return_advice(collection):
    create_study(recruitment=PROLIFIC)
    assert "return your submission" not in ParticipantClient().text

    Study.objects.update(status="paused")

    assert "return your submission" not in open_prolific_link("s1").text


def test_completion_code_depends_on_failed_check(collection):
    create_study(
        make_questionnaire_step(*ATTENTION_CHECKS, COMPREHENSION_CHECK),
        recruitment=PROLIFIC | {"failed_comprehension": {"code": "RETURN"}},
        attention_failures=2,
    )
    attention_client = open_prolific_link("s1").submit_step()
    comprehension_client = open_prolific_link("s2", "p2").submit_step()

    attention_client.submit({"q-a": "no", "q-b": "no", "q-c": "no"})
    comprehension_client.submit({"q-a": "no", "q-b": "yes", "q-c": "no"}).submit()

    assert attention_client.select_texts(".ending code") == ["FAIL"]
    assert comprehension_client.select_texts(".ending code") == ["RETURN"]
    assert "return your submission" in comprehension_client.text
    assert [row["failed_check"] for row in export_tables()["sessions"]] == ["attention", "comprehension"]


@pytest.mark.parametrize(
    ("step", "study_settings", "pattern"),
    [
        pytest.param(
            make_questionnaire_step(*ATTENTION_CHECKS, COMPREHENSION_CHECK),
            {"recruitment": PROLIFIC, "attention_failures": 2},
            "code: failed_attention and failed_comprehension",
            id="duplicate_code",
        ),
        pytest.param(
            make_questionnaire_step(*ATTENTION_CHECKS),
            {"recruitment": PROLIFIC, "attention_failures": 1},
            "attention_failures is 1",
            id="one_attention_failure",
        ),
        pytest.param(
            make_questionnaire_step(*ATTENTION_CHECKS),
            {"recruitment": PROLIFIC | {"estimated_minutes": 5}, "attention_failures": 1},
            "attention_failures is 1",
            id="one_attention_failure_in_5_minutes",
        ),
        pytest.param(
            INSTRUCTIONS_STEP,
            {"recruitment": SONA, "follows": "other"},
            r"follows .*SONA",
            id="sona_follow_up",
        ),
    ],
)
def test_publication_enforces_recruiter_rules(collection, step, study_settings, pattern):
    with pytest.raises(InputError, match=pattern):
        create_study(step, **study_settings)


def test_short_prolific_study_allows_one_failure_limit(collection):
    create_study(
        make_questionnaire_step(*ATTENTION_CHECKS),
        recruitment=PROLIFIC | {"estimated_minutes": 4},
        attention_failures=1,
    )

    client = open_prolific_link("s1").submit_step().submit({"q-a": "no", "q-b": "yes"})

    assert "FAIL" in client.text


@pytest.mark.parametrize("recruitment", [SONA, {"id_parameter": "id"}])
def test_guessable_id_does_not_resume(collection, recruitment):
    create_study(QUERY_STEP, JUDGE_STEP, recruitment=recruitment)
    early_client = ParticipantClient(query_string="?id=17")
    ParticipantClient(query_string="?id=17").advance_to("judge")

    late_client = ParticipantClient(query_string="?id=17")
    early_client.submit({"consent": "yes"})

    for client in (late_client, early_client):
        assert "ask the researchers for a link" in client.text
        assert b"/p/" not in client.response.content
        assert b"library" not in client.response.content


@pytest.mark.parametrize(
    ("recruitment", "query_string"), [({"id_parameter": "id"}, "?id=17"), (PROLIFIC, "?PROLIFIC_PID=17")]
)
def test_guessable_id_does_not_open_follow_up(collection, recruitment, query_string):
    create_study(QUERY_STEP, recruitment={"id_parameter": "id"})
    ParticipantClient(query_string="?id=17").advance_to("done")
    create_study(QUERY_STEP, recruitment=PROLIFIC)
    create_study(QUERY_STEP | {"need": "earlier"}, slug="later", follows="test", recruitment=recruitment)

    client = ParticipantClient("later", query_string)

    assert client.response.status_code == 403


def test_follow_up_link_includes_recruiter_id(collection):
    create_study(recruitment={"id_parameter": "id"})
    create_study(slug="later", follows="test", recruitment={"id_parameter": "pid"})
    client = ParticipantClient(query_string="?id=17").submit_step()

    client.open(get_link_url(client, ".notice a")).submit_step()

    assert export_tables("later", recruiter_ids=True)["recruiter_ids"][0]["recruiter_id"] == "17"


def test_prolific_follow_up_requires_prolific_study(collection):
    create_study(recruitment=SONA)

    with pytest.raises(InputError, match=r'"test".*Prolific.*recruitment\.through'):
        create_study(slug="later", follows="test", recruitment=PROLIFIC)


def request_link_by_recruiter_id():
    response = create_console_client().post("/console/studies/test/resume-link/", {"recruiter_id": " 17"})
    return parse_html(response).code.text


def request_link_by_session():
    response = create_console_client().post("/console/studies/test/sessions/1/resume-link/")
    return parse_html(response).code.text


def request_link_by_api():
    return create_api_client().post("/api/v1/studies/test/sessions/1/resume-link/").json()["link"]


@pytest.mark.parametrize(
    "request_link", [request_link_by_recruiter_id, request_link_by_session, request_link_by_api]
)
def test_resume_link_is_valid_until_expiry(collection, request_link):
    create_study(INSTRUCTIONS_STEP, recruitment=SONA)
    participant_url = ParticipantClient(query_string="?id=17").submit_step().url

    resume_url = request_link()

    assert ParticipantClient().open(resume_url).url == participant_url
    assert "resume link for participant 1" in Study.objects.get().audit.last().action
    truncated_url = resume_url[:-3] + "/"
    assert ParticipantClient().open(truncated_url).response.status_code == 403
    with patch("time.time", return_value=(timezone.now() + timedelta(days=8)).timestamp()):
        assert "has expired" in ParticipantClient().open(resume_url).text


def test_resume_link_error_names_unknown_id(collection):
    create_study(INSTRUCTIONS_STEP, recruitment=SONA)

    response = create_console_client().post("/console/studies/test/resume-link/", {"recruiter_id": 9})

    assert 'id "9"' in get_main_text(response)


def test_closing_pages_advise_keeping_url(collection):
    create_study(make_questionnaire_step(SCREENING_CHECK))

    for answer in ("yes", "no"):
        client = ParticipantClient().submit_step().submit({"q-adult": answer})

        assert "Keep this page's address" in client.text


def test_cancelling_later_session_keeps_first_session(collection):
    create_study(QUERY_STEP, RANK_STEP, JUDGE_STEP, sessions=3, recruitment={"completed": {"code": "DONE"}})
    client = ParticipantClient().advance_to("done").submit(action="again").advance_to("judge")
    participant_url = client.url
    client.open(get_link_url(client, "a[href$='earlier/']"))
    assert client.client.get(get_link_url(client, "a[download]")).status_code == 200

    client.submit(action="cancel").open(participant_url)

    assert client.select_texts(".ending code") == ["DONE"]
    assert len(client.select_texts(".takeaway")) == 1
    assert [row["status"] for row in export_tables()["sessions"]] == ["completed", "cancelled"]
    assert analyse_study(Study.objects.get()).analysed == 1


def test_first_session_cannot_be_cancelled(collection):
    create_study(INSTRUCTIONS_STEP, sessions=2)
    client = ParticipantClient().submit_step()

    client.post({"round": "1", "action": "cancel"}, f"{client.url}earlier/")

    assert client.step_id == "pause"


def test_cancelled_sessions_count_toward_limit(collection):
    create_study(INSTRUCTIONS_STEP, sessions=3)
    client = ParticipantClient().advance_to("done").submit(action="again")
    earlier_url = f"{client.url}earlier/"
    client.open(earlier_url).submit(action="cancel")
    form_data = client.build_form_data(action="again")
    client.post(form_data, earlier_url).post(form_data, earlier_url)  # The duplicate starts no session.
    client.open(earlier_url).submit(action="cancel")
    assert not client.page.select("[value=again]")

    client.post({"round": "3", "action": "again"}, earlier_url)

    assert [row["status"] for row in export_tables()["sessions"]] == ["completed", "cancelled", "cancelled"]
