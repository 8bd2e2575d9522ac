"""The benchmarks still run. What they measure is never asserted."""

from tests.benchmarks.trial import trial
from tests.benchmarks.work import Work


def test_a_burst_is_delivered_and_stored():
    [measured] = trial("Meanwhile, embedded", Work(300, neighbour=True))
    assert measured.neighbour is not None
