"""Validation of a study against its recruiter's rules, including a completion code for every outcome."""

import re
from collections.abc import Iterator

from study.definition.document import DocumentPath, StudyDocument
from study.definition.recruitment import FAILED_ATTENTION, FAILED_COMPREHENSION
from study.steps.base import Step

# From this duration on, Prolific allows a rejection only after two failed attention checks.
_PROLIFIC_SHORT_STUDY_MINUTES = 5
_FOLLOW_UP_ERRORS = {
    "invitation": "cannot go with invitations, which do not identify a participant. Use an open link.",
    "sona": "cannot go with SONA, whose survey code names a sign-up and not a person. Use an open link.",
}


def find_recruitment_errors(study_document: StudyDocument[Step]) -> Iterator[tuple[DocumentPath, str]]:
    recruitment = study_document.recruitment
    if study_document.follows and recruitment.through in _FOLLOW_UP_ERRORS:
        yield ("follows",), _FOLLOW_UP_ERRORS[recruitment.through]
    if recruitment.through == "sona" and not re.search(r"survey_code=|\{id\}", recruitment.completed.address):
        yield ("recruitment", "completed"), "needs SONA's credit URL, which ends in survey_code=."
    if recruitment.through == "prolific":
        yield from _find_prolific_errors(study_document)


def _find_prolific_errors(study_document: StudyDocument[Step]) -> Iterator[tuple[DocumentPath, str]]:
    recruitment = study_document.recruitment
    steps = [step for step in study_document.iter_steps() if not step.skip]
    outcomes = sorted(
        {
            "completed",
            *(str(outcome) for step in steps for outcome in step.get_early_outcomes(study_document)),
        }
    )
    outcome_by_code: dict[str, str] = {}
    for outcome in outcomes:
        code = recruitment.get_configured_ending(outcome).code
        if not code:
            yield ("recruitment", outcome), "needs a code, so that those participants can return to Prolific."
        elif code in outcome_by_code:
            yield ("recruitment",), _describe_shared_code(outcome_by_code[code], outcome)
        outcome_by_code[code] = outcome
    minutes = recruitment.estimated_minutes
    is_short_study = minutes is not None and minutes < _PROLIFIC_SHORT_STUDY_MINUTES
    if FAILED_ATTENTION in outcomes and study_document.attention_failures == 1 and not is_short_study:
        message = (
            "is 1, but Prolific requires two failed attention checks. Raise it to 2 or, if the study takes "
            f"under {_PROLIFIC_SHORT_STUDY_MINUTES} minutes, set recruitment.estimated_minutes."
        )
        yield ("attention_failures",), message


def _describe_shared_code(first_outcome: str, second_outcome: str) -> str:
    message = f"gives two outcomes the same code: {first_outcome} and {second_outcome}. Give each its own."
    if (first_outcome, second_outcome) == (FAILED_ATTENTION, FAILED_COMPREHENSION):
        message += " Prolific allows a rejection for the first, but only a return for the second."
    return message
