"""Checking the float export against the torch network that it came from."""

import numpy as np
import torch

from edge.detection.bundle import Bundle
from edge.detection.detector import Detector
from edge.model.network import Network
from targets.errors import UserError

TOLERANCE = 1e-3  # of the largest logit


@torch.inference_mode()
def check_against_torch(bundle: Bundle, network: Network) -> None:
    size = bundle.sizes[0]
    canvas = np.random.default_rng(0).integers(0, 256, (size.height, size.width, 3), np.uint8)
    outputs = Detector(bundle).infer(canvas)
    for thin, logits in zip(bundle.heads, network(network.prepare(torch.from_numpy(canvas)[None])), strict=True):
        expected = logits.permute(0, 2, 3, 1).numpy()
        gap = np.abs(thin.logits(outputs).ravel() - expected.ravel()).max()
        if not gap <= TOLERANCE * np.abs(expected).max():
            raise UserError(f"the ONNX export differs from torch by {gap:.3g} at {thin.head.name}; check the weights")
