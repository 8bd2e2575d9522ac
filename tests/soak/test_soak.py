from tests.promises.rig import load_into

from .soak import Soak


def test_every_promise_holds_through_one_round_of_faults(tmp_path):
    report = Soak(tmp_path, seed=0, firings=200, pace=0.5).run()

    # How long recovery takes depends on the machine, so only `make soak` fails on it.
    report.breaches.pop("a slow recovery", None)
    assert report.breaches == {}
    assert report.figures["Recoveries, in seconds"]
    assert len(report.figures["Faults"]) == 10
    assert report.figures["Sessions bound"]


def test_the_checker_notices_a_broken_engine(tmp_path):
    soak = Soak(tmp_path, seed=0, firings=80, pace=None, patience=1)
    soak.agent.moods = {"quick": 2, "drop": 1, "empty": 1}
    load_into(soak.cluster, "tests.soak.sabotage")

    assert soak.run().breaches.keys() >= {
        "a slot unaccounted for",
        "a prompt not once in its session",
        "an unsafe call repeated",
        "a run stuck",
        "a wrong result",
        "a deadlock",
        "a prompt that no person made or approved",
    }
