"""The scope of an export: which participants and versions it includes."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Model, QuerySet

from clusterstudy.common.constants import ParticipantKind
from study.models import Study, StudyVersion

SIMULATION_NOTICE = "The participants in this export are simulated. No real person gave these answers."


@dataclass(frozen=True)
class ExportScope:
    study: Study
    previews: bool = False
    recruiter_ids: bool = False
    simulated: bool = False
    """Export simulated participants instead of real ones. No table contains both."""

    @property
    def kind(self) -> ParticipantKind:
        return ParticipantKind.SIMULATED if self.simulated else ParticipantKind.REAL

    def filter_rows(self, model: type[Model], path_to_participant: str) -> QuerySet[Any]:
        """Return the rows of `model` whose participant, at the lookup `path_to_participant`, is in scope."""
        kinds = [self.kind]
        if self.previews:
            kinds.append(ParticipantKind.PREVIEW)
        lookups = {f"{path_to_participant}__study": self.study, f"{path_to_participant}__kind__in": kinds}
        return model._default_manager.filter(**lookups)

    def get_versions(self) -> QuerySet[StudyVersion]:
        versions = self.study.versions.order_by("pk")
        return versions if self.previews else versions.exclude(number=None)
