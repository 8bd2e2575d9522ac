"""Where Celery meets the engine: its tasks, and the start and end of a worker."""

import gc
import resource
from typing import Any

from celery import signals
from django.conf import settings

from config.celery import app

from .worker import Worker

# A stock limit of 1,024 open files is far below a worker's capacity.
OPEN_FILES = 10_240

worker: Worker | None = None


@app.task(name="meanwhile.deliver")
def deliver() -> None:
    """Runs are waiting. The message carries nothing, so losing or repeating it changes nothing."""
    if worker:
        worker.wake()


@signals.beat_init.connect
def spare_the_collector(**_: Any) -> None:
    """Or it would walk Django's and Celery's own objects in every burst."""
    gc.freeze()
    gc.set_threshold(20_000)


@signals.celeryd_after_setup.connect
def start_worker(**_: Any) -> None:
    """Not at `worker_ready`, which waits for the broker."""
    global worker
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(soft, OPEN_FILES, 2 * settings.MEANWHILE_WORKER_CAPACITY)
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard)
    )
    spare_the_collector()
    worker = Worker(list(app.amqp.queues.consume_from), settings.MEANWHILE_WORKER_CAPACITY)
    worker.start()


@signals.worker_shutting_down.connect
def stop_claiming(**_: Any) -> None:
    if worker:
        worker.stop_claiming()


@signals.worker_shutdown.connect
def shut_down(**_: Any) -> None:
    if worker:
        worker.shut_down(settings.MEANWHILE_GRACE_SECONDS)
