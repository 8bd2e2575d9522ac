"""The beat scheduler: django-celery-beat's for housekeeping, and our own tick for users' schedules."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.utils import timezone
from django_celery_beat.schedulers import DatabaseScheduler
from kombu.exceptions import OperationalError as BrokerError

from scheduling.models import Process, Run
from scheduling.models.process import HEARTBEAT_SECONDS
from sessions_app.models import Agent

from . import batches, tick
from .recover import Watch
from .tasks import deliver

logger = logging.getLogger(__name__)

LONGEST_SLEEP = 0.1
BROKER_PAUSE = 10


class Beat(DatabaseScheduler):
    """Any number may run. Nothing that a tick meets can stop one: it reconnects and tries again."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.watch = Watch()
        self.process: Process | None = None
        self.next_time: dict[str, float] = {}
        self.is_set_up = False
        super().__init__(*args, **kwargs)  # type: ignore[no-untyped-call]

    def setup_schedule(self) -> None:
        """Left to the first tick, which can wait for the database."""

    def tick(self, *args: Any, **kwargs: Any) -> float:
        try:
            self.every(1, self.watch.look)
            sleep = self.fire() if settings.MEANWHILE_SCHEDULES else LONGEST_SLEEP
            self.every(HEARTBEAT_SECONDS, self.heartbeat)
            self.every(1, tick.miss_late_runs)
            self.every(1, tick.expire_held)
            self.every(0, self.wake_workers)
            self.every(1, self.housekeep)
        except Exception as error:
            batches.reconnect(error, "Beat")
            return 0.5
        return sleep

    def every(self, seconds: float, step: Callable[[], None]) -> None:
        name = step.__name__
        if time.monotonic() < self.next_time.get(name, 0):
            return
        self.next_time[name] = time.monotonic() + seconds
        try:
            step()
        except BrokerError as error:
            # Each try can block for a second, and workers also look for runs by themselves.
            logger.warning("The broker is away: %s", error)
            self.next_time[name] = time.monotonic() + BROKER_PAUSE

    def fire(self) -> float:
        """Fire a batch if one is due, and return how long to sleep."""
        due = tick.next_due()
        wait = (due - timezone.now()).total_seconds() if due else LONGEST_SLEEP
        if wait > 0:
            return min(wait, LONGEST_SLEEP)
        if tick.fire_due(self.watch.silent):
            batches.breathe()
            return 0
        return 0.01  # What is due is locked by someone else.

    def heartbeat(self) -> None:
        with batches.writing():
            if not (self.process and self.process.beat()):
                self.process = Process.objects.register(Process.Role.BEAT)

    def wake_workers(self) -> None:
        now = timezone.now()
        if not Run.objects.filter(ready_at__lte=now).exists():
            return
        for queue in Agent.objects.values_list("queue", flat=True).distinct():
            if Run.objects.filter(ready_at__lte=now, agent__queue=queue).exists():
                deliver.apply_async(queue=queue, expires=2)

    def housekeep(self) -> None:
        if not self.is_set_up:
            super().setup_schedule()  # type: ignore[no-untyped-call]
            self.is_set_up = True
        while super().tick() == 0:
            pass

    def close(self) -> None:
        try:
            super().close()
            if self.process:
                Process.objects.filter(pk=self.process.pk).delete()
        except batches.OUTAGE as error:
            batches.reconnect(error, "Beat's shutdown")
