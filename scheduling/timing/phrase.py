"""The values that a phrase gave, such as its weekdays and times, before they are turned into dates."""

from dataclasses import dataclass, field

from .clocks import Clock
from .durations import Span
from .errors import TimingError


class SaidTwice(TimingError):
    """A phrase gave the same kind of thing twice."""


@dataclass
class Phrase:
    # How often.
    repeats: bool = False
    step: int = 0  # Elapsed seconds.
    period: Span | None = None  # Whole days, or whole months.
    quarterly: bool = False  # With days of the month, that means the calendar's quarters.
    per_period: int = 0  # The 3 of "3 times a day".
    # Which days.
    weekdays: tuple[int, ...] = ()
    skipped: tuple[int, ...] = ()
    nths: tuple[tuple[int, int], ...] = ()
    monthdays: tuple[int, ...] = ()
    months: tuple[int, ...] = ()
    year: int | None = None
    within: str = ""  # "of the month", "quarter" or "year".
    days_ahead: int | None = None
    which: str = ""  # "this", "coming" or "next" Monday.
    weeks_ahead: int | None = None
    weeks_after: int = 0  # The 2 of "2 weeks from Friday".
    months_ahead: int | None = None
    # What time.
    clocks: tuple[Clock, ...] = ()
    parts: tuple[str, ...] = ()  # Of the day, such as "morning".
    marks: tuple[int, ...] = ()  # Seconds past each hour.
    window: tuple[int, int] | None = None
    business: bool = False  # "Business hours" also means weekdays, unless other days are named.
    delay: Span | None = None
    stamp: str = ""  # An ISO 8601 date and time.
    zone: str = ""
    # From when, and until when.
    start: "Phrase | None" = None
    starts_with_a_run: bool = False  # "Tomorrow at 9am, then daily".
    end: "Phrase | None" = None
    lasts: Span | None = None
    lasts_from_now: bool = False
    times: int | None = None

    said: set[str] = field(default_factory=set)  # The names of the fields above that were given.

    @classmethod
    def of(cls, **values: object) -> "Phrase":
        phrase = cls()
        phrase.add(**values)
        return phrase

    def add(self, **values: object) -> None:
        """Sets all of the values, or none if one of them has been given already."""
        if not self.said.isdisjoint(values):
            raise SaidTwice("That gives the same thing twice.")
        self.said.update(values)
        vars(self).update(values)

    def take(self, *names: str) -> "Phrase":
        """Moves these fields into a new Phrase, and resets them here."""
        taken = Phrase.of(**{name: getattr(self, name) for name in self.said.intersection(names)})
        vars(self).update({name: getattr(Phrase, name) for name in taken.said})
        self.said -= taken.said
        return taken

    def has(self, *names: str) -> bool:
        return not self.said.isdisjoint(names)
