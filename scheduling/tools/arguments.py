"""What the tools take. The limits are checked by the actions, as for every interface."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from sessions_app.errors import Invalid

CURRENT, OWN = "current", "own"


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Word = Annotated[str, BeforeValidator(_lower)]
Status = Annotated[
    Literal["active", "paused", "pending", "completed", "expired", "cancelled"], BeforeValidator(_lower)
]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Models fill in what they don't mean to give."""
        if not isinstance(given, Mapping):
            return given
        return {name: value for name, value in given.items() if value not in (None, "", {})}


class Named(Arguments):
    name: str


class Ends(Arguments):
    after: str | None = None
    at: str | None = None
    times: int | None = None


class Timed(Arguments):
    interval: str | None = Field(None, validation_alias=AliasChoices("interval", "when"))
    at: str | None = None
    timezone: str | None = None
    ends: Ends | None = None

    def timing(self, *, needed: bool) -> dict[str, Any]:
        """As the actions take it."""
        fields = self.model_dump(include={"timezone", "ends"}, exclude_none=True)
        if self.at:
            when = {"every": self.interval, "start": self.at} if self.interval else {"at": self.at}
            return fields | {"when": when}
        if self.interval:
            return fields | {"when": self.interval}
        if needed:
            raise Invalid(
                "Give `interval` to repeat, such as '30m' or 'daily at 9am', "
                "or `at` to run once, such as 'in 20 minutes' or 'tomorrow 9am'."
            )
        return fields


class Task(Timed):
    prompt: str = Field(description="What to do at each run, complete in itself")
    name: str | None = None
    session: Word | None = Field(None, description="current (default), own, per_run, or an id")
    agent: str | None = None


class Change(Timed, Named):
    prompt: str | None = None
    session: Word | None = None


class Listing(Arguments):
    status: Status | None = None
    q: str = Field("", description="Words to search for")
    offset: int = Field(0, ge=0, le=1_000_000)


class Latest(Named):
    limit: int = Field(5, ge=1)


class Covered(Arguments):
    cursor: str
