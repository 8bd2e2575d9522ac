from scheduling.operations import health

from .endpoint import Call, operation
from .shapes import Shape, pick


class Health(Shape):
    ok: bool
    detail: str
    database: bool
    beats: int
    workers: int


@operation(200, 503, public=True)
def get_health(call: Call) -> Health:
    """200 only while the database, a beat and a worker are alive. Needs no token."""
    found = health.check()
    call.status = 200 if found.ok else 503
    return pick(Health, found, detail=" ".join(found.problems) or "All is running.")
