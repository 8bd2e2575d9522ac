"""Results as the reading pane shows them."""

from collections.abc import Iterable, Mapping

from django.db.models.functions import Left

from scheduling import visible
from scheduling.models import Result
from sessions_app.access import Actor

# A longer text is cut here, with a link to the whole on its run's page.
EXCERPT = 12_000


def readable(actor: Actor, ids: Iterable[int]) -> Mapping[int, Result]:
    found = (
        visible.results(actor)
        .select_related("run__schedule__revision", "schedule__agent", "schedule__revision")
        .defer("text")
    )
    return found.annotate(excerpt=Left("text", EXCERPT + 1)).in_bulk(list(ids))
