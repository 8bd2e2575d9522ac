"""Finds where the timing ends and the prompt begins in `/schedule <phrase> <prompt>`."""

import re
from datetime import datetime

from .clocks import PART
from .cron import is_cron_field, looks_like_cron
from .durations import UNIT
from .errors import MAX_PHRASE, TimingError
from .grammar.dates import DAY_NAME, MONTH, WORKING_DAY
from .grammar.periods import ADVERBS
from .parsing import parse
from .phrase import SaidTwice
from .scanner import Scanner, misspelt
from .timing import Timing
from .words import plain

_CRON = re.compile(r"@\w+|(?:\S*tz=\S+\s+)?\S+(?:\s+\S+){4}", re.IGNORECASE)
_CRON_ZONE = re.compile(
    r"\s+(?:utc|(?:africa|america|asia|australia|europe|pacific)/\S+)(?!\S)", re.IGNORECASE
)
# A colon, a spaced dash or a line break ends the phrase; so does "Monday's", which belongs to the prompt.
_BOUNDARY = re.compile(
    r":(?!\d)|[\r\n]|\s\w+['’]s\b"
    r"|\s[-–—]+\s+(?!\d|noon|midnight|mon|tue|wed|thu|fri|sat|sun)",
    re.I,
)
_SEPARATOR = re.compile(r"[\s,;]*(?:[:.]\s|:|[-–—]+\s)?\s*")
_TIME_WORD = (
    rf"(?:[:+-]?\d\S*|{UNIT}|{DAY_NAME}|{WORKING_DAY}|weekends?|{MONTH}"
    rf"|{PART}|noon|midnight|today|tomorrow|holidays?)"
)
_MORE_TIMING = re.compile(
    r"(?:[,;(] )*(?:(?:except|unless|until|through|every|other|between|but|or|at|[ap]m|past|ago|oclock) "
    rf"|(?:(?:and|on|in|of|from|for|to|by|before|after|around|about"
    r"|starting|ending|not|only|during|then|-|/) )+"
    rf"(?:(?:the|a|next|this|last|every|at|few|public|bank) )*{_TIME_WORD} )"
)
_DESCRIBES_THE_PROMPT = re.compile(rf"(?:{'|'.join(ADVERBS)}|nightly|{PART}|now|\d+th) ")
_QUOTED = re.compile(r"""(["'`]).+?\1(?!\w)""")


def split_phrase(text: str, *, zone: str, now: datetime) -> tuple[str, str]:
    """The longest leading run of words that is a timing, and the rest as it was typed."""
    text = text.strip()
    head = text[: MAX_PHRASE + 1]
    if quoted := _QUOTED.match(plain(head)):
        end = quoted.end()
    elif looks_like_cron(" ".join(head.split()[:1] * 5)) and looks_like_cron(head):
        end = _cron_end(head)
    else:
        end = _phrase_end(head, zone, now)
    parse(text[:end], zone=zone, now=now)
    separator = _SEPARATOR.match(text, end)
    return text[:end], text[separator.end() if separator else end :]


def _cron_end(head: str) -> int:
    line = _CRON.match(head)
    if not line:
        return len(head)
    if named := _CRON_ZONE.match(head, line.end()):
        return named.end()
    sixth = re.match(r"[ \t]+(\S+)", head[line.end() :])
    if sixth and (is_cron_field(sixth[1]) or re.fullmatch(r"[A-Z]{3}[-,][A-Z,-]+", sixth[1])):
        return line.end() + sixth.end()
    return line.end() - line[0].endswith(":")


def _phrase_end(head: str, zone: str, now: datetime) -> int:
    boundary = _BOUNDARY.search(head)
    scanner = Scanner(head[: boundary.start()] if boundary else head)
    positions = [0]
    try:
        for _ in scanner.steps():
            positions.append(scanner.position)
    except SaidTwice:
        if not _DESCRIBES_THE_PROMPT.fullmatch(scanner.line, scanner.position, scanner.attempted):
            raise scanner.said_twice() from None
    if not scanner.words:
        return 0
    end = scanner.source_offset(scanner.position)
    if not end or re.match(r"[^\s,;:.)]", head[end:]) or re.match(r"[ ,]*\d", scanner.text[end:]):
        raise scanner.not_understood()
    whole = Scanner(head) if boundary and boundary[0] in "\r\n" else scanner
    following = re.match(r"(?:(?:,|on|and) )*(\w*)", whole.line[scanner.position :])
    if _MORE_TIMING.match(whole.line, scanner.position) or (following and misspelt(following[1])):
        whole.position = scanner.position
        raise TimingError(f"{whole.not_understood()} If that is the prompt, put a colon before it.")
    if len(positions) > 2 and scanner.text[end:].strip():
        shorter = scanner.source_offset(positions[-2])
        if _opens_the_prompt(scanner, scanner.line[positions[-2] : positions[-1]], shorter, zone, now):
            return shorter
    return end + head[end:].startswith(")")


def _opens_the_prompt(scanner: Scanner, last: str, before: int, zone: str, now: datetime) -> bool:
    """Whether the last clause belongs to the prompt, as in "9am weekly report" or "9am first check mail"."""
    if not _DESCRIBES_THE_PROMPT.fullmatch(last) or not (
        without := _timing(scanner.text[:before], zone, now)
    ):
        return False
    with_it = _timing(scanner.text[: scanner.source_offset(scanner.position)], zone, now)
    if with_it is None or (
        last[0].isdigit() and scanner.text[before:].lstrip()[0].isalpha() and not scanner.phrase.months
    ):
        return True
    return with_it == without and scanner.phrase.has("clocks")


def _timing(phrase: str, zone: str, now: datetime) -> Timing | None:
    try:
        return parse(phrase, zone=zone, now=now)
    except TimingError:
        return None
