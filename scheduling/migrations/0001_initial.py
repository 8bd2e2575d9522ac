import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import scheduling.models.schedule


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("sessions_app", "0002_built_in_agents"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Process",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("role", models.CharField(choices=[("beat", "Beat"), ("worker", "Worker")], max_length=10)),
                ("host", models.CharField(max_length=255)),
                ("pid", models.PositiveIntegerField()),
                ("queues", models.JSONField(blank=True, default=list)),
                ("pulse", models.PositiveBigIntegerField(default=0)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name_plural": "processes",
            },
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("service", models.CharField(blank=True, editable=False, max_length=100)),
                ("sealed", models.TextField(editable=False)),
                ("shared", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="channels",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.CharField(
                        default=scheduling.models.schedule.new_uid,
                        editable=False,
                        max_length=16,
                        verbose_name="public id",
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "key",
                    models.CharField(
                        editable=False, help_text="The name without letter case.", max_length=300
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200)),
                ("prompt", models.TextField()),
                ("inputs", models.JSONField(blank=True, null=True)),
                (
                    "session_mode",
                    models.CharField(
                        choices=[
                            ("own", "Its own"),
                            ("given", "A chosen one"),
                            ("per_run", "A fresh one each run"),
                        ],
                        default="own",
                        max_length=10,
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=200)),
                ("workspace", models.CharField(blank=True, max_length=1000)),
                (
                    "fingerprint",
                    models.BigIntegerField(
                        default=0, editable=False, help_text="Of the prompt and where it goes."
                    ),
                ),
                ("rule", models.JSONField(help_text="The timing, as stored.")),
                ("phrase", models.TextField(blank=True, help_text="The timing as it was typed, if it was.")),
                (
                    "kind",
                    models.CharField(
                        choices=[("once", "Once"), ("interval", "Interval"), ("cron", "Cron")], max_length=10
                    ),
                ),
                ("zone", models.CharField(max_length=64)),
                (
                    "timed_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="What 'now' meant in the timing."
                    ),
                ),
                (
                    "ends_at",
                    models.DateTimeField(blank=True, help_text="No slot comes after this.", null=True),
                ),
                (
                    "times",
                    models.PositiveBigIntegerField(
                        blank=True, help_text="It ends after this many runs.", null=True
                    ),
                ),
                ("retry", models.JSONField(blank=True, null=True)),
                ("timeout_seconds", models.FloatField(default=600)),
                (
                    "overlap",
                    models.CharField(
                        choices=[("skip", "Skip"), ("queue", "Queue")], default="skip", max_length=10
                    ),
                ),
                ("max_lateness_seconds", models.FloatField(blank=True, null=True)),
                ("jitter_seconds", models.FloatField(blank=True, null=True)),
                ("expect", models.JSONField(blank=True, null=True)),
                ("budget", models.JSONField(blank=True, null=True)),
                ("notify", models.JSONField(blank=True, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("paused", "Paused"),
                            ("pending", "Pending"),
                            ("completed", "Completed"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="active",
                        max_length=10,
                    ),
                ),
                ("status_reason", models.TextField(blank=True)),
                (
                    "origin",
                    models.CharField(
                        choices=[("user", "User"), ("agent", "Agent")], default="user", max_length=10
                    ),
                ),
                (
                    "version",
                    models.PositiveIntegerField(
                        default=1, help_text="Rises with each edit; an approval names one."
                    ),
                ),
                (
                    "guarded",
                    models.BooleanField(
                        default=False, help_text="It once needed approval, so agents' edits do too."
                    ),
                ),
                (
                    "is_approved",
                    models.BooleanField(
                        default=False, help_text="A person approved what an agent last asked for."
                    ),
                ),
                (
                    "unseen",
                    models.BooleanField(
                        default=False, help_text="An agent made or changed it; the digest says so."
                    ),
                ),
                (
                    "halted",
                    models.BooleanField(
                        default=False, help_text="Meanwhile paused it, and a person must mend it."
                    ),
                ),
                ("next_run_at", models.DateTimeField(blank=True, null=True)),
                (
                    "last_slot",
                    models.DateTimeField(
                        blank=True, help_text="The latest that is accounted for.", null=True
                    ),
                ),
                ("last_number", models.PositiveIntegerField(default=0)),
                ("times_used", models.PositiveIntegerField(default=0)),
                ("last_run_at", models.DateTimeField(blank=True, null=True)),
                ("run_count", models.PositiveIntegerField(default=0)),
                (
                    "failures",
                    models.PositiveIntegerField(default=0, verbose_name="permanent failures in a row"),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="schedules",
                        to="sessions_app.agent",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="schedules",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="schedules",
                        to="sessions_app.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(default=0)),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("slot", "Scheduled"),
                            ("manual", "Run now"),
                            ("retry", "Retry"),
                            ("message", "Typed message"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "attended",
                    models.BooleanField(
                        default=False, help_text="A person typed it, and is there to see the answer."
                    ),
                ),
                ("message_id", models.CharField(blank=True, max_length=100)),
                ("prompt", models.TextField(blank=True)),
                (
                    "terms",
                    models.JSONField(
                        default=dict, help_text="The schedule's settings when the run was made."
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("retrying", "Retrying"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("interrupted", "Interrupted"),
                            ("cancelled", "Cancelled"),
                            ("skipped", "Skipped"),
                            ("missed", "Missed"),
                        ],
                        default="queued",
                        max_length=12,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                (
                    "slots",
                    models.PositiveBigIntegerField(
                        default=0, help_text="How many slots this row stands for."
                    ),
                ),
                ("late", models.BooleanField(default=False)),
                ("due_at", models.DateTimeField()),
                ("last_due_at", models.DateTimeField(help_text="The last of several slots.", null=True)),
                ("ready_at", models.DateTimeField(help_text="While it waits: when it may start.", null=True)),
                (
                    "start_by",
                    models.DateTimeField(help_text="Unless started by then, it is missed.", null=True),
                ),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("attempt_started_at", models.DateTimeField(null=True)),
                ("past_attempts", models.JSONField(default=list)),
                ("tool_started", models.BooleanField(default=False)),
                ("cancel_requested", models.BooleanField(default=False)),
                (
                    "last_attempt",
                    models.BooleanField(default=False, help_text="Its schedule was stopped while it ran."),
                ),
                ("input_tokens", models.PositiveBigIntegerField(null=True)),
                ("output_tokens", models.PositiveBigIntegerField(null=True)),
                ("cost_usd", models.FloatField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="sessions_app.agent",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "retry_of",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="retries",
                        to="scheduling.run",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="runs",
                        to="sessions_app.session",
                    ),
                ),
                (
                    "worker",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="runs",
                        to="scheduling.process",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="scheduling.schedule",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("retrying", "Retrying"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("interrupted", "Interrupted"),
                            ("cancelled", "Cancelled"),
                            ("skipped", "Skipped"),
                            ("missed", "Missed"),
                        ],
                        help_text="How its run ended.",
                        max_length=12,
                    ),
                ),
                ("success", models.BooleanField()),
                (
                    "slots",
                    models.PositiveBigIntegerField(
                        default=1, help_text="Above 1 only for missed or skipped slots."
                    ),
                ),
                (
                    "fingerprint",
                    models.BigIntegerField(default=0, editable=False, help_text="Equal for repeats."),
                ),
                ("read", models.BooleanField(default=False)),
                ("timestamp", models.DateTimeField()),
                ("summary", models.CharField(blank=True, max_length=200)),
                ("error", models.TextField(blank=True)),
                ("text", models.TextField(blank=True)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="result",
                        to="scheduling.run",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="scheduling.schedule",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("run_number", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[("result", "Result"), ("failure", "Failure"), ("recovered", "Recovered")],
                        max_length=10,
                    ),
                ),
                ("title", models.TextField()),
                ("body", models.TextField()),
                (
                    "status",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("sent", "Sent"), ("failed", "Failed")],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("next_attempt_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notifications",
                        to="scheduling.channel",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notifications",
                        to="scheduling.schedule",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("created", "Created"),
                            ("edited", "Edited"),
                            ("paused", "Paused"),
                            ("resumed", "Resumed"),
                            ("cancelled", "Cancelled"),
                            ("reopened", "Reopened"),
                            ("completed", "Completed"),
                            ("expired", "Expired"),
                            ("pending", "Sent for approval"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("run_now", "Run now"),
                            ("retried", "Run retried"),
                            ("run_cancelled", "Run cancelled"),
                        ],
                        max_length=20,
                    ),
                ),
                ("actor", models.TextField(default="Meanwhile")),
                ("detail", models.TextField(blank=True)),
                (
                    "changes",
                    models.JSONField(blank=True, default=dict, help_text="For each field, `from` and `to`."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "schedule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="scheduling.schedule",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Spend",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("calls", models.PositiveIntegerField(default=0)),
                ("unpriced_calls", models.PositiveIntegerField(default=0)),
                ("tokens", models.PositiveBigIntegerField(default=0)),
                ("usd", models.FloatField(default=0)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="spend",
                        to="scheduling.schedule",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "spend",
            },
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
            index=models.Index(
                fields=["owner", "id", "status", "kind", "agent", "key"], name="schedule_newest_first"
            ),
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
                condition=models.Q(("unseen", True)), fields=["owner", "id"], name="schedule_unseen"
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("halted", True)), fields=["owner", "id"], name="schedule_halted"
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
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("finished_at__isnull", False), models.Q(("status", "succeeded"), _negated=True)
                ),
                fields=["status", "id"],
                name="run_unsuccessful",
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
            index=models.Index(fields=["schedule", "id"], name="notification_of_schedule"),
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
