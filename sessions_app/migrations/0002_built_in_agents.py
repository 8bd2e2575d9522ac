from django.apps.registry import Apps
from django.db import migrations


def add_built_in_agents(apps: Apps, schema_editor: object) -> None:
    agents = apps.get_model("sessions_app", "Agent").objects
    agents.create(name="reminder", kind="reminder", shared=True, idempotent=True)
    # Not shared: only Python code may choose a function to call.
    agents.create(name="callback", kind="callback")


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0001_initial")]
    operations = [migrations.RunPython(add_built_in_agents, migrations.RunPython.noop)]
