"""Which tests are left out: those that need what a machine lacks, and in `make quick` the slow ones."""

import os

import pytest

LEFT_OUT = "Needs "
# Set by `make quick`.
QUICK = "TEST_QUICK"


def slow() -> None:
    """Called by whatever starts a server or an outside program, so that no list of slow tests is kept."""
    if os.environ.get(QUICK):
        pytest.skip(LEFT_OUT + "real processes (make test)")


def need(found: bool, what: str) -> None:
    """Skip the test unless `found`. In CI nothing may be left out, so there it fails."""
    slow()
    if found:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI lacks {what}.", pytrace=False)
    pytest.skip(LEFT_OUT + what)
