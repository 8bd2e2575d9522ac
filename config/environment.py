"""Read settings, refusing a value that could be misread."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import environ
import tzlocal
from django.core.exceptions import ImproperlyConfigured

from scheduling.timing import TimingError, find_zone

SWITCH = dict.fromkeys(["on", "true", "yes", "1"], True) | dict.fromkeys(["off", "false", "no", "0"], False)


class Environment:
    def __init__(self, file: Path) -> None:
        if file.exists():
            environ.Env.read_env(file, encoding="utf-8-sig")

    def text(self, name: str) -> str:
        return os.environ.get(name, "").strip()

    def switch(self, name: str, *, default: bool) -> bool:
        if not (value := self.text(name).lower()):
            return default
        if value not in SWITCH:
            raise ImproperlyConfigured(f"{name} is '{value}', but must be on or off.")
        return SWITCH[value]

    def number(self, name: str, *, default: int, least: int = 0) -> int:
        if not (value := self.text(name)):
            return default
        if not value.isdecimal() or int(value) < least:
            raise ImproperlyConfigured(f"{name} is '{value}', but must be a whole number from {least} up.")
        return int(value)

    def zone(self, name: str) -> str:
        try:
            return find_zone(self.text(name) or tzlocal.get_localzone_name() or "UTC")
        except TimingError as error:
            raise ImproperlyConfigured(f"{name}: {error}") from None

    def address(self, name: str) -> str:
        value = self.text(name).rstrip("/").lower()
        parts = urlsplit(value)
        if value and (parts.scheme not in {"http", "https"} or not parts.netloc or parts.path):
            raise ImproperlyConfigured(
                f"{name} is '{value}', but must be like https://meanwhile.example.com."
            )
        return value
