"""Choosing images from a folder, a video or a dataset. Only the chosen are kept, so a source's size costs no memory."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from tqdm import tqdm

from edge.data import Dataset, load_dataset
from edge.data.loading import DESCRIPTION_SUFFIXES
from edge.detection.detector import letterbox_for
from edge.detection.images import ArrayPicture, Picture, is_still, list_images, read_image
from edge.detection.letterbox import true_size
from edge.detection.shapes import Size
from edge.sources.video import PixelAspect, VideoPicture, decode_packet, open_video, video_stream
from edge.stretches import stretches
from edge.threads import usable_cores
from targets.errors import UserError
from targets.runtime import Pixels

SEED = 0
HELD_OUT_IMAGES = 64
HELD_OUT_SHARE = 0.15  # of a source too small to give both counts in full
FRAME_BUDGET = 1500  # how many frames of a long video are worth decoding
ENOUGH_KEYFRAMES = 16  # with fewer, the frames that follow them would not span the video

log = logging.getLogger(__name__)


class Chosen(NamedTuple):
    """BGR images, no larger than the network takes them. No image is in both."""

    calibration: list[Pixels]
    held_out: list[Pixels]


def spread(total: int, count: int) -> list[int]:
    """Up to `count` of range(total): one drawn from each of as many equal stretches."""
    edges = np.linspace(0, total, min(count, total) + 1).round().astype(int)
    return list(np.random.default_rng(SEED).integers(edges[:-1], edges[1:]).tolist())


def _shrunk(picture: Picture, sizes: tuple[Size, ...]) -> Pixels:
    shape = true_size(picture)
    return picture.bgr(min(shape, letterbox_for(shape, sizes).scaled))


@dataclass(frozen=True)
class Source(ABC):
    path: Path

    @abstractmethod
    def read(self, count: int, sizes: tuple[Size, ...]) -> Iterator[Pixels]:
        """Up to `count` images from all over the source, the same ones every time."""

    def without(self, images: Sequence[Path]) -> "Source | None":
        """The source less these images and any copies of them; None if that leaves nothing."""
        return self

    def sample(self, count: int, sizes: Sequence[Size], held_out: int = HELD_OUT_IMAGES) -> Chosen:
        """Up to `count` images to calibrate on, and up to `held_out` others in a few stretches between them."""
        progress = tqdm(self.read(count + held_out, tuple(sizes)), "Reading", leave=False, disable=None, unit="image")
        images = list({hashlib.sha256(image.tobytes()).digest(): image for image in progress}.values())
        if len(images) < 1 + bool(held_out):
            raise UserError(f"{self.path} has too few different images to calibrate and check on; give 100 or more")
        share = min(held_out, max(1, len(images) - count, int(len(images) * HELD_OUT_SHARE)))
        aside = set(stretches(len(images), share))
        return Chosen(
            [image for index, image in enumerate(images) if index not in aside],
            [image for index, image in enumerate(images) if index in aside],
        )


@dataclass(frozen=True)
class Files(Source):
    files: Sequence[Path]

    def read(self, count: int, sizes: tuple[Size, ...]) -> Iterator[Pixels]:
        def load(index: int) -> Pixels | None:
            try:
                return _shrunk(ArrayPicture(read_image(self.files[index])), sizes)
            except UserError as error:
                log.warning("skipped: %s", error)
                return None

        with ThreadPoolExecutor(min(4, usable_cores())) as pool:
            yield from (image for image in pool.map(load, spread(len(self.files), count)) if image is not None)

    def without(self, images: Sequence[Path]) -> Source | None:
        def digest(file: Path) -> bytes:
            return hashlib.sha256(file.read_bytes()).digest()

        lengths, digests = {image.stat().st_size for image in images}, set(map(digest, images))
        rest = [file for file in self.files if file.stat().st_size not in lengths or digest(file) not in digests]
        return replace(self, files=rest) if rest else None


def _runs_to_decode(keyframes: Sequence[bool], count: int) -> list[range]:
    """Runs of packets that each start at a keyframe: all of a short video, and some from all over a long one."""
    starts = np.flatnonzero(keyframes).tolist()
    if len(keyframes) <= FRAME_BUDGET or len(starts) < ENOUGH_KEYFRAMES:
        return [range(len(keyframes))]
    groups = [range(*ends) for ends in pairwise([*starts, len(keyframes)])]
    depth = 1 if len(groups) >= count else max(FRAME_BUDGET, count) // len(groups) + 1
    return [groups[index][:depth] for index in spread(len(groups), count)]


class Video(Source):
    @contextmanager
    def _open(self) -> "Iterator[tuple[av.VideoStream, Iterator[av.Packet[av.VideoStream]]]]":
        with open_video(self.path) as container:
            stream = video_stream(container, str(self.path))
            yield stream, (packet for packet in container.demux(stream) if packet.size)

    def _keyframes(self) -> list[bool]:
        with self._open() as (_, packets):
            return [packet.is_keyframe for packet in packets]

    def _frames(self, runs: Iterable[range]) -> Iterator[VideoPicture]:
        with self._open() as (stream, packets):
            position, aspect = 0, PixelAspect(stream)
            for run in runs:
                for packet in islice(packets, run.start - position, run.stop - position):
                    yield from map(aspect.picture, decode_packet(packet) or ())
                yield from map(aspect.picture, stream.codec_context.decode(None))
                stream.codec_context.flush_buffers()
                position = run.stop

    def read(self, count: int, sizes: tuple[Size, ...]) -> Iterator[Pixels]:
        try:
            runs = list(filter(None, _runs_to_decode(self._keyframes(), count)))
            wanted = set(spread(sum(map(len, runs)), count))
            for index, picture in enumerate(self._frames(runs)):
                if index in wanted:
                    yield _shrunk(picture, sizes)
        except (av.FFmpegError, IndexError) as error:
            raise UserError(f"{self.path} is damaged or is not a video; check that a player opens it") from error


def training_images(dataset: Dataset) -> Files:
    return Files(dataset.path, [sample.image for sample in next(iter(dataset.splits.values()))])


def _open_dataset(path: Path) -> Files:
    dataset = load_dataset(path)
    if dataset.problems:
        log.warning("%s has problems, which `edge-yolo data` lists; the first is %s", dataset.path, dataset.problems[0])
    return training_images(dataset)


def open_source(path: Path) -> Source:
    """A dataset gives its training images, and any other folder every image in and below it."""
    if not path.exists():
        raise UserError(f"there is no {path}; give a folder of images, a video or a dataset")
    if path.is_dir():
        try:
            return _open_dataset(path)
        except UserError:  # calibration needs no labels, so missing or faulty ones do not matter
            return Files(path, list_images(path))
    if path.suffix.lower() in DESCRIPTION_SUFFIXES:
        return _open_dataset(path)
    return Files(path, [path]) if is_still(path) else Video(path)
