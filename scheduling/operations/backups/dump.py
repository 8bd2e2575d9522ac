"""Write a backup."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.utils import timezone

from sessions_app.sealing import Unreadable, unseal

from . import archive, tables
from .progress import Progress

# A row can hold a reply of 1 MB.
PAGE = 100


@dataclass
class Dumped:
    rows: int = 0
    # The agents and channels whose keys were sealed under another secret key, and are copied as they are.
    unreadable: list[str] = field(default_factory=list)


def dump(path: Path, progress: Progress) -> Dumped:
    dumped = Dumped()
    made_at = timezone.now()
    with tables.snapshot():
        contents = {
            label: {"rows": table._base_manager.count(), "last_id": tables.last_id(table)}
            for label, table in tables.tables().items()
        }
        total = sum(entry["rows"] for entry in contents.values())
        header = {"made_at": made_at, "schema": sorted(tables.schema()), "tables": contents}
        with archive.writing(path, header) as write:
            for label, table in tables.tables().items():
                columns = list(tables.fields(table))
                write({"table": label, "columns": columns})
                for page in _pages(table, columns):
                    for row in page:
                        write(_opened(row, columns, dumped) if tables.SEALED in columns else row)
                    dumped.rows += len(page)
                    progress(dumped.rows, total)
    return dumped


def _pages(table: tables.Table, columns: list[str]) -> Iterator[list[tuple[Any, ...]]]:
    rows = table._base_manager.order_by("pk").values_list(*columns)
    page = list(rows[:PAGE])
    while page:
        yield page
        page = list(rows.filter(pk__gt=page[-1][columns.index("id")])[:PAGE])


def _opened(row: tuple[Any, ...], columns: list[str], dumped: Dumped) -> list[Any]:
    """The row with its keys in the clear, since the secret key stays behind."""
    values = dict(zip(columns, row, strict=True))
    if sealed := values[tables.SEALED]:
        try:
            values[tables.SEALED] = {"clear": unseal(sealed)}
        except Unreadable:
            dumped.unreadable.append(values["name"])
    return list(values.values())
