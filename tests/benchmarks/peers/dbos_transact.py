"""DBOS: a scheduled workflow of one step for each schedule. It has cron lines only."""

from dbos import DBOS

from tests.benchmarks.peers import job
from tests.benchmarks.work import Work

DBOS(
    config={
        "name": "bench",
        "system_database_url": job.DATABASE_URL.replace("postgres://", "postgresql://"),
        "log_level": "WARNING",
    }
)
step = DBOS.step()(job.run)
async_step = DBOS.step()(job.run_async)


@DBOS.workflow()
def on_threads(due, arguments):
    step(*arguments)


@DBOS.workflow()
async def on_asyncio(due, arguments):
    await async_step(*arguments)


def schedule(work, index, prompt):
    due = work.local_due(index)
    return {
        "schedule_name": str(index),
        "workflow_fn": on_asyncio if work.delay else on_threads,
        "schedule": f"{due.second} {due.minute} {due.hour} * * *",
        "cron_timezone": due.tzinfo.key,
        "context": [index, work.url, prompt],
        "queue_name": "runs",
    }


if __name__ == "__main__":
    work = Work.from_argument()
    job.create_tables(work)
    job.warm_up(work)
    DBOS.launch()
    DBOS.register_queue("runs", polling_interval_sec=0.05)
    DBOS.apply_schedules([schedule(work, index, work.prompt(index)) for index in range(work.count)])
    print("ready", flush=True)
    job.keep_editing(work, lambda index, prompt: DBOS.apply_schedules([schedule(work, index, prompt)]))
