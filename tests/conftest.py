from collections import Counter

import pytest

from tests.support.needs import LEFT_OUT

pytest_plugins = ["tests.fixtures", "tests.support.clusters"]


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "database: uses Django's test database, so runs on each kind (automatic)"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("django_db") or {"db", "transactional_db", "live_server"} & {
            *item.fixturenames
        }:
            item.add_marker("database")


def pytest_terminal_summary(terminalreporter):
    reasons = [
        report.longrepr[2].removeprefix("Skipped: ") for report in terminalreporter.stats.get("skipped", [])
    ]
    for reason, count in Counter(reason for reason in reasons if reason.startswith(LEFT_OUT)).items():
        terminalreporter.line(f"Left out {count} of the tests. {reason}.", yellow=True)
