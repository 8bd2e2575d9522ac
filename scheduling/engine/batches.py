"""How the engine writes: in short batches, fairly, and so that one bad row harms only itself."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from django.db import InterfaceError, InternalError, OperationalError, connection, transaction
from django.db.models import QuerySet

from scheduling.models import Run, Schedule, bulk

logger = logging.getLogger(__name__)

T = TypeVar("T")
Owned = TypeVar("Owned", Run, Schedule)

SIZE = 250
# The database is away, busy or full: no row is to blame, and the same write will succeed later.
# InternalError is PostgreSQL's for a transaction that it ended as idle, and for being read-only.
OUTAGE = (OperationalError, InterfaceError, InternalError)

_sqlite_writer = threading.Lock()


@contextmanager
def writing() -> Iterator[None]:
    """A transaction. On SQLite our threads queue for it here, as its own lock is polled for and unfair."""
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        yield


def breathe() -> None:
    """Leave a gap between batches, in which another process can take SQLite's lock."""
    if connection.vendor == "sqlite":
        time.sleep(0.002)


def fairly(rows: QuerySet[Owned], size: int = SIZE) -> list[Owned]:
    """The first rows and, where more are waiting, the first few of the owners that those leave out."""
    found = batch = bulk.read(rows[:size])
    for _ in range(4):
        if len(batch) < size:
            break
        size = SIZE // 10
        batch = bulk.read(rows.exclude(owner__in={row.owner_id for row in found})[:size])
        found = found + batch
    return found


def isolating(
    items: Sequence[T], write: Callable[[Sequence[T]], None], reject: Callable[[T, Exception], None]
) -> None:
    """Write the items together. If that fails, halve them until the fault is one item's, and reject that."""
    if not _fault_in(items, write):
        return
    if half := len(items) // 2:
        isolating(items[:half], write, reject)
        isolating(items[half:], write, reject)
    # Once more, because it may only have lost a race with a delete.
    elif error := _fault_in(items, write):
        # The class alone: a database's message can quote the row.
        logger.error("A row could not be written: %s", type(error).__name__)
        with writing():
            reject(items[0], error)


def _fault_in(items: Sequence[T], write: Callable[[Sequence[T]], None]) -> Exception | None:
    try:
        with writing():
            write(items)
    except OUTAGE:
        raise
    except Exception as error:
        return error
    return None


def reconnect(error: Exception, what: str) -> None:
    """After a failed step: say so, and let the next step start on a fresh connection."""
    if isinstance(error, OUTAGE):
        logger.warning("%s must wait for the database: %s", what, str(error).partition("\n")[0])
    else:
        logger.error("%s failed.", what, exc_info=error)
    connection.close()
