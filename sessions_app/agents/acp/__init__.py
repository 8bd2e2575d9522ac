"""A coding agent that speaks the Agent Client Protocol, started afresh for each turn."""

from .adapter import AcpAdapter

__all__ = ["AcpAdapter"]
