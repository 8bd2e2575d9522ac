import json
import re
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from scheduling.timing import TimingError, parse

PAGE = Path(__file__).parents[2] / "docs" / "times.md"
ZONE = "America/New_York"
NOW = datetime(2027, 1, 6, 19, tzinfo=UTC)


def row_for(written):
    try:
        timing = parse(json.loads(written) if written.startswith("{") else written, zone=ZONE, now=NOW)
    except TimingError as error:
        return f"| `{written}` | {error} |"
    slots = (slot.astimezone(ZoneInfo(ZONE)) for slot in timing.upcoming(NOW, 2))
    shown = ", ".join(f"{slot:%d %b %Y %H:%M:%S}".replace(" 2027", "").removesuffix(":00") for slot in slots)
    return f"| `{written}` | {timing.description.removesuffix(f' ({ZONE})')} | {shown} |"


def test_every_example_in_the_manual_is_read_as_it_says():
    tables = re.findall(r"\| You write .*\n.*\n((?:\|.*\n)+)", PAGE.read_text(encoding="utf-8"))
    rows = "".join(tables).splitlines()
    assert len(tables) == 4
    assert rows == [row_for(row.split("`")[1]) for row in rows]
