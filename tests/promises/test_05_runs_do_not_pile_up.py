from .job import IDLE, Gate


def test_a_slow_run_gathers_no_pile_and_delays_no_other_schedule(rig):
    gate = Gate()
    skipping = rig.job("every 1s", gate)
    queueing = rig.job("every 1s", gate, overlap="queue")
    quick = rig.job("every 1s")

    for job in (skipping, queueing):
        rig.wait_until(lambda job=job: sum(row["slots"] for row in job.runs("skipped")) >= 2)
    quick.carries_on()

    assert (len(skipping.runs("running")), len(skipping.runs("queued"))) == (1, 0)
    assert (len(queueing.runs("running")), len(queueing.runs("queued"))) == (1, 1)
    gate.set()
    for job in (skipping, queueing):
        job.wait_for("succeeded", 2)
        job.stop_and_account()
        assert job.hook.most_open == 1


def test_a_session_takes_its_turns_one_at_a_time_and_in_order(rig):
    job = rig.job(IDLE, gate := Gate())
    job.in_call()
    typed = [f"Message {number}" for number in range(5)]

    for text in typed:
        rig.api.post(f"{job.session}/messages", text=text)
    gate.set()

    job.hook.wait_for(6)
    assert [payload["prompt"] for payload in job.hook.payloads[1:]] == typed
    assert job.hook.most_open == 1
