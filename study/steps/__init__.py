"""The step types. To add one, subclass `Step` in a module here and list it in AnyStep."""

from typing import Annotated

from pydantic import Field

from study.steps.browse import BrowseStep
from study.steps.consent import Consent
from study.steps.done import DoneStep
from study.steps.instructions import Instructions
from study.steps.judge import JudgeStep
from study.steps.query import QueryStep
from study.steps.questionnaire import Questionnaire
from study.steps.rank_clusters import RankClusters

AnyStep = Annotated[
    Consent | Instructions | Questionnaire | QueryStep | RankClusters | JudgeStep | BrowseStep | DoneStep,
    Field(discriminator="type"),
]
