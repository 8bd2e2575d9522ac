"""Prompts to begin with."""

from typing import NamedTuple


class Starter(NamedTuple):
    title: str
    when: str
    prompt: str
    agent: str = ""


STARTERS = {
    "trends": Starter(
        "Morning trends",
        "every day at 8am",
        "What is worth knowing today in software? Give me three things, and suggest a post on each.",
    ),
    "learn": Starter(
        "One new thing",
        "weekdays at 1pm",
        "Teach me one idea from statistics in five sentences, with an example. Don't repeat an earlier one.",
    ),
    "review": Starter(
        "Weekly review",
        "every Friday at 4pm",
        "Ask me three sharp questions about my week, and help me choose what matters most in the next.",
    ),
    "stretch": Starter(
        "Stretch", "every 2 hours", "Stand up, stretch, and look out of a window.", "reminder"
    ),
}
