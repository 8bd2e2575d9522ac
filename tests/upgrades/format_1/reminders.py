"""The callback of the stored installations. Run as a program, it schedules itself."""

from scheduling import Scheduler

scheduler = Scheduler(owner="admin")


@scheduler.callback
def remind(payload, run):
    return f"Reminder {run.number}: {payload['message']}"


if __name__ == "__main__":
    scheduler.every(60, remind, {"message": "drink water"}, name="water")
