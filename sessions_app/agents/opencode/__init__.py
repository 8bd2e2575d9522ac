"""A session of a running opencode server."""

from .adapter import OpencodeAdapter

__all__ = ["OpencodeAdapter"]
