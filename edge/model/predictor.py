"""Detection with a torch network, through the letterbox, decoding and NMS that bundles use."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray

from edge.detection.boxes import Detections
from edge.detection.decoding import Selection, decode_grid, select
from edge.detection.detector import letterbox_for
from edge.detection.images import ArrayPicture
from edge.detection.shapes import Size
from edge.model.network import Network


class Predictor:
    """Called like a Detector. The network must be in evaluation mode."""

    def __init__(self, network: Network, sizes: Sequence[Size], selection: Selection) -> None:
        self.network, self.sizes, self.selection = network, tuple(sizes), selection
        self.class_names = network.architecture.class_names

    @torch.inference_mode()
    def __call__(self, image: NDArray[Any]) -> Detections:
        picture = ArrayPicture(image)
        letterbox = letterbox_for(picture.size, self.sizes)
        canvas = torch.from_numpy(letterbox.apply(picture)).to(next(self.network.parameters()).device)
        grids = self.network(self.network.prepare(canvas[None]))
        candidates = [
            decode_grid(head, grid[0].permute(1, 2, 0).float().cpu().numpy(), self.selection)
            for head, grid in zip(self.network.architecture.heads, grids, strict=True)
        ]
        return select(candidates, self.selection, letterbox)
