"""A model behind an OpenAI-compatible API or Anthropic's, with the session's history and tools."""

from .adapter import ChatAdapter

__all__ = ["ChatAdapter"]
