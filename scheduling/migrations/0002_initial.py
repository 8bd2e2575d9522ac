import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("scheduling", "0001_initial"),
        ("sessions_app", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="channel",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="channels",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="channel",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notifications",
                to="scheduling.channel",
            ),
        ),
        migrations.AddField(
            model_name="result",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="agent",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="sessions_app.agent",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="retry_of",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="retries",
                to="scheduling.run",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="session",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="runs",
                to="sessions_app.session",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="worker",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="runs",
                to="scheduling.process",
            ),
        ),
        migrations.AddField(
            model_name="result",
            name="run",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="result", to="scheduling.run"
            ),
        ),
        migrations.AddField(
            model_name="schedule",
            name="agent",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="schedules",
                to="sessions_app.agent",
            ),
        ),
        migrations.AddField(
            model_name="schedule",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="schedules",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="schedule",
            name="session",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="schedules",
                to="sessions_app.session",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="schedule",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="runs",
                to="scheduling.schedule",
            ),
        ),
        migrations.AddField(
            model_name="result",
            name="schedule",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="results",
                to="scheduling.schedule",
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="schedule",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notifications",
                to="scheduling.schedule",
            ),
        ),
        migrations.AddField(
            model_name="event",
            name="schedule",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="events",
                to="scheduling.schedule",
            ),
        ),
        migrations.AddField(
            model_name="spend",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="spend",
            name="schedule",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="spend",
                to="scheduling.schedule",
            ),
        ),
        migrations.AddConstraint(
            model_name="channel",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"), name="channel_name_in_any_case"
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("next_run_at__isnull", False)),
                fields=["next_run_at", "owner"],
                name="schedule_due",
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(fields=["owner", "status", "next_run_at"], name="schedule_coming_up"),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(fields=["owner", "id"], name="schedule_newest_first"),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(fields=["owner", "fingerprint"], name="schedule_twins"),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("ends_at__isnull", False)),
                fields=["status", "ends_at"],
                name="schedule_expiry",
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("unseen", True)), fields=["owner", "unseen", "id"], name="schedule_unseen"
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("halted", True)), fields=["owner", "halted", "id"], name="schedule_halted"
            ),
        ),
        migrations.AddConstraint(
            model_name="schedule",
            constraint=models.UniqueConstraint(fields=("owner", "key"), name="schedule_name_per_owner"),
        ),
        migrations.AddConstraint(
            model_name="schedule",
            constraint=models.CheckConstraint(
                condition=models.Q(("next_run_at", None), ("status", "active"), _connector="OR"),
                name="schedule_due_only_if_active",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("ready_at__isnull", False)),
                fields=["ready_at", "id", "owner"],
                name="run_next",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("worker__isnull", False)), fields=["worker"], name="run_on_worker"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("finished_at", None)), fields=["schedule", "finished_at"], name="run_live"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["session", "finished_at"], name="run_in_session"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("start_by__isnull", False)), fields=["start_by"], name="run_too_late"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("retry_of__isnull", False)), fields=["retry_of"], name="run_retries"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("schedule", "number"), name="run_number_once"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("trigger", "slot")), fields=("schedule", "due_at"), name="run_slot_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("finished_at", None), ("started_at__isnull", False)),
                fields=("session",),
                name="run_one_turn_at_a_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("finished_at", None),
                        ("ready_at__isnull", False),
                        ("status", "queued"),
                        ("worker", None),
                    ),
                    models.Q(
                        ("finished_at", None),
                        ("ready_at__isnull", False),
                        ("status", "retrying"),
                        ("worker", None),
                    ),
                    models.Q(
                        ("finished_at", None),
                        ("ready_at", None),
                        ("status", "running"),
                        ("worker__isnull", False),
                    ),
                    models.Q(
                        ("finished_at__isnull", False),
                        ("ready_at", None),
                        ("worker", None),
                        models.Q(("status", "queued"), _negated=True),
                        models.Q(("status", "retrying"), _negated=True),
                        models.Q(("status", "running"), _negated=True),
                    ),
                    _connector="OR",
                ),
                name="run_columns_match_status",
            ),
        ),
        migrations.AddIndex(
            model_name="result",
            index=models.Index(fields=["schedule", "id"], name="result_of_schedule"),
        ),
        migrations.AddIndex(
            model_name="result",
            index=models.Index(fields=["owner", "id"], name="result_newest_first"),
        ),
        migrations.AddIndex(
            model_name="result",
            index=models.Index(
                condition=models.Q(("success", False)),
                fields=["owner", "id", "success"],
                name="result_failures",
            ),
        ),
        migrations.AddIndex(
            model_name="result",
            index=models.Index(
                condition=models.Q(("read", False)),
                fields=["owner", "schedule", "status", "fingerprint", "slots", "id", "read"],
                name="result_digest",
            ),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status", "succeeded"), ("success", True)),
                    models.Q(("success", False), models.Q(("status", "succeeded"), _negated=True)),
                    _connector="OR",
                ),
                name="result_failure_is_never_green",
            ),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                condition=models.Q(("next_attempt_at__isnull", False)),
                fields=["next_attempt_at"],
                name="notification_due",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["schedule", "id"], name="event_of_schedule"),
        ),
        migrations.AddIndex(
            model_name="spend",
            index=models.Index(fields=["owner", "day"], name="spend_of_owner"),
        ),
        migrations.AddConstraint(
            model_name="spend",
            constraint=models.UniqueConstraint(fields=("schedule", "day"), name="spend_day_once"),
        ),
    ]
