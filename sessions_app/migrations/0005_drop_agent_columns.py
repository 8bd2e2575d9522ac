"""Apart from 0004, because PostgreSQL may refuse to alter a table whose rows the transaction has changed."""

from django.db import migrations

COLUMNS = ["url", "provider", "model", "other_models", "tools", "command", "workspace", "permissions"]


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0004_agent_settings")]
    operations = [migrations.RemoveField("agent", name) for name in COLUMNS]
