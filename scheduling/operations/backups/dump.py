"""Write a backup."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.utils import timezone

from scheduling.operations import schema

from . import archive, tables
from .progress import Progress

# A row can hold a reply of 1 MB.
PAGE = 100


def dump(path: Path, progress: Progress) -> int:
    """Returns how many rows it wrote."""
    written = 0
    made_at = timezone.now()
    with tables.snapshot():
        contents = {
            label: {"rows": table._base_manager.count(), "last_id": tables.last_id(table)}
            for label, table in tables.tables().items()
        }
        total = sum(entry["rows"] for entry in contents.values())
        header = {"made_at": made_at, "schema": sorted(schema.known()), "tables": contents}
        with archive.writing(path, header) as write:
            for label, table in tables.tables().items():
                columns = list(tables.fields(table))
                write({"table": label, "columns": columns})
                for page in _pages(table, columns):
                    for row in page:
                        write(row)
                    written += len(page)
                    progress(written, total)
    return written


def _pages(table: tables.Table, columns: list[str]) -> Iterator[list[tuple[Any, ...]]]:
    rows = table._base_manager.order_by("pk").values_list(*columns)
    page = list(rows[:PAGE])
    while page:
        yield page
        page = list(rows.filter(pk__gt=page[-1][columns.index("id")])[:PAGE])
