"""Tests that need a program which a machine may lack."""

import os

import pytest

LEFT_OUT = "Needs "


def need(found: bool, what: str) -> None:
    """Skip the test unless `found`. In CI nothing may be left out, so there it fails."""
    if found:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI lacks {what}.", pytrace=False)
    pytest.skip(LEFT_OUT + what)
