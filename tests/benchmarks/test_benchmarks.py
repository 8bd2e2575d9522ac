"""The benchmarks still run. What they measure is never asserted."""

import time

from tests.benchmarks.trial import loaded, watch
from tests.benchmarks.work import Work


def test_a_burst_is_delivered_and_stored_although_it_fell_due_during_loading():
    work = Work(300, neighbour=True, start=int(time.time()) - 1)

    with loaded("Meanwhile, embedded", work) as (timed, running, receiver):
        [measured] = watch(timed, running, receiver)
        assert running.stored() == 301

    assert measured.neighbour is not None
