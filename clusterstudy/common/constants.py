"""Values that the database stores, the export writes and the analysis reads."""

from enum import StrEnum
from typing import Literal, get_args

TaskGoal = Literal["explore", "find_one", "find_many"]
TASK_GOALS: tuple[TaskGoal, ...] = get_args(TaskGoal)


class SessionStatus(StrEnum):
    ACTIVE = "active"
    COMPLETED = "completed"
    DECLINED = "declined"
    SCREENED_OUT = "screened_out"
    FAILED_CHECK = "failed_check"
    CANCELLED = "cancelled"
    """Only for a participant's second or later session."""


class ParticipantKind(StrEnum):
    """In order of precedence: by default, the first kind that an export contains is analysed."""

    REAL = "real"
    SIMULATED = "simulated"
    PREVIEW = "preview"


SESSION_STATUSES = tuple(status.value for status in SessionStatus)
PARTICIPANT_KINDS = tuple(kind.value for kind in ParticipantKind)

ANALYSABLE_STATUSES = (SessionStatus.COMPLETED, SessionStatus.ACTIVE, SessionStatus.CANCELLED)
"""The finished tasks of these sessions count, since dropping those who leave later would bias the results."""
