import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# `meanwhile migrate` and `doctor` run the system checks, which would load every view into a worker.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("meanwhile")
app.config_from_object("django.conf:settings", namespace="CELERY")
