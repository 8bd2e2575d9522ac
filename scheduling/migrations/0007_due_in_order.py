from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("scheduling", "0006_idempotency_keys")]
    operations = [
        migrations.RemoveIndex(model_name="schedule", name="schedule_due"),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("next_run_at__isnull", False)),
                fields=["next_run_at", "owner", "id"],
                name="schedule_due",
            ),
        ),
    ]
