"""The one output of an export, (1, 4 + classes, cells): what it should hold, and how a client reads it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from edge.detection.boxes import Detections, Floats
from edge.detection.decoding import Selection, select
from edge.detection.heads import Head
from edge.detection.heads.ops import NUMPY, Array, Ops
from edge.detection.images import ArrayPicture, Picture
from edge.detection.letterbox import Letterbox
from edge.detection.shapes import Size
from edge.model.network import Network
from targets.runtime import Pixels

BOX = 4  # the centre's x and y, the width and the height, in input pixels
Client = Callable[[Floats], Floats]  # from an export's input to its output


def all_priors(head: Head, rows: int, columns: int) -> Floats:
    """Of every prediction of a grid of cells."""
    cells, slots = np.divmod(np.arange(rows * columns * head.predictions), head.predictions)
    return head.priors(cells, columns, slots)


def predictions(head: Head, logits: Array, priors: Array, ops: Ops) -> Array:
    """A row for each: its box and its classes' scores."""
    corners, scores = head.decode(logits, priors, ops)
    return ops.concat([(corners[:, :2] + corners[:, 2:]) * 0.5, corners[:, 2:] - corners[:, :2], scores])


@torch.inference_mode()
def expected_output(network: Network, canvas: Pixels) -> Floats:
    """By torch. Heads follow one another, and each lists a cell's first predictions before its second ones."""
    grids, parts = network(network.prepare(torch.from_numpy(canvas)[None])), []
    for head, grid in zip(network.architecture.heads, grids, strict=True):
        priors = all_priors(head, *grid.shape[2:])
        rows = predictions(head, grid[0].permute(1, 2, 0).reshape(len(priors), -1).numpy(), priors, NUMPY)
        by_position = rows.reshape(-1, head.predictions * head.grid[0] * head.grid[1], rows.shape[1])
        parts.append(by_position.T.reshape(rows.shape[1], -1))
    output: Floats = np.concatenate(parts, axis=1)[None]
    return output


def as_input(canvas: Pixels) -> Floats:
    return np.ascontiguousarray(canvas[None, ..., ::-1].transpose(0, 3, 1, 2), np.float32) / np.float32(255)


class ExportedDetector:
    """Called like a Detector. It knows only what any program knows of the file."""

    def __init__(self, client: Client, size: Size, class_names: tuple[str, ...]) -> None:
        self.client, self.size, self.class_names = client, size, class_names
        self.selection = Selection()

    def __call__(self, image: NDArray[Any]) -> Detections:
        return self.detect_each(ArrayPicture(image), [self.selection])[0]

    def detect_each(self, picture: Picture, selections: Sequence[Selection]) -> list[Detections]:
        letterbox = Letterbox(picture.size, self.size)
        output = self.client(as_input(letterbox.apply(picture)))[0]
        rows = output[:, output[BOX:].max(axis=0) > min(each.conf for each in selections)].T
        centres, halves, scores = rows[:, :2], rows[:, 2:BOX] / 2, rows[:, BOX:]
        found = Detections(np.hstack([centres - halves, centres + halves]), scores.max(axis=1), scores.argmax(axis=1))
        return [select([found[found.scores > each.conf]], each, letterbox) for each in selections]
