from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scheduling", "0002_initial"),
        ("sessions_app", "0002_built_in_agents"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="schedule",
            name="schedule_newest_first",
        ),
        migrations.RemoveIndex(
            model_name="schedule",
            name="schedule_unseen",
        ),
        migrations.RemoveIndex(
            model_name="schedule",
            name="schedule_halted",
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(fields=["owner", "id", "kind", "agent"], name="schedule_newest_first"),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("unseen", True)), fields=["owner", "id"], name="schedule_unseen"
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("halted", True)), fields=["owner", "id"], name="schedule_halted"
            ),
        ),
    ]
