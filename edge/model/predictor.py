"""Detection with a torch network, through the letterbox, decoding and NMS that bundles use."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray

from edge.detection.boxes import Detections
from edge.detection.decoding import Selection, decode_grid, select
from edge.detection.detector import letterbox_for
from edge.detection.images import ArrayPicture, Picture
from edge.detection.shapes import Size
from edge.model.network import Network


class Predictor:
    """Called like a Detector. The network must be in evaluation mode."""

    def __init__(self, network: Network, sizes: Sequence[Size], selection: Selection) -> None:
        self.network, self.sizes, self.selection = network, tuple(sizes), selection
        self.class_names = network.architecture.class_names

    def __call__(self, image: NDArray[Any]) -> Detections:
        return self.detect_each(ArrayPicture(image), [self.selection])[0]

    @torch.inference_mode()
    def detect_each(self, picture: Picture, selections: Sequence[Selection]) -> list[Detections]:
        letterbox = letterbox_for(picture.size, self.sizes)
        canvas = torch.from_numpy(letterbox.apply(picture)).to(next(self.network.parameters()).device)
        outputs = self.network(self.network.prepare(canvas[None]))
        grids = [output[0].permute(1, 2, 0).float().cpu().numpy() for output in outputs]
        heads = list(zip(self.network.architecture.heads, grids, strict=True))
        return [select([decode_grid(head, grid, each) for head, grid in heads], each, letterbox) for each in selections]
