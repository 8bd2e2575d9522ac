"""The private folder that holds the SQLite file, the secret key and an optional `.env`."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

HOME = Path(os.environ.get("MEANWHILE_HOME") or user_data_path("meanwhile")).expanduser().resolve()
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
# Processes that we start run in another folder, and must find this same home.
os.environ["MEANWHILE_HOME"] = str(HOME)

DATABASE = HOME / "meanwhile.sqlite3"
ADDRESS = HOME / "address"


def private(path: Path) -> Path:
    """Create the file, if it is missing, so that only its owner can read it."""
    if not path.exists():
        path.touch(mode=0o600)
    return path


def secret_key() -> str:
    path = HOME / "secret_key"
    with FileLock(HOME / "secret_key.lock"):
        if not private(path).read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()


def served_address() -> str:
    """Where the web server last listened, so that other commands print links that work."""
    return ADDRESS.read_text() if ADDRESS.exists() else "http://127.0.0.1:8000"
