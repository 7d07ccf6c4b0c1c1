"""Which events a clip or a webhook is for."""

import logging
from collections.abc import Callable, Mapping, Sequence

from edge.act.counters import PlaceCounter
from edge.act.events import Event
from edge.act.filters import check_reported
from edge.act.settings import Classes
from edge.config.choices import Choice
from edge.detection.classes import class_ids_of
from edge.sources.frames import SourceStats
from targets.errors import UserError

log = logging.getLogger(__name__)


def chooser(
    choice: Choice,
    owner: str,
    counters: Mapping[SourceStats, Sequence[PlaceCounter]],
    class_names: Sequence[str],
    reported: Classes,
) -> Callable[[Event], bool]:
    check_reported(owner, choice.classes, reported, class_names)
    sources, names = set(map(str, choice.sources or ())), [stats.name for stats in counters]
    if not sources <= set(names):
        raise UserError(f"{owner} names a source that is not there; choose from: {', '.join(names)}")
    places = {counter.name for own in counters.values() for counter in own}
    for name in set(choice.places or ()) - places:  # it may yet be drawn on the page
        log.warning("%s waits for %r, which is no zone or line now; there are: %s", owner, name, ", ".join(places))
    wanted = choice.types, sources, choice.places, set(class_ids_of(choice.classes or (), class_names))

    def is_chosen(event: Event) -> bool:
        values = event.type, event.source, event.place, event.class_id
        return all(not allowed or value in allowed for allowed, value in zip(wanted, values, strict=True))

    return is_chosen
