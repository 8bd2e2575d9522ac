"""In which time zone."""

from re import Match

from ..errors import TimingError, quote
from ..phrase import Phrase
from ..zones import ABBREVIATIONS, AMBIGUOUS, cities, find_zone
from .clause import Clauses

clause = Clauses()

_CITY = "|".join(
    city.replace("-", " - ").replace("_", " ") for city in sorted(cities(), key=len, reverse=True)
)
# These are everyday words too: "central bank news".
_NEEDS_TIME = r"(?!(?:central|mountain|uk|india) (?!time|standard|daylight|$))"


@clause(r"(?:in |(?:timezone|time zone) (?:[:=] )?)?([a-z]+/\S+)(?: time| timezone| time zone)?")
def _iana(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(zone=find_zone(match[1]))


@clause(
    rf"(?:in )?(?:us )?{_NEEDS_TIME}({'|'.join(ABBREVIATIONS | AMBIGUOUS)})(?:(?: standard| daylight)? time)?"
)
def _abbreviation(phrase: Phrase, match: Match[str]) -> None:
    if match[1] in AMBIGUOUS:
        raise TimingError(f"{match[1].upper()} could be {AMBIGUOUS[match[1]]}. Name one.", "timezone")
    phrase.add(zone=ABBREVIATIONS[match[1]])


@clause(rf"in ({_CITY})(?: time)?|({_CITY}) time")
def _city(phrase: Phrase, match: Match[str]) -> None:
    phrase.add(zone=cities()[(match[1] or match[2]).replace(" - ", "-").replace(" ", "_")])


@clause(r"(?:in )?(?:utc|gmt)([+-])(\d\d??)(?::?(\d\d))?")
def _offset(phrase: Phrase, match: Match[str]) -> None:
    hours = int(match[1] + match[2])
    if int(match[3] or 0) or not -12 <= hours <= 14:
        raise TimingError(f"Name the zone for {quote(match[0].upper())}, as in 'Asia/Kolkata'.", "timezone")
    phrase.add(zone=f"Etc/GMT{-hours:+}" if hours else "UTC")  # IANA's signs are the other way round.


clause.fixed(r"(?:in )?(?:local|my) time", zone="")
