"""Splits text into words and gives each a standard spelling, which is all that the grammar knows.

Numbers become digits, and every ordinal ends in "th": "first" and "1st" are both "1th".
"""

import re
import unicodedata
from typing import NamedTuple

from .days import MONTHS, WEEKDAYS


class Word(NamedTuple):
    text: str
    start: int
    end: int


_SAME = """
    millisecond milliseconds ms msec millis | second seconds s sec secs | minute minutes m min mins
    hour hours h hr hrs | day days d | week weeks w wk wks | fortnight fortnights | quarter quarters
    month months mo mos mth mths | year years y yr yrs | yearly annually | daily everyday
    monday mon | tuesday tue tues | wednesday wed weds | thursday thu thur thurs | friday fri
    saturday sat | sunday sun | weekday workday | weekdays workdays | september sept
    tomorrow tmrw tmr tmw tomoz | tonight tonite | noon midday | oclock o'clock
    every each | a an | and & | at @ | until till til 'til untill | through thru | time times
    run runs occurrence occurrences repetitions | other alternate alternating | interval intervals
    starting start starts beginning begin begins commencing | ending ends stop stops stopping
    except excluding skip skipping | repeat repeats repeating recurring | forever indefinitely
    immediately asap | timezone tz
"""
SPELLINGS = {
    **{month[:3]: month for month in MONTHS},
    **{word: group.split()[0] for group in re.split(r"[|\n]", _SAME) for word in group.split()},
    **{f"{day}'s": f"{day}s" for day in WEEKDAYS},
    "m-f": "monday - friday",
    "mwf": "monday wednesday friday",
    "weeknight": "weekday night",
    "weeknights": "weekday nights",
    "semiannually": "half yearly",
    "thrice": "3 time",
    "twice": "2 time",
    "½": "1/2",
    "¼": "1/4",
    "¾": "3/4",
}
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_NUMBERS = {
    **{word: str(number) for number, word in enumerate(_SMALL.split())},
    **{word: str(number * 10) for number, word in enumerate(_TENS.split(), 2)},
    **{word: f"{number}th" for number, word in enumerate(_ORDINALS.split(), 1) if word != "second"},
    "thirtieth": "30th",
}

_OFFSET = r"(?:z\b|(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?)"
_TOKEN = re.compile(
    rf"""
      (?P<stamp>(?:\d{{4}}-\d\d-\d\d|\d{{8}}(?=t))
        (?:t\d\d(?::?\d\d){{0,2}}(?:[.,]\d+)?(?:\ ?{_OFFSET})?
          |\ \d\d?(?::\d\d){{1,2}}(?:(?:\.\d+)?\ ?{_OFFSET}|\.\d+))
        (?:\[[\w/+-]+\])?)
    | (?P<joined>(?:utc|gmt)\ ?[+-]\d\d?(?::?\d\d)?|[ap]\.\ ?m\b\.?)
    | (?:africa|america|antarctica|arctic|asia|atlantic|australia|brazil|canada|chile|etc|europe|indian
        |mexico|pacific|us)/[\w/+-]+
    | (?P<period>p(?=t?\d)(?:[\d.]+[ymwd])*(?:t(?:[\d.]+[hms])+)?\b)
    | (?P<dashed>\d\d?-[a-z]{{3,9}}-\d{{4}})
    | \d{{1,4}}(?P<mark>[-/.])\d\d?(?P=mark)\d{{1,4}} | \d\d?/\d\d?(?!\d)
    | \d\d?(?::\d\d){{1,2}} | :\d\d
    | (?P<ordinal>\d+)(?:st|nd|rd|th)\b
    | (?P<number>\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d*\.\d+|\d+)
    | (?P<word>m-f\b|'til\b|[a-z]+(?:'[a-z]+)?)(?:\.(?!\d)|(?<=s)')?
    | \S
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_LOOKALIKES = dict.fromkeys("‐‑‒–—―−", "-") | dict.fromkeys("‘’", "'") | dict.fromkeys("“”", '"')
_HYPHENATED = re.compile(r"(?:second|minute|hour|day|week|month|year)(?:ly)?")


def plain(text: str) -> str:
    """Pasted spaces, dashes, quotes and wide letters as ASCII, each character staying in its place."""
    return "".join(map(_plain_character, text))


def _plain_character(char: str) -> str:
    if char.isspace() or unicodedata.category(char) == "Cf":
        return " "
    folded = unicodedata.normalize("NFKC", char)
    return _LOOKALIKES.get(char, folded if len(folded) == 1 else char)


def read_words(text: str) -> list[Word]:
    words: list[Word] = []
    tens = None  # A word such as "forty", which the next may complete.
    for match in _TOKEN.finditer(plain(text)):
        raw, (start, end) = (match["word"] or match[0]).lower(), match.span()
        spelled = _spell(match, raw)
        hyphenated = len(words) > 1 and words[-1].text == "-" and words[-2].end + 1 == start
        if hyphenated and (_HYPHENATED.fullmatch(spelled) or (words[-2] is tens and match["word"])):
            words.pop()
        if tens and words[-1] is tens and match["word"]:
            if raw == "second" and len(words) > 1 and words[-2].text == "the":
                spelled = "2th"
            if re.fullmatch(r"[1-9](th)?", spelled):
                spelled, start = tens.text[0] + spelled, words.pop().start
        words += [Word(part, start, end) for part in spelled.split()]
        if raw in _TENS.split():
            tens = words[-1]
    return words


def _spell(match: re.Match[str], raw: str) -> str:
    if match["stamp"]:
        return "iso:" + re.sub(r"^(.{10}) ", r"\1t", raw).replace(" ", "")
    if match["joined"]:
        return re.sub(r"[ .]", "", raw)
    if match["period"]:
        days, _, time = raw[1:].partition("t")
        terms = re.findall(r"([\d.]+)([a-z]+)", days.replace("m", "mo") + time)
        return " ".join(f"{amount} {SPELLINGS[unit]}" for amount, unit in terms) or raw
    if match["dashed"]:
        return " ".join(SPELLINGS.get(part, part) for part in raw.split("-"))
    if match["ordinal"]:
        return f"{int(match['ordinal'])}th"
    if match["number"]:
        return raw.replace(",", "")
    return _NUMBERS.get(raw) or SPELLINGS.get(raw, raw)
