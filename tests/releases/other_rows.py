"""Create the rows that no command creates. This runs inside the installation that becomes the fixture."""

from django.core.files.base import ContentFile

from study.models import Participant, RecruiterId, Role, Study
from study.participation.erasure import erase_participant_data
from study.services import adjudication, reports, studies, uploads
from study.services.accounts import create_account
from study.services.permissions import set_role


def create_remaining_rows():
    owner = create_account("owner")
    study = Study.objects.get(slug="everything")
    set_role(study, None, owner.username, Role.OWNER)
    studies.create_invitations(study, owner, 2)
    adjudication.save_adjudications(study, owner, {("own", "1"): True})
    participants = list(Participant.objects.filter(study__slug="test").order_by("number"))
    test_study = participants[0].study
    RecruiterId.objects.create(study=test_study, participant=participants[0], value="recruited-1")
    erase_participant_data(participants[-1], "the participant")
    uploads.create_upload(owner, "waiting", [ContentFile(b"title\nUnread\n", "waiting.csv")])
    # No worker is running, so the report job stays queued.
    reports.get_or_start_report(test_study, reports.StoredReportOptions("real"), None)
