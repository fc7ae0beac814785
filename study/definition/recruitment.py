"""Recruitment settings: the source of participants, and each outcome's completion code and return URL."""

import re
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import Field, StringConstraints

from clusterstudy.common.config_model import ConfigModel

FAILED_ATTENTION = "failed_attention"
FAILED_COMPREHENSION = "failed_comprehension"

_DEFAULT_ID_PARAMETERS = {"open": "", "invitation": "invitation", "prolific": "PROLIFIC_PID", "sona": "id"}
_PROLIFIC_PLACEHOLDERS = "{{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}"
_PROLIFIC_COMPLETION_URL = "https://app.prolific.com/submissions/complete?cc="


class Ending(ConfigModel):
    code: str = Field(
        "", max_length=100, description="Shown to the participant. Prolific gives one for each outcome."
    )
    address: Annotated[str, StringConstraints(pattern=r"^(https?://[^\s/]+\S*)?$")] = Field(
        "", description="The return URL. {id} is replaced by the participant's recruiter id."
    )


class Recruitment(ConfigModel):
    through: Literal["open", "invitation", "prolific", "sona"] = Field("open", description="Who may enter.")
    id_parameter: Annotated[str, StringConstraints(pattern=r"^[\w-]*$")] = Field(
        "", description="The URL parameter with the recruiter id, if it is not the recruiter's default."
    )
    submission_parameter: Annotated[str, StringConstraints(pattern=r"^[\w-]+$")] = Field(
        "SESSION_ID", description="The URL parameter with Prolific's submission id."
    )
    estimated_minutes: float | None = Field(
        None,
        gt=0,
        le=10_000,
        description="The duration given to Prolific. Under 5, one attention check is enough.",
    )
    completed: Ending = Field(Ending(), description="For those who finish.")
    screened_out: Ending = Field(Ending(), description="For those who fail a screening question.")
    failed_check: Ending = Field(
        Ending(), description="For those who fail a check, unless its kind has a setting of its own."
    )
    failed_attention: Ending = Field(Ending(), description="For those who fail attention checks.")
    failed_comprehension: Ending = Field(Ending(), description="For those who fail comprehension checks.")
    declined: Ending = Field(Ending(), description="For those who do not consent.")

    @property
    def effective_id_parameter(self) -> str:
        return self.id_parameter or _DEFAULT_ID_PARAMETERS[self.through]

    @property
    def has_unguessable_id(self) -> bool:
        """Whether the id in the link is a credential. SONA's has 2 to 7 digits, and others may too."""
        return self.through in ("invitation", "prolific")

    @property
    def is_quota_managed_by_recruiter(self) -> bool:
        """Whether the recruiter itself limits the number of active participants, and replaces dropouts."""
        return self.through in ("prolific", "sona")

    @property
    def link_suffix(self) -> str:
        """The query string, with the recruiter's placeholders, to append to the study URL."""
        submission = self.submission_parameter + "={{%SESSION_ID%}}"
        return {
            "prolific": f"?{self.effective_id_parameter}={_PROLIFIC_PLACEHOLDERS}&{submission}",
            "sona": f"?{self.effective_id_parameter}=%SURVEY_CODE%",
        }.get(self.through, "")

    def get_configured_ending(self, outcome: str) -> Ending:
        ending: Ending = getattr(self, outcome)
        if outcome in (FAILED_ATTENTION, FAILED_COMPREHENSION) and ending == Ending():
            return self.failed_check
        return ending

    def list_endings(self) -> list[Ending]:
        return [value for _, value in self if isinstance(value, Ending)]

    def resolve_ending(self, outcome: str, recruiter_id: str) -> Ending:
        """Return the completion code of `outcome`, and the return URL for `recruiter_id`."""
        ending = self.get_configured_ending(outcome)
        url = ending.address
        if self.through == "prolific" and ending.code and not url:
            url = _PROLIFIC_COMPLETION_URL + quote(ending.code, safe="")
        if self.through == "sona":
            url = re.sub(r"(?<=survey_code=)[^&]*", "{id}", url)
        return Ending(code=ending.code, address=url.replace("{id}", quote(recruiter_id, safe="")))
