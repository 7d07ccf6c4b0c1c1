"""Videos that no constant was chosen on. Each is made once, in the cache."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.tracking import CLIPS, FPS, read_labels
from edge.detection.images import read_image
from edge.sources.video import video_pictures
from targets.cache import cache_folder

Image = NDArray[Any]
STREET, PEOPLE, CARS = (CLIPS / name for name in ("street.avi", "people-720p.mp4", "car-detection.mp4"))
FIRST, FRAMES = 150, 120  # of the street's
PASTED_AT = (1500, 800)  # the street's corner in the 4K frame


@cache
def _all_street() -> list[Image]:
    return [picture.bgr() for picture in video_pictures(STREET)]


def _street() -> Iterable[tuple[int, Image]]:
    return enumerate(image.copy() for image in _all_street()[FIRST : FIRST + FRAMES])


@cache
def _empty_street() -> Image:
    return np.asarray(np.median(_all_street()[::20], axis=0), np.uint8)


def _pan() -> Iterator[Image]:
    return (image[60:540, abs(6 * n % 256 - 128) :][:, :640] for n, image in _street())


def _lamp() -> Iterator[Image]:
    """A dark room, lit for the middle third by a lamp that falls off to the sides."""
    pictures = islice(video_pictures(CLIPS / "one-by-one-person-detection.mp4"), 900, 900 + FRAMES)
    lit = 0.3 + 0.8 * np.exp(-(np.linspace(-1.2, 1.6, 768) ** 2))[:, None]
    return (picture.bgr() * (lit if 1 <= 3 * n / FRAMES < 2 else 0.3) for n, picture in enumerate(pictures))


def _noise() -> Iterator[Image]:
    random = np.random.default_rng(1)
    return (0.5 * image + 10 * random.standard_normal(image.shape, np.float32) for _, image in _street())


def _crowd() -> Iterator[Image]:
    """The people of five moments at once."""
    for n, image in _street():
        for other in (_all_street()[n + start] for start in (0, 70, 210, 280)):
            moving = cv2.blur(cv2.absdiff(other, _empty_street()).max(axis=2), (5, 5)) > 25
            image[moving] = other[moving]
        yield image


def _left_object() -> Iterator[Image]:
    """A stop sign from COCO goes along with a labelled person, and is put down half-way."""
    found = json.loads((CLIPS.parent / "reference/yolo26n-coco-val.json").read_text())
    _, name, box = max((row[4], name, row[:4]) for name, rows in found.items() for row in rows if row[5] == 11)
    x1, y1, x2, y2 = map(int, box)
    sign, labels = read_image(CLIPS.parent / "coco-val/images" / name)[y1:y2, x1:x2], read_labels()
    sign = np.asarray(cv2.resize(sign, (64, 64), interpolation=cv2.INTER_AREA), np.uint8)
    labels = labels[(labels[:, 0] > FIRST) & (labels[:, 0] <= FIRST + FRAMES // 2)]
    path = labels[labels[:, 1] == np.bincount(labels[:, 1].astype(int)).argmax(), 2:4].astype(int).clip(0, (680, 470))
    for n, image in _street():
        if n >= 10:
            x, y = path[min(n, len(path) - 1)] + (20, 35)
            image[y : y + 64, x : x + 64] = sign
        yield image


def _leaves() -> Iterator[Image]:
    """A hedge sways over the lowest quarter."""
    shades = cv2.resize(np.random.default_rng(2).uniform(0, 1, (24, 128)).astype(np.float32), (768, 144))
    hedge, (y, x) = np.float32(shades[..., None] * (70, 190, 110)), np.mgrid[:144, :768].astype(np.float32)
    for n, image in _street():
        across, down = x + 4 * np.sin(0.9 * n + y / 20 + x / 70), y + 2 * np.cos(0.7 * n + x / 30)
        image[-144:] = cv2.remap(np.asarray(hedge), across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        yield image


def _rain() -> Iterator[Image]:
    random = np.random.default_rng(3)
    for _, image in _street():
        streaks = image.copy()
        for x, y in random.integers(0, (768, 576), (150, 2)).tolist():
            cv2.line(streaks, (x, y), (x + 4, y + 28), (235, 235, 235), 2)
        yield cv2.addWeighted(image, 0.55, streaks, 0.45, 0)


def _clock() -> Iterator[Image]:
    """An empty street, with tenths of a second."""
    for n in range(FRAMES):
        text = f"2027-01-02 12:00:{n / FPS:04.1f}"
        yield cv2.putText(_empty_street().copy(), text, (440, 555), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255,) * 3, 2)


def _street_in_4k() -> Iterator[Image]:
    frame, (x, y) = cv2.resize(_empty_street()[400:, 100:400], (3840, 2160)), PASTED_AT
    for _, image in _street():
        frame[y : y + 576, x : x + 768] = image
        yield frame


SCENES: dict[str, Callable[[], Iterator[Image]]] = {
    "panning camera": _pan,
    "lamp switched on": _lamp,
    "night noise": _noise,
    "crowd": _crowd,
    "object left": _left_object,
    "swaying leaves": _leaves,
    "rain": _rain,
    "printed clock": _clock,
}


def _made_once(name: str, write: Callable[[Any], None]) -> Path:
    if not (path := cache_folder() / "scenes" / name).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(partial := path.with_name(f"partial-{name}")), "w") as container:
            write(container)
        partial.rename(path)
    return path


def scene(name: str) -> Path:
    """One of SCENES, or "4K"."""

    def write(container: Any) -> None:
        first = next(images := (SCENES | {"4K": _street_in_4k})[name]())
        stream = container.add_stream("libx264", FPS, options={"preset": "veryfast", "bf": "0"})
        stream.height, stream.width = first.shape[:2]
        for image in chain([first], images):
            pixels = np.ascontiguousarray(image if image.dtype == np.uint8 else image.clip(0, 255), np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="bgr24")))
        container.mux(stream.encode(None))

    return _made_once(f"{name.replace(' ', '-')}.mp4", write)


def repeated(clip: Path, times: int) -> Path:
    """The same packets over again, so that they cost as much to decode."""

    def write(container: Any) -> None:
        stream, start = None, 0
        for _ in range(times):
            with av.open(str(clip)) as source:
                stream = stream or container.add_stream_from_template(source.streams.video[0])
                packets: list[Any] = [packet for packet in source.demux(video=0) if packet.size]
                length = sum(packet.duration for packet in packets)
                for packet in packets:
                    packet.pts, packet.dts = start + (packet.pts or max(packet.dts, 0)), start + packet.dts
                    packet.stream = stream
                    container.mux(packet)
                start += length

    return _made_once(f"{times}-times-{clip.name}", write)
