"""Celery tasks that beat sends often. They share a pool of four threads with `deliver`, so each takes one."""

import threading
from collections.abc import Callable
from functools import partial

from config.celery import app
from scheduling.engine import batches
from scheduling.notifications import delivery
from scheduling.operations.retention import Retention, clear_idempotency_keys

RETENTION_SECONDS = 10

_retention = Retention()
_running = {"Notifying": threading.Lock(), "Retention": threading.Lock()}


@app.task(name="meanwhile.notify")
def notify() -> None:
    """Returns at once: the sending is done on threads of its own."""
    _alone("Notifying", delivery.dispatch)


@app.task(name="meanwhile.retention")
def retention() -> None:
    _alone("Retention", clear_idempotency_keys)
    _alone("Retention", partial(_retention.work, RETENTION_SECONDS))


def _alone(what: str, step: Callable[[], object]) -> None:
    """Take the step, unless the last one is still going."""
    if not _running[what].acquire(blocking=False):
        return
    try:
        step()
    except Exception as error:
        batches.reconnect(error, what)
    finally:
        _running[what].release()
