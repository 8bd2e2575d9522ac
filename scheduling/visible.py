"""What an actor may see. Anything else does not exist for them."""

from collections.abc import Mapping

from django.db.models import OuterRef, Q, QuerySet, Subquery

from scheduling.models import Channel, Result, Run, Schedule, large_tables
from sessions_app.access import Actor, as_id
from sessions_app.errors import NotFound
from sessions_app.text import one_line, storable


def schedules(actor: Actor) -> QuerySet[Schedule]:
    return Schedule.objects.filter(actor.scope())


def runs(actor: Actor) -> QuerySet[Run]:
    return Run.objects.filter(actor.scope())


def results(actor: Actor) -> QuerySet[Result]:
    """The run must be in scope too, so that moving a schedule doesn't hand its past to another agent."""
    found = Result.objects.filter(actor.scope("run__agent", "run__session"))
    return found.filter(actor.scope("schedule__agent", "schedule__session")) if actor.is_scoped else found


def channels(actor: Actor) -> QuerySet[Channel]:
    return Channel.objects.filter(Q(owner=actor.user) | Q(shared=True))


def find_schedule(actor: Actor, name: str, *, lock: bool = False) -> Schedule:
    found = schedules(actor).filter(key=Schedule.key_for(storable(name)))
    found = found.select_for_update(no_key=True) if lock else found.select_related("agent")
    if schedule := found.first():
        return schedule
    raise NotFound(f"There is no schedule called '{one_line(storable(name), 100)}'.")


def find_run(actor: Actor, pk: object) -> Run:
    if run := runs(actor).select_related("schedule", "agent").filter(pk=as_id(pk)).first():
        return run
    raise NotFound("There is no run with that id.")


def find_result(actor: Actor, pk: object) -> Result:
    if result := results(actor).select_related("schedule", "run").filter(pk=as_id(pk)).first():
        return result
    raise NotFound("There is no result with that id.")


def last_results(actor: Actor, of: list[Schedule]) -> dict[int, Result]:
    """Each schedule's newest result, in one query."""
    newest = Result.objects.filter(schedule=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    ids = Schedule.objects.filter(pk__in=[schedule.pk for schedule in of]).values(newest=Subquery(newest))
    found = results(actor) if actor.is_scoped else Result.objects.all()
    return {result.schedule_id: result for result in found.filter(pk__in=ids).defer("text", "error")}


def count_results(actor: Actor, flags: Mapping[str, bool]) -> int:
    """How many have these values of `read` and `success`. The many are counted as all but the few."""
    usual = next((name for name, value in flags.items() if value), None)
    if actor.is_scoped or (flags and usual is None):
        return results(actor).filter(**flags).count()
    if usual is None:
        return large_tables.count_results(actor.user.pk)
    others = {name: value for name, value in flags.items() if name != usual}
    return count_results(actor, others) - count_results(actor, others | {usual: False})
