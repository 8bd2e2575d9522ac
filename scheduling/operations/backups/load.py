"""Restore a backup into an empty database, whole or not at all."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, DataError, IntegrityError, connection, connections, transaction
from django.utils import timezone

from scheduling.models import Process
from sessions_app.models import Agent, User
from sessions_app.sealing import seal

from . import archive, resume, tables
from .archive import BackupError
from .progress import Progress

BATCH_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Restored:
    rows: int
    made_at: datetime
    resumed: resume.Resumed


def restore(path: Path, progress: Progress, *, catch_up: bool = False) -> Restored:
    """`catch_up` is the operator's word that nothing has run on the old database since the backup."""
    header = archive.verify(path)
    if not tables.can_hold(header["schema"]):
        raise BackupError(
            f"{path} was made by another version of Meanwhile, {header['release']}, whose tables differ. "
            "Restore it with that version, then upgrade."
        )
    _require_unused()
    call_command("migrate", verbosity=0)
    try:
        with transaction.atomic():
            tables.allow_pauses()
            for label, entry in header["tables"].items():
                tables.continue_ids(tables.tables()[label], entry["last_id"])
            # Again, now that the tables are locked.
            _require_unused()
            Process.objects.all().delete()
            Agent.objects.all().delete()
            rows = _load(path, header, progress)
            made_at = datetime.fromisoformat(header["made_at"])
            return Restored(rows, made_at, resume.resume(made_at, timezone.now(), catch_up=catch_up))
    except (DataError, IntegrityError, LookupError, TypeError, ValidationError, ValueError) as error:
        # The class alone: a message can quote the row.
        raise BackupError(
            f"{path} holds a row that this database refuses ({type(error).__name__}). Nothing was restored."
        ) from None


def _require_unused() -> None:
    """It may not be migrated yet. Every row that matters has a user for its owner."""
    present = connection.introspection.table_names()
    if Process._meta.db_table in present and Process.objects.alive().exists():
        raise BackupError("Meanwhile is running on this database. Stop it, and restore into an empty one.")
    if User._meta.db_table in present and User.objects.exists():
        raise BackupError(
            "This database already has data, which a restore never overwrites. "
            "Set MEANWHILE_HOME to a new folder, or DATABASE_URL to an empty database."
        )


def _load(path: Path, header: dict[str, Any], progress: Progress) -> int:
    expected = Counter({label: entry["rows"] for label, entry in header["tables"].items()})
    loaded: Counter[str] = Counter()
    for heading, rows in _batches(path):
        _insert(tables.tables()[heading["table"]], heading["columns"], rows)
        loaded[heading["table"]] += len(rows)
        progress(loaded.total(), expected.total())
    if loaded != expected:
        raise archive.damaged(path)
    return loaded.total()


def _batches(path: Path) -> Iterator[tuple[dict[str, Any], list[list[Any]]]]:
    heading: dict[str, Any] = {}
    rows: list[list[Any]] = []
    held = 0
    for line, size in archive.lines(path):
        if rows and (isinstance(line, dict) or held >= BATCH_BYTES):
            yield heading, rows
            rows, held = [], 0
        if isinstance(line, dict):
            heading = line
        else:
            rows.append(line)
            held += size
    if rows:
        yield heading, rows


def _insert(table: tables.Table, columns: list[str], rows: list[list[Any]]) -> None:
    """Not through the ORM's inserts, which would give `auto_now` columns today's time."""
    database = connections[DEFAULT_DB_ALIAS]
    known = tables.fields(table)
    added = [field for column, field in known.items() if column not in columns]
    fields = [*(known[column] for column in columns), *added]
    rows = [[*row, *(field.get_default() for field in added)] for row in rows]

    def stored(field: Any, value: Any) -> Any:
        if field.name == tables.SEALED and isinstance(value, dict):
            return seal(value["clear"])
        return None if value is None else field.get_db_prep_save(field.to_python(value), database)

    values = [[stored(field, value) for field, value in zip(fields, row, strict=True)] for row in rows]
    tables.insert(table, [str(field.column) for field in fields], values)
