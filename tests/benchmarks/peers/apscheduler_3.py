"""APScheduler 3 with its SQLAlchemy store, on threads or on asyncio."""

import asyncio
import pickle
import sys

import uvloop
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.interval import IntervalTrigger

from tests.benchmarks.peers import job
from tests.benchmarks.work import Work


def load(scheduler, work, function):
    url = job.DATABASE_URL.replace("postgres://", "postgresql+psycopg://")
    scheduler.start(paused=True)
    for index in range(work.count):
        due = work.local_due(index)
        trigger = (
            CronTrigger(hour=due.hour, minute=due.minute, second=due.second, timezone=due.tzinfo)
            if work.cron
            else IntervalTrigger(days=1, start_date=due)
        )
        arguments = [index, work.url, work.prompt(index)]
        scheduler.add_job(function, trigger, arguments, id=str(index), misfire_grace_time=None, coalesce=True)
    # Made in memory and stored at once, because only their firing is timed.
    jobs, store = scheduler.get_jobs(), SQLAlchemyJobStore(url)
    scheduler.remove_jobstore("default")
    scheduler.add_jobstore(store)
    rows = [
        {
            "id": j.id,
            "next_run_time": j.next_run_time.timestamp(),
            "job_state": pickle.dumps(j.__getstate__()),
        }
        for j in jobs
    ]
    with store.engine.begin() as connection:
        connection.execute(store.jobs_t.insert(), rows)
    del jobs, rows
    scheduler.resume()
    print("ready", flush=True)
    job.keep_editing(work, lambda index, text: scheduler.modify_job(str(index), args=[index, work.url, text]))


async def on_asyncio(work):
    await job.async_clients()[2]
    await asyncio.to_thread(
        load, AsyncIOScheduler(event_loop=asyncio.get_running_loop()), work, job.run_async
    )


if __name__ == "__main__":
    work = Work.from_argument()
    job.create_tables(work)
    if "asyncio" in sys.argv:
        uvloop.run(on_asyncio(work))
    else:
        job.warm_up(work)
        load(BackgroundScheduler(executors={"default": ThreadPoolExecutor(10)}), work, job.run)
