"""The unread results and agents' doings, folded into "While you were away". No model is called."""

from .briefing import briefing
from .folding import Digest, build
from .groups import Group, Item

__all__ = ["Digest", "Group", "Item", "briefing", "build"]
