"""The informed consent step."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import ClassVar, Literal

from django import forms
from pydantic import Field

from clusterstudy.common.constants import SessionStatus
from study.definition.document import StudyDocument
from study.log import Log
from study.steps.base import FormData, Meaning, Move, Step, StepForm, Visit
from surveys.wording import Say


class Consent(Step):
    type: Literal["consent"]
    agree: str = Field(
        "I have read this, and I agree to take part.", description="The label of the option to agree."
    )
    decline: str = Field("I do not want to take part.", description="The label of the option to decline.")

    can_be_first: ClassVar[bool] = True

    def problems(self, previous_steps: Sequence[Step], study_document: StudyDocument[Step]) -> Iterator[str]:
        if previous_steps:
            yield "asks for consent, so it must come first: every later page is logged."

    def get_early_outcomes(self, study_document: StudyDocument[Step]) -> Collection[str]:
        return {SessionStatus.DECLINED}

    def meanings(self, translate: Say) -> Mapping[str, Meaning]:
        return {
            "consent": Meaning("Whether they agreed to take part."),
            "text_version": Meaning("A hash of the consent text that they saw."),
        }

    def form(self, visit: Visit, data: FormData | None) -> StepForm:
        consent_field = forms.ChoiceField(
            label=visit.translate("your_decision"),
            choices=[("yes", self.agree), ("no", self.decline)],
            widget=forms.RadioSelect,
            error_messages=dict.fromkeys(["required", "invalid_choice"], visit.translate("decision_missing")),
        )
        return StepForm(data, {"consent": consent_field})

    def submit(self, visit: Visit, form: StepForm, log: Log) -> Move | SessionStatus:
        consent_text = "\n".join([self.title, self.text, self.agree, self.decline])
        digest = hashlib.sha256(consent_text.encode()).hexdigest()
        self.store_answers(log, {**form.cleaned_data, "text_version": f"sha256:{digest[:16]}"})
        return Move.NEXT_STEP if form.cleaned_data["consent"] == "yes" else SessionStatus.DECLINED
