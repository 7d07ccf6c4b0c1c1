"""Generated scenes of coloured shapes on cluttered ground: a labelled dataset and a video that need no download."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import av
import cv2
import numpy as np
import yaml
from numpy.random import Generator

from edge.detection.boxes import Floats
from edge.detection.shapes import Size
from targets.runtime import Pixels

SIZE = Size(640, 360)
FRAME_RATE = 30
_CORNERS = {"ball": 24, "crate": 4, "cone": 3, "star": 10}
CLASS_NAMES = tuple(_CORNERS)
_MOST_THINGS = 7


@dataclass(frozen=True)
class Thing:
    class_id: int
    x: float
    y: float
    radius: float
    angle: float
    colour: tuple[float, ...]  # blue, green, red

    def outline(self) -> Floats:
        corners = _CORNERS[CLASS_NAMES[self.class_id]]
        angles = self.angle + np.arange(corners) * 2 * np.pi / corners
        radii = np.full(corners, self.radius)
        if CLASS_NAMES[self.class_id] == "star":
            radii[1::2] *= 0.45
        return np.column_stack([self.x + radii * np.cos(angles), self.y + radii * np.sin(angles)]).astype(np.float32)


def _ground(size: Size, random: Generator) -> Pixels:
    blotches = random.integers(30, 110) + random.integers(0, 45, (5, 8, 3))
    ground = cv2.resize(blotches.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for _ in range(12):
        start, end = random.integers(0, size, (2, 2)).tolist()
        cv2.line(ground, start, end, random.integers(20, 160, 3).tolist(), int(random.integers(1, 4)), cv2.LINE_AA)
    return np.asarray(ground, np.uint8)


def _things(size: Size, count: int, random: Generator) -> list[Thing]:
    """Up to `count` things, wholly in view and clear of each other."""
    things: list[Thing] = []
    for _ in range(count):
        radius = random.uniform(0.08, 0.17) * min(size)
        x, y = random.uniform(radius, np.subtract(size, radius)).tolist()
        if all(np.hypot(x - other.x, y - other.y) > radius + other.radius for other in things):
            class_id = int(random.integers(len(CLASS_NAMES)))
            hue = (class_id + random.uniform(-0.2, 0.2)) / len(CLASS_NAMES) % 1
            colour = colorsys.hsv_to_rgb(hue, random.uniform(0.6, 1), random.uniform(190, 255))[::-1]
            things.append(Thing(class_id, x, y, radius, random.uniform(0, 2 * np.pi), colour))
    return things


def _draw(ground: Pixels, things: Sequence[Thing]) -> Pixels:
    image = ground.copy()
    for thing in things:
        cv2.fillPoly(
            image, [np.rint((thing.outline() - 0.5) * 16).astype(np.int32)], thing.colour, cv2.LINE_AA, shift=4
        )
    return image


def write_dataset(folder: Path, train: int, val: int, size: Size = SIZE, seed: int = 0) -> Path:
    """Write a YOLO dataset, labelled with outlines, and give its data.yaml."""
    random = np.random.default_rng(seed)
    splits = {split: count for split, count in (("train", train), ("val", val)) if count}
    for split, count in splits.items():
        images, labels = folder / "images" / split, folder / "labels" / split
        images.mkdir(parents=True)
        labels.mkdir(parents=True)
        for number in range(count):
            things = _things(size, _MOST_THINGS, random)
            cv2.imencode(".jpg", _draw(_ground(size, random), things))[1].tofile(images / f"{number:05}.jpg")
            rows = (
                f"{thing.class_id} {' '.join(f'{value:.5f}' for value in (thing.outline() / size).flat)}\n"
                for thing in things
            )
            (labels / f"{number:05}.txt").write_text("".join(rows), encoding="utf-8")
    description = {split: f"images/{split}" for split in splits} | {"names": list(CLASS_NAMES)}
    (folder / "data.yaml").write_text(yaml.safe_dump(description), encoding="utf-8")
    return folder / "data.yaml"


def _after(thing: Thing, seconds: float, velocity: Sequence[float], size: Size) -> Thing:
    """The thing once it has spun and bounced between the edges for a while."""
    room = np.subtract(size, 2 * thing.radius)
    travel = np.array([thing.x, thing.y]) - thing.radius + np.multiply(velocity[:2], seconds * min(size))
    x, y = (thing.radius + room - np.abs(travel % (2 * room) - room)).tolist()
    return replace(thing, x=x, y=y, angle=thing.angle + 4 * velocity[2] * seconds)


def write_video(path: Path, frames: int, size: Size = SIZE, seed: int = 1) -> None:
    random = np.random.default_rng(seed)
    ground, things = _ground(size, random), _things(size, _MOST_THINGS, random)
    velocities = random.uniform(-0.4, 0.4, (len(things), 3)).tolist()
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", FRAME_RATE)  # in every build of FFmpeg
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.bit_rate = *size, 12 * size.width * size.height
        for frame in range(frames):
            moved = [_after(thing, frame / FRAME_RATE, v, size) for thing, v in zip(things, velocities, strict=True)]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(_draw(ground, moved), format="bgr24")))
        container.mux(stream.encode())
