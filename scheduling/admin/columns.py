"""Cells that several lists and pages show."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from scheduling.definition import Definition, diff
from sessions_app.text import one_line

Column = Callable[[Any], Any]

TONES = {
    "good": {"active", "current", "succeeded", "sent", "alive"},
    "warn": {"paused", "pending", "proposed", "retrying", "missed", "waiting", "late"},
    "bad": {"failed", "interrupted", "silent", "disabled"},
    "busy": {"queued", "running"},
}


def address(model: type[Model] | Model, view: str, *parts: object) -> str:
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=parts)


def badge(status: str | None) -> str | None:
    tone = next((tone for tone, statuses in TONES.items() if status in statuses), "plain")
    return format_html('<span class="badge {}">{}</span>', tone, status.capitalize()) if status else None


def explained(status: str, reason: str) -> str:
    return format_html("{} {}", badge(status), reason)


def link_to(row: Model | None) -> str | None:
    if row is None:
        return None
    return format_html('<a href="{}">{}</a>', address(row, "change", row.pk), one_line(str(row), 40))


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    if not rows:
        return "None"
    head = format_html_join("", "<th>{}</th>", zip(headings))
    cells = (format_html_join("", "<td>{}</td>", zip(map(_plain, row))) for row in rows)
    return format_html("<table><tr>{}</tr>{}</table>", head, format_html_join("", "<tr>{}</tr>", zip(cells)))


def definition(shown: Definition, agent: Model | None) -> str:
    """In words, and without what is left at its default."""
    public = shown.public(str(agent) if agent else None) | {"when": shown.description, "ends": None}
    set_fields = diff.beyond_defaults(public)
    return table(["Field", "Value"], [(each.label, each.after) for each in set_fields])


def clock_time(instant: datetime | None) -> str | None:
    if instant is None:
        return None
    return format_html("<time>{}</time>", f"{timezone.localtime(instant):%Y-%m-%d %H:%M:%S}")


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


def status(field: str = "status", label: str = "") -> Column:
    return _column(field, label, badge)


def moment(field: str, label: str = "") -> Column:
    return _column(field, label or field.removesuffix("_at"), clock_time)


def excerpt(field: str, label: str = "") -> Column:
    return _column(field, label, lambda text: one_line(text, 80))


def link(field: str) -> Column:
    return _column(field, "", link_to)


def _plain(value: object) -> object:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else value


def _column(field: str, label: str, show: Callable[[Any], Any]) -> Column:
    @admin.display(description=(label or field).replace("_", " "))
    def column(row: Model) -> Any:
        return show(getattr(row, field))

    column.__name__ = field  # Django makes the cell's CSS class of it.
    return column
