"""Why a request is refused. Each interface presents these in its own way."""

DATABASE_AWAY = "The database is unreachable, busy or out of disk space. Try again shortly."


class Refusal(Exception):
    """`detail` is a sentence that names the cause; `fields` maps each field at fault to its messages."""

    status = 400

    def __init__(self, detail: str, fields: dict[str, list[str]] | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.fields = fields or {}


class Invalid(Refusal):
    @classmethod
    def field(cls, name: str, message: str) -> "Invalid":
        return cls.of({name: [message]})

    @classmethod
    def of(cls, fields: dict[str, list[str]]) -> "Invalid":
        return cls(" ".join(f"{name}: {' '.join(messages)}" for name, messages in fields.items()), fields)


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """Also for what is someone else's."""

    status = 404


class Conflict(Refusal):
    status = 409


class Stale(Refusal):
    status = 412
