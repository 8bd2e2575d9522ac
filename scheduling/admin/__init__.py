"""The administrators' view of every user's rows. It reads tables, and changes them only through the verbs."""

import axes.admin  # noqa: F401  Its pages must go to the stock site, before ours takes that one's place.
from django.contrib import admin

from . import agents, history, logs, schedules, sessions, users  # noqa: F401
from .site import site

admin.site = site

__all__ = ["site"]
