import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scheduling", "0002_result_search_and_tally"),
        ("sessions_app", "0003_agents_tokens"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ProposedName",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=300)),
                ("version", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("stored", models.JSONField(editable=False)),
                (
                    "asks_status",
                    models.CharField(
                        blank=True,
                        help_text="The status that approving it gives the schedule.",
                        max_length=10,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("current", "Current"),
                            ("superseded", "Superseded"),
                            ("proposed", "Proposed"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        max_length=10,
                    ),
                ),
                ("author", models.TextField()),
                ("by_agent", models.BooleanField(default=False)),
                ("approved_by", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="event",
            name="unseen_by",
            field=models.ForeignKey(
                db_index=False,
                help_text="The owner, until the digest has told them.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="unseen_events",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="data",
            field=models.JSONField(
                help_text="What only this run has. Its keys stand in for those of the revision.", null=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="reason_code",
            field=models.CharField(blank=True, max_length=30),
        ),
        migrations.AlterField(
            model_name="event",
            name="kind",
            field=models.CharField(
                choices=[
                    ("created", "Created"),
                    ("edited", "Edited"),
                    ("rolled_back", "Rolled back"),
                    ("paused", "Paused"),
                    ("resumed", "Resumed"),
                    ("cancelled", "Cancelled"),
                    ("reopened", "Reopened"),
                    ("completed", "Completed"),
                    ("expired", "Expired"),
                    ("pending", "Sent for approval"),
                    ("approved", "Approved"),
                    ("rejected", "Rejected"),
                    ("withdrawn", "Withdrawn"),
                    ("deleted", "Deleted"),
                    ("run_now", "Run now"),
                    ("retried", "Run retried"),
                    ("run_cancelled", "Run cancelled"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="schedule",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="events",
                to="scheduling.schedule",
            ),
        ),
        migrations.AlterField(
            model_name="notification",
            name="kind",
            field=models.CharField(
                choices=[
                    ("result", "Result"),
                    ("failure", "Failure"),
                    ("recovered", "Recovered"),
                    ("proposal", "Proposal"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="schedule",
            name="halted",
            field=models.BooleanField(
                default=False, help_text="Meanwhile paused it, and a person must fix it."
            ),
        ),
        migrations.AlterField(
            model_name="schedule",
            name="timed_at",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="When its timing took effect."
            ),
        ),
        migrations.AddField(
            model_name="proposedname",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="schedule",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="revisions",
                to="scheduling.schedule",
            ),
        ),
        migrations.AddField(
            model_name="event",
            name="revision",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="scheduling.revision",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="revision",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="scheduling.revision",
            ),
        ),
        migrations.AddField(
            model_name="schedule",
            name="proposal",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="scheduling.revision",
            ),
        ),
        migrations.AddField(
            model_name="schedule",
            name="revision",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="scheduling.revision",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("unseen_by__isnull", False)),
                fields=["unseen_by", "schedule"],
                name="event_unseen",
            ),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("proposal__isnull", False)),
                fields=["owner", "id"],
                name="schedule_proposed",
            ),
        ),
        migrations.AddConstraint(
            model_name="proposedname",
            constraint=models.UniqueConstraint(fields=("owner", "key"), name="proposed_name_once"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("schedule", "version"), name="revision_version_once"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ["current", "proposed"])),
                fields=("schedule", "status"),
                name="revision_one_current_one_proposed",
            ),
        ),
    ]
