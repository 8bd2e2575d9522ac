"""What a schedule is asked to do. Each field is declared once, and every interface reads the declaration."""

from .declaration import FIELDS, PER_RUN, Definition
from .field import Section

__all__ = ["FIELDS", "PER_RUN", "Definition", "Section"]
