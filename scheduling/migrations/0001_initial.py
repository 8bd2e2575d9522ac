import django.utils.timezone
from django.db import migrations, models

import scheduling.models.schedule


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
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
            ],
        ),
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
            ],
            options={
                "verbose_name_plural": "spend",
            },
        ),
    ]
