from .event import Event
from .notification import Channel, Notification
from .process import Process
from .result import Result
from .run import Run
from .schedule import Schedule
from .spend import Spend

__all__ = ["Channel", "Event", "Notification", "Process", "Result", "Run", "Schedule", "Spend"]
