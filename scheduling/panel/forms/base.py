"""The panel's form fields, and a form that shows an action's refusal. The actions validate, not the forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import orjson
from django import forms
from django.forms.fields import InvalidJSONInput
from django.http import HttpRequest, QueryDict

from sessions_app.errors import Conflict, Invalid


class Text(forms.CharField):
    """One optional line. `hint` is its placeholder."""

    def __init__(self, label: str, help_text: str = "", hint: str = "", **options: Any) -> None:
        super().__init__(label=label, help_text=help_text, **{"required": False, **options})
        self.widget.attrs |= {"autocomplete": "off"} | ({"placeholder": hint} if hint else {})


class Lines(Text):
    def __init__(self, *args: str, rows: int = 3, **options: Any) -> None:
        super().__init__(*args, widget=forms.Textarea({"rows": rows}), **options)

    def to_python(self, value: Any) -> str:
        # Browsers send every line break as CRLF.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Secret(Text):
    def __init__(self, *args: str, **options: Any) -> None:
        super().__init__(*args, widget=forms.PasswordInput(render_value=True), **options)
        self.widget.attrs["autocomplete"] = "new-password"


class Pick(forms.ChoiceField):
    def __init__(self, label: str, help_text: str = "", **options: Any) -> None:
        super().__init__(label=label, help_text=help_text, required=False, **options)


class Tick(forms.BooleanField):
    def __init__(self, label: str, help_text: str = "", **options: Any) -> None:
        super().__init__(label=label, help_text=help_text, required=False, **options)


class Ticks(forms.MultipleChoiceField):
    def __init__(self, label: str, help_text: str = "") -> None:
        widget = forms.CheckboxSelectMultiple
        super().__init__(label=label, help_text=help_text, required=False, widget=widget)


class Json(forms.JSONField):
    def __init__(self, label: str, help_text: str = "", hint: str = "") -> None:
        widget = forms.Textarea({"rows": 3, "placeholder": hint, "class": "mono", "spellcheck": "false"})
        super().__init__(label=label, help_text=help_text, required=False, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        return "" if value is None else super().prepare_value(value)

    def bound_data(self, data: Any, initial: Any) -> Any:
        return InvalidJSONInput(data or "")  # Shown again exactly as it was typed.

    def to_python(self, value: Any) -> Any:
        try:
            return orjson.loads(value.strip() or "null") if isinstance(value, str) else value
        except orjson.JSONDecodeError as error:
            raise forms.ValidationError(f"This is not JSON: {error}.") from error


class Form(forms.Form):
    # Which field of the form shows the errors of an action's "field" or "field: part", if the names differ.
    shown_at: ClassVar[dict[str, str]] = {}

    def offer(self, name: str, choices: list[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        try:
            yield
        except (Invalid, Conflict) as refusal:
            for name, texts in (refusal.fields or {"": [refusal.detail]}).items():
                for text in texts:
                    self._show(name, text)

    def _show(self, name: str, text: str) -> None:
        part, _, rest = text.partition(": ")
        if field := self.shown_at.get(f"{name}: {part}"):
            self.add_error(field, rest)
        else:
            field = self.shown_at.get(name, name)
            self.add_error(field if field in self.fields else None, text)


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None
