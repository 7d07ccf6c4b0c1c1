"""The tables of the runner's configuration. They are checked here as far as can be without the model or secrets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from targets.errors import UserError, require_range

if TYPE_CHECKING:  # programs may give lists; a file's lists are read as tuples
    Points = Sequence[Sequence[float]]  # x and y, as shares of the picture's width and height
    Classes = Sequence[int | str] | None
else:
    Points, Classes = tuple[tuple[float, ...], ...], tuple[int | str, ...] | None
WHOLE_PICTURE: Points = ((0, 0), (1, 0), (1, 1), (0, 1))
HEADINGS = {"right": (1, 0), "left": (-1, 0), "down": (0, 1), "up": (0, -1)}
MAX_POINTS = 256
MAX_NAME = 100
_HOST = r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*(%\w+)?"  # a name, IPv4 or IPv6


def _check_points(owner: str, points: Points) -> None:
    if len(points) > MAX_POINTS:
        raise UserError(f"{owner} has {len(points)} points; give at most {MAX_POINTS}")
    if not all(len(point) == 2 and 0 <= point[0] <= 1 and 0 <= point[1] <= 1 for point in points):
        raise UserError(f"{owner} needs points as [x, y] from 0 to 1; divide pixels by the picture's width and height")


def _check_polygon(owner: str, points: Points) -> None:
    _check_points(owner, points)
    spokes = [(x - points[0][0], y - points[0][1]) for x, y in points]
    if not any(abs(ax * by - ay * bx) > 1e-9 for ax, ay in spokes for bx, by in spokes):
        raise UserError(f"{owner} has no area; give at least three points that are not in a row")


def _check_classes(owner: str, classes: object) -> None:
    if isinstance(classes, str | int):
        raise UserError(f"{owner} needs its classes as a list; write [{classes!r}]")
    if classes is not None and not classes:
        raise UserError(f"{owner} has an empty list of classes; name some, or leave it out for all")


@dataclass(frozen=True)
class Threshold:
    classes: Classes = None
    conf: float | None = None
    min_area: float | None = None  # as a share of the picture
    max_area: float | None = None

    def __post_init__(self) -> None:
        _check_classes("a threshold", self.classes)
        require_range("a threshold's conf", self.conf, 0, 1)
        require_range("min_area, a share of the picture,", self.min_area, 0, 1)
        require_range("max_area, a share of the picture,", self.max_area, self.min_area or 0, 1)


@dataclass(frozen=True)
class Mask:
    points: Points
    source: int | str | None = None
    classes: Classes = None
    name: str = ""  # only for pictures

    def __post_init__(self) -> None:
        if len(self.name) > MAX_NAME:
            raise UserError(f"a mask's name is too long; give at most {MAX_NAME} characters")
        _check_polygon("a mask", self.points)
        _check_classes("a mask", self.classes)


@dataclass(frozen=True)
class Place:
    """What zones and lines share."""

    name: str
    points: Points = WHOLE_PICTURE
    source: int | str | None = None
    classes: Classes = None
    anchor: str = "centre"

    def __post_init__(self) -> None:
        if not self.name.strip() or len(self.name) > MAX_NAME:
            raise UserError(f"a zone or line needs a name of 1 to {MAX_NAME} characters")
        if self.anchor not in ("centre", "center", "bottom"):
            raise UserError(f'the anchor of {self.name!r} is not understood; write "centre" or "bottom"')
        _check_classes(repr(self.name), self.classes)


@dataclass(frozen=True)
class Zone(Place):
    delay: float = 0.25  # seconds inside before an object has entered

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_polygon(f"zone {self.name!r}", self.points)
        require_range(f"the delay of zone {self.name!r}", self.delay, 0, 86400)


@dataclass(frozen=True)
class Line(Place):
    inward: str | None = None  # the heading to call "in"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_points(f"line {self.name!r}", self.points)
        if len(self.points) != 2 or tuple(self.points[0]) == tuple(self.points[1]):
            raise UserError(f"line {self.name!r} needs two different points; give its two ends")
        if self.inward not in (None, *(across := [heading for heading in HEADINGS if self.crossing(heading)])):
            raise UserError(f"line {self.name!r} cannot be crossed {self.inward!r}; for inward, choose from {across}")

    def crossing(self, heading: str) -> float:
        """Positive if that heading crosses from the line's left to its right, looking from the first point."""
        (x1, y1), (x2, y2), (x, y) = *self.points, HEADINGS[heading]
        return (x2 - x1) * y - (y2 - y1) * x


Shape = Zone | Line | Mask


@dataclass(frozen=True)
class Mqtt:
    host: str
    port: int | None = None
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    tls: bool | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    topic: str | None = None
    home_assistant: bool | str = False  # text is a discovery prefix
    queue: int = 10_000

    def __post_init__(self) -> None:
        if not re.fullmatch(_HOST, self.host):
            raise UserError("mqtt.host takes a bare name or address; give port, tls, username and password apart")
        require_range("mqtt.port", self.port, 1, 65535)
        require_range("mqtt.queue", self.queue, 1, 1_000_000)
        if self.password and not self.username:
            raise UserError("mqtt.password needs a username; add mqtt.username")
        if self.key_file and not self.cert_file:
            raise UserError("mqtt.key_file needs its certificate; add mqtt.cert_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise UserError("mqtt.tls is false, so the certificates would not be used; remove one or the other")
        for key, topic in (
            ("topic", self.topic and re.sub(r"\$\{[A-Za-z_]\w*\}", "x", self.topic)),
            ("home_assistant", self.home_assistant),
        ):
            if isinstance(topic, str) and not is_topic(topic):
                raise UserError(f"mqtt.{key} is not a topic; give up to 200 plain characters, without +, # or $")

    @property
    def uses_tls(self) -> bool:
        return bool(self.ca_file or self.cert_file or self.port == 8883) if self.tls is None else self.tls


def is_topic(text: str) -> bool:
    return 0 < len(text.strip("/")) <= 200 and text.isprintable() and not any(mark in text for mark in "+#$")


@dataclass(frozen=True)
class Web:
    host: str = "127.0.0.1"
    port: int = 8080
    token: str | None = field(default=None, repr=False)
    page: bool = True  # false leaves metrics and health, and serves no picture

    def __post_init__(self) -> None:
        require_range("web.port", self.port, 0, 65535)
        if not self.token and not is_loopback(self.host):
            raise UserError('the page needs a token beyond loopback; under [web], add token = "${WEB_TOKEN}"')


def is_loopback(host: str) -> bool:
    from ipaddress import ip_address

    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
