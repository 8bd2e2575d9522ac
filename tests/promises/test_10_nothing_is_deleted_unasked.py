import errno
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from functools import partial

import psutil
import pytest

from scheduling.engine.recover import DEAD_AFTER

from .job import IDLE, Gate, outcomes
from .rig import Rig


def delete_during_a_write(rig, job, gate, path, first):
    job.in_call()
    delete = partial(rig.api.delete, path)
    if first == "the write":
        rig.race("storing", delete, first=gate.set)
    else:
        rig.race("changing", gate.set, first=delete)


@pytest.mark.parametrize("first", ["the write", "the delete"])
def test_deleting_a_schedule_as_its_result_is_written_keeps_the_turn_in_its_session(rig, first):
    job = rig.job(IDLE, gate := Gate())

    delete_during_a_write(rig, job, gate, job.path, first)

    assert [message["text"] for message in rig.wait_until(partial(job.said, "assistant"))] == ["Done."]
    assert rig.api.get("/api/results")["results"] == []


@pytest.mark.parametrize("first", ["the write", "the delete"])
def test_deleting_a_session_as_a_result_is_written_keeps_the_result(rig, first):
    job = rig.job(IDLE, gate := Gate())

    delete_during_a_write(rig, job, gate, job.session, first)

    assert [result["text"] for result in rig.wait_until(job.results)] == ["Done."]
    assert job.read()["status"] == "cancelled"


def test_a_stored_prompt_over_todays_limit_loads_fires_and_can_be_paused(rig):
    job, prompt = rig.job(IDLE), "Long. " * 5000
    rig.tamper(job, prompt=prompt)

    job.edit(when="every 1s")

    assert job.hook.wait_for(1)[0].json["prompt"] == prompt
    assert job.edit(status="paused")["prompt"] == prompt


@pytest.fixture
def small_rig(tmp_path):
    """Embedded, with its home on a file system of its own if this user may mount one."""
    rig = Rig("embedded", tmp_path)
    rig.home.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", rig.home]
    if shutil.which("mount"):
        subprocess.run(mount, capture_output=True)
    try:
        with rig, rig.servers:
            yield rig
    finally:
        if rig.home.is_mount():
            subprocess.run(["umount", "--lazy", rig.home], check=True)


@contextmanager
def full_disk(rig):
    """Writes fail with ENOSPC on a mount, and otherwise with EFBIG."""
    if rig.home.is_mount():
        ballast = rig.home / "ballast"
        # SQLite would write on for a while in the space that its log already has.
        rig.wait_until(lambda: rig.sql("PRAGMA wal_checkpoint(TRUNCATE)")[0][0] == 0)
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            ballast.write_bytes(bytes(32_000_000))
        yield
        ballast.unlink()
    else:
        _, hard = psutil.Process().rlimit(psutil.RLIMIT_FSIZE)
        for process in rig.web.tree():
            process.rlimit(psutil.RLIMIT_FSIZE, (0, hard))
        yield
        for process in rig.web.tree():
            process.rlimit(psutil.RLIMIT_FSIZE, (hard, hard))


def test_a_full_disk_loses_nothing_and_the_engine_carries_on_once_there_is_room(small_rig):
    rig = small_rig
    regular = rig.job("every 1s")
    answering = rig.job(IDLE, gate := Gate())
    answering.in_call()
    stored = rig.wait_until(lambda: [result for result in regular.results() if result["success"]])
    heartbeats = rig.heartbeats()

    with full_disk(rig):
        gate.set()
        refused = rig.api.request("PATCH", regular.path, {"prompt": "Long. " * 2000})
        time.sleep(DEAD_AFTER + 3)
        assert stored[0] in regular.results()

    assert (refused.status, "disk" in refused.json["detail"]) == (503, True)
    assert [outcomes(run) for run in answering.ended()] == [["succeeded"]]
    regular.carries_on()
    assert "missed" in [row["status"] for row in regular.stop_and_account()]
    assert rig.heartbeats() == heartbeats
    assert rig.sql("PRAGMA integrity_check") == [("ok",)]
