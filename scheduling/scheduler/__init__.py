"""Schedule Python functions."""

from sessions_app.errors import Refusal

from .callbacks import Callback, RunInfo
from .records import ScheduleInfo
from .scheduler import Scheduler

__all__ = ["Callback", "Refusal", "RunInfo", "ScheduleInfo", "Scheduler"]
