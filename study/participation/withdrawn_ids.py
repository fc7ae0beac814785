"""Keyed hashes of erased participants' ids, which prevent them from enrolling again."""

from django.utils.crypto import salted_hmac

from study.models import Participant, RecruiterId, Study, WithdrawnId


def store_withdrawn_ids(participant: Participant) -> None:
    """Call this before the recruiter's id and the link to an earlier study are erased."""
    recruiter_id = RecruiterId.objects.filter(participant=participant).values_list("value", flat=True).first()
    digests = _hash_ids(participant.study_id, recruiter_id or "", participant.earlier_id)
    rows = [WithdrawnId(study_id=participant.study_id, digest=digest) for digest in digests]
    WithdrawnId.objects.bulk_create(rows, ignore_conflicts=True)


def has_withdrawn(study: Study, recruiter_id: str, previous_pk: int | None) -> bool:
    return study.withdrawn_ids.filter(digest__in=_hash_ids(study.pk, recruiter_id, previous_pk)).exists()


def _hash_ids(study_pk: int, recruiter_id: str, previous_pk: int | None) -> list[str]:
    # The salt differs by study, so that the hashes cannot be matched between studies.
    return [
        salted_hmac(f"study.withdrawn.{kind}.{study_pk}", str(value), algorithm="sha256").hexdigest()
        for kind, value in (("recruiter", recruiter_id), ("earlier", previous_pk))
        if value
    ]
