"""Stock django-celery-beat: a PeriodicTask and a task each. As a script, it loads and edits."""

import json
import os
from datetime import timedelta

import django
import environ
from celery import Celery, signals
from django.conf import settings
from django.core.management import call_command

from tests.benchmarks.peers import job
from tests.benchmarks.work import Work

settings.configure(
    INSTALLED_APPS=["django_celery_beat"],
    DATABASES={"default": environ.Env.db_url_config(job.DATABASE_URL) | {"CONN_MAX_AGE": None}},
    TIME_ZONE="UTC",
)
django.setup()

app = Celery(broker=os.environ["REDIS_URL"])
app.conf.update(
    task_ignore_result=True,
    worker_prefetch_multiplier=64,
    beat_scheduler="django_celery_beat.schedulers:DatabaseScheduler",
)
app.task(job.run, name="run")


@signals.worker_process_init.connect
def warm_up(**_):
    job.warm_up(Work(**json.loads(os.environ["WORK"])))


def main(work):
    call_command("migrate", verbosity=0)
    from django_celery_beat.models import CrontabSchedule, IntervalSchedule, PeriodicTask

    daily = IntervalSchedule.objects.create(every=1, period="days")
    lines = {}

    def timing(due):
        if not work.cron:
            return {"interval": daily, "last_run_at": due - timedelta(days=1)}
        if due.tzinfo not in lines:
            lines[due.tzinfo] = CrontabSchedule.objects.create(
                minute=due.minute, hour=due.hour, timezone=due.tzinfo
            )
        return {"crontab": lines[due.tzinfo]}

    def edit(index, prompt):
        task = PeriodicTask.objects.get(name=str(index))
        task.args = json.dumps([index, work.url, prompt])
        task.save()

    job.create_tables(work)
    PeriodicTask.objects.bulk_create(
        (
            PeriodicTask(
                name=str(index),
                task="run",
                args=json.dumps([index, work.url, work.prompt(index)]),
                **timing(work.local_due(index)),
            )
            for index in range(work.count)
        ),
        batch_size=2000,
    )
    print("ready", flush=True)
    job.keep_editing(work, edit)


if __name__ == "__main__":
    main(Work.from_argument())
