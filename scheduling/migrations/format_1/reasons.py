"""The code of a reason that was stored as a sentence."""

from typing import Any

BEGINNINGS = {
    "Meanwhile was down": "downtime",
    "No worker, session or agent was free": "not_started",
    "It could not start within": "too_late",
    "The last run was still going": "overlap",
    "Its budget of": "budget",
    "It can't be evaluated": "unreadable_timing",
    "It fell due between a backup": "due_before_restore",
    "Cancelled by": "cancelled",
    "It was cancelled while it ran": "stopped",
    "Its schedule became": "schedule_stopped",
    "Its schedule was deleted": "schedule_deleted",
    "Its session was deleted": "session_deleted",
    "Its owner was disabled": "owner_disabled",
    "It was waiting when the backup": "queued_before_restore",
    "Three workers died": "kills_workers",
}
OUTCOMES = {
    "succeeded": "cut_off",
    "passing": "temporary",
    "limit": "limit",
    "unknown": "unknown",
    "final": "run_failed",
    "permanent": "misconfigured",
    "cancelled": "stopped",
    "lost": "worker_died",
    "released": "worker_shut_down",
    "unsent": "unsent",
}


def code(status: str, reason: str, attempts: list[dict[str, Any]]) -> str:
    """An attempt's error is an agent's text, so it is judged by its outcome and never by its words."""
    if not reason:
        return ""
    if attempts and (status == "succeeded" or attempts[-1]["error"] == reason):
        return OUTCOMES[attempts[-1]["outcome"]]
    if status == "interrupted" and reason.endswith("The agent may have acted, so it was not repeated."):
        return "unsafe_to_repeat"
    return next((code for words, code in BEGINNINGS.items() if reason.startswith(words)), "")
