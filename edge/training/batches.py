"""Augmented batches. Each is a function of the seed and its number, so a resumed run needs no random state."""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from edge.data.dataset import Sample
from edge.detection.boxes import Floats, Indices
from edge.detection.images import ArrayPicture
from edge.detection.letterbox import Letterbox
from edge.detection.shapes import Size
from edge.training.augment import LabelledImage, copy_paste, mixup, mosaic, random_affine, warp
from edge.training.colour import Albumentations, jitter_hsv
from edge.training.hyperparameters import Hyperparameters
from edge.training.image_store import ImageStore
from targets.runtime import Pixels

_ORDER, _SCALE, _AUGMENT = range(3)  # independent random streams
_MOSAIC_REACH = 0.25  # how far from where its images meet a mosaic is viewed, as a share of the sheet
_PLAIN_IMAGES, _PLAIN_BATCH = 32, 8


class Targets(NamedTuple):
    """The labels of a batch, in input pixels."""

    images: Indices  # each box's place in the batch
    xyxy: Floats
    class_ids: Indices


class Batch(NamedTuple):
    pixels: Pixels  # (images, rows, columns, 3), BGR
    targets: Targets


class Request(NamedTuple):
    number: int  # batches are cut in turn from one shuffle of the images after another
    plain: bool = False  # no mosaic, copy-paste or mixup


def canvas_for(store: ImageStore) -> Size:
    """The smallest input that holds every image as the converted model will see it."""
    widths, heights = zip(*(store.letterbox(sample).canvas for sample in store.samples), strict=True)
    return Size(max(widths), max(heights))


def _batch_of(images: Sequence[LabelledImage]) -> Batch:
    targets = Targets(
        np.repeat(np.arange(len(images)), [len(image.xyxy) for image in images]),
        np.concatenate([image.xyxy for image in images]),
        np.concatenate([image.class_ids for image in images]),
    )
    return Batch(np.stack([image.pixels for image in images]), targets)


class Batches:
    def __init__(self, store: ImageStore, hyper: Hyperparameters, batch_size: int, multiple: int, seed: int) -> None:
        self.store, self.hyper, self.batch_size = store, hyper, batch_size
        self.canvas = canvas_for(store)
        self._multiple, self._seed = multiple, seed
        self._albumentations = Albumentations() if hyper.albumentations else None
        self._outlined = [sample for sample in store.samples if sample.outlines]
        self._shuffle = lru_cache(maxsize=4)(self._new_shuffle)

    def _new_shuffle(self, turn: int) -> Indices:
        return np.random.default_rng([self._seed, _ORDER, turn]).permutation(len(self.store.samples))

    def make(self, request: Request) -> Batch:
        canvas = self._scaled_canvas(request.number)
        random = np.random.default_rng([self._seed, _AUGMENT, request.number])
        images = []
        for position in range(request.number * self.batch_size, (request.number + 1) * self.batch_size):
            turn, place = divmod(position, len(self.store.samples))
            images.append(
                self._augmented(self.store.samples[self._shuffle(turn)[place]], canvas, request.plain, random)
            )
        return _batch_of(images)

    def stream(self, requests: Iterable[Request], threads: int, *, ahead: bool = False) -> Generator[Batch, None, None]:
        """The batches in order, `threads` at a time: while they are used if `ahead`, and otherwise between uses."""
        requests, coming = iter(requests), deque[Future[Batch]]()
        depth = threads + 1 if ahead else threads  # one is about to be used
        with ThreadPoolExecutor(threads) as pool:
            while True:
                if ahead or not coming:
                    coming.extend(pool.submit(self.make, request) for request in islice(requests, depth - len(coming)))
                if not coming:
                    return
                if not ahead:
                    wait(coming)
                yield coming.popleft().result()

    def _scaled_canvas(self, number: int) -> Size:
        if not self.hyper.multi_scale:
            return self.canvas
        zoom = np.random.default_rng([self._seed, _SCALE, number]).uniform(0.5, 1.5)
        return Size(*(max(round(side * zoom / self._multiple), 1) * self._multiple for side in self.canvas))

    def _augmented(self, sample: Sample, canvas: Size, plain: bool, random: np.random.Generator) -> LabelledImage:
        hyper = self.hyper
        tiled = not plain and random.random() < hyper.mosaic
        image = self._view(sample, canvas, tiled, random)
        if not plain and hyper.copy_paste and self._outlined:
            donor = self._view(_any_of(self._outlined, random), canvas, False, random)
            image = copy_paste(image, donor, hyper.copy_paste, random)
        if not plain and random.random() < hyper.mixup:
            image = mixup(image, self._view(_any_of(self.store.samples, random), canvas, tiled, random), random)
        pixels = image.pixels
        if self._albumentations and random.random() < hyper.albumentations:
            pixels = self._albumentations(pixels, random)
        return LabelledImage(jitter_hsv(pixels, hyper, random), image.xyxy, image.class_ids, image.outlines)

    def _view(self, sample: Sample, canvas: Size, tiled: bool, random: np.random.Generator) -> LabelledImage:
        """A sample, alone or in a mosaic, under a random affine map. Multi-scale is part of that map."""
        if tiled:
            tiles = [_any_of(self.store.samples, random) for _ in range(3)]
            tiles.insert(random.integers(4), sample)
            image = mosaic([self._labelled(tile) for tile in tiles])
            x, y = 0.5 + random.uniform(-1, 1, 2) * _MOSAIC_REACH
        else:
            image, (x, y) = self._labelled(sample), (0.5, 0.5)
        focus, zoom = (x * image.size.width, y * image.size.height), max(canvas) / max(self.canvas)
        return warp(image, random_affine(focus, canvas, zoom, self.hyper, random), canvas)

    def _labelled(self, sample: Sample) -> LabelledImage:
        pixels = self.store.pixels(sample)
        gain = np.array([pixels.shape[1] / sample.size.width, pixels.shape[0] / sample.size.height] * 2, np.float32)
        outlines: list[Floats | None] = [None] * len(sample.xyxy)
        if sample.outlines and (self.hyper.copy_paste or self.hyper.rotation or self.hyper.shear):
            outlines = [None if outline is None else outline * gain[:2] for outline in sample.outlines]
        return LabelledImage(pixels, sample.xyxy * gain, sample.class_ids, outlines)


def plain_batches(store: ImageStore, samples: Sequence[Sample] = ()) -> Iterator[Batch]:
    """`samples`, or by default a few from all over the store, letterboxed and not augmented."""
    samples = samples or store.samples[:: math.ceil(len(store.samples) / _PLAIN_IMAGES)]
    canvas = canvas_for(store)
    for start in range(0, len(samples), _PLAIN_BATCH):
        images = []
        for sample in samples[start : start + _PLAIN_BATCH]:
            letterbox = Letterbox(sample.size, canvas)
            pixels = letterbox.apply(ArrayPicture(store.pixels(sample)))
            images.append(LabelledImage(pixels, letterbox.to_canvas(sample.xyxy), sample.class_ids, ()))
        yield _batch_of(images)


def _any_of(samples: Sequence[Sample], random: np.random.Generator) -> Sample:
    return samples[int(random.integers(len(samples)))]
