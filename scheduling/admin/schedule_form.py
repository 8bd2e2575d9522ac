"""A schedule's public fields as text. The verbs judge them."""

from typing import Any

import orjson
from django import forms
from django.contrib.admin.widgets import AutocompleteSelect
from django.http import HttpRequest

from scheduling.actions import definition
from scheduling.actions.schedules.create import create
from scheduling.actions.schedules.edit import update
from scheduling.models import Schedule
from sessions_app.errors import Conflict, Refusal
from sessions_app.models import Agent, User

from .acting import acting_for, check_enabled
from .site import site


class Text(forms.CharField):
    def __init__(self, help_text: str = "", **options: Any) -> None:
        options.setdefault("widget", forms.TextInput({"class": "vLargeTextField"}))
        super().__init__(help_text=help_text, required=False, **options)

    def to_python(self, value: Any) -> str:
        # Browsers send every line break as CRLF.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Json(Text):
    def prepare_value(self, value: Any) -> Any:
        return orjson.dumps(value).decode() if isinstance(value, dict) else value

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        return self.read(text) if text else None

    def read(self, text: str) -> Any:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise forms.ValidationError(f"This is not JSON: {error}.") from None


class When(Json):
    def read(self, text: str) -> Any:
        return super().read(text) if text.startswith("{") else text


def _picker(name: str) -> AutocompleteSelect:
    return AutocompleteSelect(Schedule._meta.get_field(name), site)


class ScheduleForm(forms.ModelForm[Schedule]):
    request: HttpRequest

    owner = forms.ModelChoiceField(User.objects.all(), widget=_picker("owner"))
    name = Text("Unique among the owner's. Left empty on a new schedule, it is made from the prompt.")
    title = Text()
    prompt = Text(strip=False, widget=forms.Textarea({"class": "vLargeTextField", "rows": 6}))
    when = When("Such as “every 30m”, “weekdays at 9am” or a cron line. A new time reopens a finished one.")
    timezone = Text("Such as Europe/Paris. Empty: the owner's.", label="Time zone")
    ends = Json('Such as {"times": 10}, {"after": "8h"} or {"at": "2030-01-31 18:00"}.')
    agent = forms.ModelChoiceField(
        Agent.objects.all(), required=False, widget=_picker("agent"), help_text="Empty: the owner's default."
    )
    session = Text("The id of one of the owner's sessions, or per_run. Empty: one of its own.")
    model = Text("Another of the agent's models.")
    workspace = Text("A folder within the agent's.")
    inputs = Json("Any JSON, passed along with the prompt.")
    retry = Json('Such as {"attempts": 5, "base_seconds": 20, "max_seconds": 300}.')
    timeout = Text("For each attempt, such as 10m.")
    overlap = forms.ChoiceField(
        choices=Schedule.Overlap, required=False, help_text="When a slot finds the last run still going."
    )
    max_lateness = Text("Later than this, a slot is missed.")
    jitter = Text("A stable offset of up to this.")
    expect = Json('Such as {"contains": "OK"} or {"lacks": "error"}.')
    budget = Json('Such as {"usd": 5, "per": "month"} or {"tokens": 100000, "per": "day"}.')
    notify = Json('Such as {"channels": ["mail"], "on": "failure"}. Empty: as the owner has set.')

    class Meta:
        model = Schedule
        fields: list[str] = []

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if not self.instance.pk:
            return
        del self.fields["owner"]
        stored = self.instance
        self.initial = definition.of(stored) | {"agent": stored.agent_id}
        self.initial["when"] = (stored.phrase or self.initial["when"]) if stored.is_live else None
        self.initial["inputs"] = None if stored.inputs is None else orjson.dumps(stored.inputs).decode()
        # Changed means changed on the page, so that saving doesn't undo what others have edited since.
        for field in self.fields.values():
            field.show_hidden_initial = True

    def _post_clean(self) -> None:
        """In place of the model's validation. Only the verb knows what it refuses, so it is called here."""
        if self.errors:
            return
        try:
            self.instance = self._update() if self.instance.pk else self._create()
        except Refusal as refusal:
            for name, texts in (refusal.fields or {"": [refusal.detail]}).items():
                self.add_error(name if name in self.fields else None, forms.ValidationError(texts))

    def _create(self) -> Schedule:
        actor = check_enabled(acting_for(self.request, self.cleaned_data["owner"]))
        given = {name: value for name, value in self._typed().items() if value is not None}
        schedule, is_new = create(actor, given)
        if not is_new:
            raise Conflict(f"{actor.user} already has this very schedule, as '{schedule}'.")
        return schedule

    def _update(self) -> Schedule:
        actor, changed = acting_for(self.request, self.instance.owner), set(self.changed_data)
        if changed & {"when", "ends"} and not self.instance.is_live:
            check_enabled(actor)
        if "when" in changed:
            changed.add("ends")  # Or the new timing would drop the end that the page shows.
        given = {name: value for name, value in self._typed().items() if name in changed}
        emptied = {name: "" for name in ("name", "prompt", "when") if given.get(name, "") is None}
        return update(actor, self.instance.name, given | emptied)

    def _typed(self) -> dict[str, Any]:
        typed = {name: None if value == "" else value for name, value in self.cleaned_data.items()}
        typed.pop("owner", None)
        return typed | {"agent": typed["agent"] and typed["agent"].name}
