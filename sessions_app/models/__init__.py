from .agent import Agent
from .session import Message, Session
from .token import Token
from .user import User

__all__ = ["Agent", "Message", "Session", "Token", "User"]
