"""The benchmarks still run. What they measure is never asserted."""

import time
from contextlib import ExitStack

from tests.benchmarks import reads
from tests.benchmarks.routes import REQUESTS
from tests.benchmarks.trial import loaded, watch
from tests.benchmarks.work import Work


def test_a_burst_is_delivered_and_stored_although_it_fell_due_during_loading():
    work = Work(300, neighbour=True, start=int(time.time()) - 1)

    with loaded("Meanwhile, embedded", work) as (timed, running, receiver):
        [measured] = watch(timed, running, receiver)
        assert running.stored() == 301

    assert measured.neighbour is not None


def test_every_request_that_is_timed_is_answered():
    with ExitStack() as stack:
        server = reads.start("embedded", reads.SIZES["small"], stack)
        assert all(reads.time_one(server, *request) for request in REQUESTS.values())
