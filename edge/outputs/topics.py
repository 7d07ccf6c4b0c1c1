"""What is published where, including Home Assistant's discovery messages."""

import hashlib
import json
import re
import socket
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from edge.act.counters import PlaceCounter
from edge.act.events import Event
from edge.act.settings import Mqtt, Place, is_topic
from edge.act.zones import ZoneCounter
from edge.config.secrets import fill_secrets
from edge.sources.frames import SourceStats
from targets.board import read_value
from targets.errors import UserError

ONLINE, OFFLINE = "online", "offline"
_MACHINE = (Path("/etc/machine-id"), Path("/proc/device-tree/serial-number"))  # cloned cards share the first


def level(name: str) -> str:
    """A name as one level of a topic. What MQTT would take for a separator or wildcard, or refuse, is %-encoded."""
    letters = (c if c.isprintable() and c not in "/+#%" else quote(c, "", errors="surrogatepass") for c in name)
    return "".join(letters) or "%"


def _identifier(*names: str) -> str:
    """Home Assistant allows only letters, digits, _ and -. The hash keeps apart names that differ in the rest."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", " ".join(names)).strip("_")[-40:]
    return f"{readable}_{hashlib.sha256(json.dumps(names).encode()).hexdigest()[:8]}"


def _root(settings: Mqtt) -> str:
    if not settings.topic:
        return f"edge-yolo/{level(socket.gethostname())}"
    if not is_topic(root := fill_secrets(settings.topic)):
        raise UserError(f"mqtt.topic is no topic once {settings.topic} is filled in; give values without +, # or $")
    return root.rstrip("/")


class Topics:
    """`moves` is how often the default root has been found in use."""

    def __init__(self, settings: Mqtt, counters: Mapping[SourceStats, Sequence[PlaceCounter]], moves: int = 0) -> None:
        setup = [*map(read_value, _MACHINE), *(stats.name for stats in counters)]
        self.setup = hashlib.sha256(json.dumps(setup).encode()).hexdigest()[:8]  # the same at every start
        self.root, spare = _root(settings) + self._ending(moves), _root(settings) + self._ending(moves + 1)
        self.may_move = not settings.topic
        self.status, self.claim, self.device = self._under("status"), self._under("runner"), _identifier(self.root)
        self.spare_status = f"{spare}/status" if self.may_move else None
        self._counters = counters
        prefix = "homeassistant" if settings.home_assistant is True else settings.home_assistant
        self._prefix = prefix.rstrip("/") if prefix else None
        self._discovery: dict[str, str] = {}
        self._discovered: list[list[Place]] = []  # the page may change them
        self._cleared: dict[str, str] = {}  # every topic so far; an empty message makes the broker forget one
        self.retained()  # so that a place which is deleted before the broker answers is cleared too

    def _ending(self, moves: int) -> str:
        return {0: "", 1: f"-{self.setup}"}.get(moves, f"-{self.setup}-{moves}")

    def _under(self, *names: str) -> str:
        return "/".join([self.root, *map(level, names)])

    def of_event(self, event: Event) -> str:
        return self._under("events", event.source, event.place, event.label)

    def retained(self) -> dict[str, str]:
        """Every retained topic, with what it should hold now."""
        places = [[counter.place for counter in counters] for counters in self._counters.values()]
        if self._prefix is not None and places != self._discovered:
            self._discovered, self._discovery = places, dict(self._entities(self._prefix))
        messages = dict(self._discovery)
        for stats, counters in self._counters.items():
            for counter in counters:
                names, by_class = ("counts", stats.name, counter.name), counter.by_class
                since = {"since": counter.since} if counter.since else {}
                messages[self._under(*names)] = json.dumps({**counter.totals, "classes": by_class, **since})
                for label in filter(by_class.__contains__, counter.named_labels):  # the page may be changing them
                    messages[self._under(*names, label)] = json.dumps(by_class[label] | since)
            messages[self._under("sources", stats.name)] = ONLINE if stats.state == "up" else OFFLINE
        self._cleared |= dict.fromkeys(messages, "")
        return self._cleared | messages | {self.status: ONLINE}

    def _entities(self, prefix: str) -> Iterator[tuple[str, str]]:
        """No name of the user's goes into a template, which Home Assistant would run."""
        device = {"identifiers": [self.device], "name": self.root, "model": "edge-yolo"}

        def entity(component: str, names: Sequence[str], needs: list[str], **fields: str) -> tuple[str, str]:
            key = _identifier(*names)
            title = " ".join(names[1:] if len(self._counters) == 1 else names)
            shared = {"name": title, "unique_id": f"{self.device}_{key}", "device": device}
            availability = {"availability": [{"topic": topic} for topic in needs], "availability_mode": "all"}
            return f"{prefix}/{component}/{self.device}/{key}/config", json.dumps(shared | availability | fields)

        for stats, counters in self._counters.items():
            source = self._under("sources", stats.name)
            link = {"device_class": "connectivity", "payload_on": ONLINE, "payload_off": OFFLINE}
            yield entity("binary_sensor", (stats.name, "camera"), [self.status], state_topic=source, **link)
            for counter in counters:
                labels = counter.named_labels if len(counter.named_labels) > 1 else []
                for names in [(stats.name, counter.name), *((stats.name, counter.name, label) for label in labels)]:
                    topic, needs = self._under("counts", *names), [self.status, source]
                    for component, measure, fields in _readings(counter):
                        yield entity(component, (*names, measure), needs, state_topic=topic, **fields)


def _readings(counter: PlaceCounter) -> Iterator[tuple[str, str, dict[str, str]]]:
    for measure in counter.measures:
        kind = "measurement" if measure == "present" else "total_increasing"
        yield "sensor", measure, {"value_template": f"{{{{ value_json['{measure}'] }}}}", "state_class": kind}
    if isinstance(counter, ZoneCounter):
        template = "{{ 'ON' if value_json['present'] else 'OFF' }}"
        yield "binary_sensor", "occupied", {"value_template": template, "device_class": "occupancy"}
