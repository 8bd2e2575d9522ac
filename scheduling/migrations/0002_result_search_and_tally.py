"""Two things that the database keeps up by itself as results come and go: a search index, and a tally.

SQLite drops a table's triggers when a migration rebuilds it. A later migration that alters Result must run
SQLITE_TRIGGERS again; tests/models/test_large_tables.py fails if it doesn't.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

TALLY = "CREATE TABLE scheduling_result_tally (owner_id bigint PRIMARY KEY, results bigint NOT NULL)"
SQLITE_TRIGGERS = [
    """CREATE TRIGGER scheduling_result_added AFTER INSERT ON scheduling_result BEGIN
        INSERT INTO scheduling_result_search (rowid, text, error) VALUES (new.id, new.text, new.error);
        INSERT INTO scheduling_result_tally VALUES (new.owner_id, 1)
            ON CONFLICT (owner_id) DO UPDATE SET results = results + 1;
    END""",
    """CREATE TRIGGER scheduling_result_removed AFTER DELETE ON scheduling_result BEGIN
        INSERT INTO scheduling_result_search (scheduling_result_search, rowid, text, error)
            VALUES ('delete', old.id, old.text, old.error);
        UPDATE scheduling_result_tally SET results = results - 1 WHERE owner_id = old.owner_id;
    END""",
]
STATEMENTS = {
    "sqlite": [
        TALLY,
        """CREATE VIRTUAL TABLE scheduling_result_search
            USING fts5(text, error, content='', tokenize='trigram', detail='none', columnsize=0)""",
        *SQLITE_TRIGGERS,
    ],
    "postgresql": [
        TALLY,
        "CREATE EXTENSION IF NOT EXISTS pg_trgm",
        """CREATE INDEX result_search ON scheduling_result
            USING gin (upper(text) gin_trgm_ops, upper(error) gin_trgm_ops)""",
        """CREATE FUNCTION scheduling_tally_results() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO scheduling_result_tally AS tally
                SELECT owner_id, count(*) * TG_ARGV[0]::int FROM changed GROUP BY owner_id ORDER BY owner_id
                ON CONFLICT (owner_id) DO UPDATE SET results = tally.results + excluded.results;
            RETURN NULL;
        END $$""",
        """CREATE TRIGGER scheduling_result_added AFTER INSERT ON scheduling_result
            REFERENCING NEW TABLE AS changed EXECUTE FUNCTION scheduling_tally_results('1')""",
        """CREATE TRIGGER scheduling_result_removed AFTER DELETE ON scheduling_result
            REFERENCING OLD TABLE AS changed EXECUTE FUNCTION scheduling_tally_results('-1')""",
    ],
}


def create(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("scheduling", "0001_initial")]
    operations = [migrations.RunPython(create)]
