"""Run a worker or a beat in this process, as `celery -A config` would. Each returns an exit code."""

import signal
import threading
from typing import Any

from celery import signals
from celery.beat import Service

from config.celery import app


def run_worker(queues: list[str], *, with_beat: bool = False) -> int:
    """`with_beat` adds beat as a thread, which the in-process broker needs."""
    worker = app.Worker(
        queues=queues, quiet=True, redirect_stdouts=False, without_mingle=True, without_gossip=True
    )
    if with_beat:
        service = Service(app, scheduler_cls=app.conf.beat_scheduler)
        thread = threading.Thread(target=service.start, name="Beat", daemon=True)
        thread.start()

        def stop_beat(**_: Any) -> None:
            service.stop()

        signals.worker_shutting_down.connect(stop_beat, weak=False)
    worker.start()
    if with_beat:
        service.stop()
        thread.join(3)
    return int(worker.exitcode or 0)


def run_beat() -> int:
    service = Service(app, scheduler_cls=app.conf.beat_scheduler)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: service.stop())
    service.start()
    return 0
