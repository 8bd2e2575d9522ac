"""An agent's settings move from a column each into one. Its sealed secrets are not touched."""

from django.apps.registry import Apps
from django.db import migrations, models

import sessions_app.agents.registry

SAME_NAME = ["url", "provider", "model", "tools", "command", "workspace", "permissions"]
SETTING_OF = {name: name for name in SAME_NAME} | {"other_models": "models"}


def gather_settings(apps: Apps, schema_editor: object) -> None:
    agents = apps.get_model("sessions_app", "Agent").objects
    for row in list(agents.values("pk", "kind", *SETTING_OF)):
        if row["kind"] != "chat":
            row["provider"] = ""
        settings = {setting: row[column] for column, setting in SETTING_OF.items() if row[column]}
        agents.filter(pk=row["pk"]).update(settings=settings)


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0003_agents_tokens")]
    operations = [
        migrations.AlterField(
            "agent",
            "kind",
            models.CharField(choices=sessions_app.agents.registry.kind_choices, max_length=20),
        ),
        migrations.AddField(
            "agent",
            "settings",
            models.JSONField(blank=True, default=dict, help_text="Its kind's, without their secrets."),
        ),
        migrations.RunPython(gather_settings),
    ]
