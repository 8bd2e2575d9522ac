"""The unread results, folded into "While you were away". No model is called."""

from .briefing import briefing
from .folding import Digest, build
from .groups import Group, Item
from .marking import mark_read

__all__ = ["Digest", "Group", "Item", "briefing", "build", "mark_read"]
