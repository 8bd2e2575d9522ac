"""The administrators' view of every user's rows. It reads tables, and changes them through the actions."""

from . import agents, history, logs, schedules, sessions, users  # noqa: F401
from .site import site

__all__ = ["site"]
