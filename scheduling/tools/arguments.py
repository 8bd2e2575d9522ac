"""What the tools take. The limits are checked by the actions, as for every interface."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    model_validator,
)

from scheduling.definition import FIELDS
from sessions_app.errors import Invalid


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Status = Annotated[
    Literal["active", "paused", "pending", "completed", "expired", "cancelled"], BeforeValidator(_lower)
]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    creates: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Models send null, "" or {} for an argument that they mean to leave out."""
        if not isinstance(given, Mapping):
            return given
        return {name: value for name, value in given.items() if value not in (None, "", {})}

    @classmethod
    def with_declared_fields(cls, tool: str) -> type[Self]:
        """A subclass that also takes, as text, the schedule's fields that are declared for this tool."""
        declared: dict[str, Any] = {
            name: (str, Field(... if field.required and cls.creates else None, description=field.tool_help))
            for name, field in FIELDS.items()
            if tool in field.tools
        }
        return create_model(cls.__name__, __base__=cls, **declared) if declared else cls

    def declared(self, tool: str) -> dict[str, Any]:
        return self.model_dump(include={n for n, f in FIELDS.items() if tool in f.tools}, exclude_none=True)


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
        """The fields `when`, `timezone` and `ends`, as the actions take them."""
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
    creates = True


class Change(Timed, Named):
    pass


class Listing(Arguments):
    status: Status | None = None
    q: str = Field("", description="Words to search for")
    offset: int = Field(0, ge=0, le=1_000_000)


class Latest(Named):
    limit: int = Field(5, ge=1)


class Cursor(Arguments):
    cursor: str
