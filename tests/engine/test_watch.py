from types import SimpleNamespace

import pytest

from config.celery import app
from scheduling.engine import batches, beat, recover, tick
from scheduling.models import Process


@pytest.fixture
def watch_for(monkeypatch):
    """Look once a second for some monotonic seconds, after looking away for some."""
    watch, now = recover.Watch(), [0]
    monkeypatch.setattr(recover, "monotonic", lambda: now[0])

    def watch_for(seconds, *, away=0, meanwhile=lambda: None):
        now[0] += away
        for _ in range(seconds):
            now[0] += 1
            meanwhile()
            watch.look()
        return watch

    return watch_for


def test_a_worker_is_dead_after_fifteen_silent_seconds(engine, watch_for):
    assert watch_for(15).silent == {engine.process.pk}
    assert Process.objects.exists()
    watch_for(1)
    assert not Process.objects.exists()


def test_a_worker_that_beats_lives_whatever_its_clock_says(engine, watch_for, clock):
    def beat_and_step_the_clock():
        engine.process.beat()
        clock.shift(-3600)

    assert watch_for(30, meanwhile=beat_and_step_the_clock).silent == set()
    assert Process.objects.exists()


def test_an_outage_or_a_sleep_makes_no_worker_look_dead(engine, watch_for):
    watch_for(3)
    watch_for(10, away=3600)
    assert Process.objects.exists()


def test_repeated_outages_do_not_put_off_recovery_for_ever(engine, watch_for):
    for _ in range(3):
        watch_for(7, away=60)
    assert not Process.objects.exists()


def test_a_fault_in_firing_does_not_stop_recovery(engine, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(recover, "monotonic", lambda: now[0])
    monkeypatch.setattr(beat, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(batches, "reconnect", lambda *_: None)
    monkeypatch.setattr(tick, "next_due", lambda: 1 / 0)
    scheduler = beat.Beat(app=app, lazy=True)
    scheduler._finalize.cancel()
    for _ in range(40):
        now[0] += scheduler.tick()
    assert not Process.objects.filter(role="worker").exists()
