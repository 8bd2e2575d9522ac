"""Times, durations and money, as people say them."""

from datetime import datetime, timedelta

from django import template
from django.utils import dateformat, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from scheduling.models import Run
from scheduling.panel.charts import seconds_of, tokens_of
from scheduling.spend_report import Amount, Totals

register = template.Library()
register.filter("tokens", tokens_of)

NEAR_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}


@register.filter
def relative(instant: datetime) -> SafeString:
    """Such as "5 min ago", with the exact time on hover."""
    seconds = (instant - timezone.now()).total_seconds()
    minutes = round(abs(seconds) / 60)
    if abs(seconds) < 60:
        return _time(instant, "in a moment" if seconds > 0 else "just now")
    if minutes >= 7 * 24 * 60:
        return _time(instant, _date(instant))
    if minutes < 60:
        span = f"{minutes} min"
    elif minutes < 36 * 60:
        span = f"{round(minutes / 60)} h"
    else:
        span = f"{round(minutes / 1440)} days"
    return _time(instant, f"in {span}" if seconds > 0 else f"{span} ago")


@register.filter
def moment(instant: datetime | str, clock: str = "H:i") -> SafeString:
    """Such as "Tomorrow, 09:00"."""
    local = timezone.localtime(datetime.fromisoformat(instant) if isinstance(instant, str) else instant)
    day = NEAR_DAYS.get((local.date() - timezone.localdate()).days) or f"{local:%a} {_date(local)}"
    return _time(local, f"{day}, {dateformat.format(local, clock)}")


@register.filter
def duration(span: timedelta | float) -> str:
    seconds = max(span.total_seconds() if isinstance(span, timedelta) else span, 0)
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 90:
        return f"{seconds:.{int(seconds < 10)}f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86_400:.0f} days"


@register.filter
def took(run: Run) -> str:
    seconds = seconds_of(run)
    return "" if seconds is None else duration(seconds)


@register.filter
def lasted(attempt: dict[str, str]) -> str:
    end = datetime.fromisoformat(attempt["finished_at"])
    return duration(end - datetime.fromisoformat(attempt["started_at"] or attempt["finished_at"]))


@register.filter
def lateness(run: Run) -> str:
    delay = (run.started_at or timezone.now()) - run.due_at
    return f"{duration(delay)} late" if delay >= timedelta(minutes=1) else "late"


@register.filter
def periods(spend: Totals) -> list[tuple[str, Amount]]:
    labels = ["Today", "This month", "All time", "Next 30 days"]
    return list(zip(labels, [spend.today, spend.month, spend.all_time, spend.forecast], strict=True))


@register.filter
def compact(count: float) -> str:
    if count < 10_000:
        return f"{count:,.0f}"
    return f"{count / 1000:.0f}k" if count < 999_500 else f"{count / 1_000_000:,.1f}M"


@register.filter
def usd(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:,.{4 if 0 < amount < 0.01 else 2}f}"


def _date(instant: datetime) -> str:
    is_near = abs(instant - timezone.now()) < timedelta(days=150)
    return dateformat.format(timezone.localtime(instant), "j M" if is_near else "j M Y")


def _time(instant: datetime, text: str) -> SafeString:
    exact = dateformat.format(timezone.localtime(instant), "l j F Y, H:i:s T")
    return format_html('<time datetime="{}" title="{}">{}</time>', instant.isoformat(), exact, text)
