from django.apps.registry import Apps
from django.db import migrations, models

UNLIMITED = {"agent": None, "session": None, "require_approval": False}


def give_limited_tokens_to_agents(apps: Apps, schema_editor: object) -> None:
    apps.get_model("sessions_app", "Token").objects.exclude(**UNLIMITED).update(for_agent=True)


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0002_built_in_agents")]
    operations = [
        migrations.AddField("session", "by_agent", models.BooleanField("opened by an agent", default=False)),
        migrations.RemoveConstraint("token", "token_admin_is_unscoped"),
        migrations.AddField("token", "for_agent", models.BooleanField("is an agent's", default=False)),
        migrations.RunPython(give_limited_tokens_to_agents),
        migrations.AddConstraint(
            "token",
            models.CheckConstraint(
                condition=models.Q(for_agent=True, is_admin=False) | models.Q(for_agent=False, **UNLIMITED),
                name="token_is_a_persons_or_an_agents",
            ),
        ),
    ]
