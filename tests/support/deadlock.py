"""A deadlock on purpose, to show that one is noticed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg

LOCK = "SELECT pg_advisory_xact_lock(%s)"


def deadlock(url):
    """Two transactions each take one lock and then ask for the other's, until PostgreSQL ends one."""

    def ask(connection, lock):
        with suppress(psycopg.errors.DeadlockDetected):
            connection.execute(LOCK, [lock])
        connection.rollback()

    with psycopg.connect(url) as one, psycopg.connect(url) as other, ThreadPoolExecutor(2) as pool:
        one.execute(LOCK, [101])
        other.execute(LOCK, [102])
        list(pool.map(ask, [one, other], [102, 101]))
