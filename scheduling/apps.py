from django.apps import AppConfig
from django.db.models.signals import post_migrate


class SchedulingConfig(AppConfig):
    name = "scheduling"

    def ready(self) -> None:
        from .models.large_tables import fix_statistics

        post_migrate.connect(fix_statistics, sender=self)
