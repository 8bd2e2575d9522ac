"""The file: gzip of JSON lines. A header, then each table's name and columns followed by its rows."""

import gzip
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

FORMAT = "meanwhile-backup"
VERSION = 2
# Far above the largest row, a reply of 1 MB in which every character is escaped.
LONGEST_LINE = 64 * 1024 * 1024


class BackupError(Exception):
    """The message names the cause and the fix."""


@contextmanager
def writing(path: Path, header: dict[str, Any]) -> Iterator[Callable[[object], None]]:
    """Gives a function that adds a line. Only its owner can read the file, which appears once it is whole."""
    encode = json.JSONEncoder(separators=(",", ":"), default=_isoformat).encode
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            with gzip.open(file, "wt", compresslevel=1, encoding="ascii") as stream:

                def write(line: object) -> None:
                    stream.write(f"{encode(line)}\n")

                release = version("meanwhile-scheduler")
                write({"format": FORMAT, "version": VERSION, "release": release, **header})
                yield write
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def verify(path: Path) -> dict[str, Any]:
    """Read the whole file against its checksum, and return its header."""
    with gzip.open(path) as stream:
        try:
            header = json.loads(stream.readline(1024 * 1024))
        except (gzip.BadGzipFile, EOFError, ValueError, zlib.error):
            header = None
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise BackupError(f"{path} is not a file that `meanwhile backup` made, or its start is damaged.")
        if header.get("version") not in range(1, VERSION + 1):
            raise BackupError(f"{path} has a format that only a newer Meanwhile can read. Upgrade this one.")
        try:
            while stream.read(1024 * 1024):
                pass
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise damaged(path) from None
    return header


def lines(path: Path) -> Iterator[tuple[Any, int]]:
    """Each line after the header, with its size."""
    with gzip.open(path) as stream:
        stream.readline()
        while line := stream.readline(LONGEST_LINE):
            yield json.loads(line), len(line)


def damaged(path: Path) -> BackupError:
    return BackupError(f"{path} is cut short or damaged. Copy it again, or use another backup.")


def _isoformat(moment: date) -> str:
    """Django's own encoder would drop microseconds."""
    return moment.isoformat()
