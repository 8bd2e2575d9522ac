"""Text from outside, made fit to store and to show."""

import re
from collections.abc import Iterable
from hashlib import blake2b

# PostgreSQL can't store NUL, and neither database can store half of a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def one_line(text: str, length: int) -> str:
    """The start of the text on one line, cut with an ellipsis."""
    line = " ".join(text.lstrip()[: length * 4].split())
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def fingerprint(text: str) -> int:
    """Equal for equal texts, and fits a 64-bit column."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def redact(text: str, secrets: Iterable[str], *, shortest: int = 6) -> str:
    """The text without the secrets. Shorter values, such as `true`, would blot out ordinary words."""
    # Longest first, because one secret may hold another.
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, "[hidden]")
    return text
