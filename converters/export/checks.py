"""Running an export as a client does, beside the torch network that it came from."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import openvino
import torch

from calibration.graph import Graph
from converters.comparison import checked_fidelity, detect_held_out
from converters.export.graphs import INPUT
from converters.export.predictions import BOX, ExportedDetector, as_input, expected_output
from converters.verdict import Fidelity
from edge.detection.boxes import Floats
from edge.detection.decoding import Selection
from edge.detection.images import ArrayPicture
from edge.detection.letterbox import Letterbox
from edge.detection.shapes import Size
from edge.evaluation.scoring import Model, Workers
from edge.model.network import Network
from edge.model.predictor import Predictor
from targets.errors import UserError
from targets.openvino import cpu_settings
from targets.runtime import Pixels

TOLERANCE = 2e-3  # of a score, and of a box's longer side or of the input's


def check_float(model: bytes, network: Network, size: Size) -> tuple[int, ...]:
    """Raises unless the ONNX model gives what torch does. Returns the output's shape."""
    canvas = np.random.default_rng(0).integers(0, 256, (size.height, size.width, 3), np.uint8)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    (output,), expected = session.run(None, {INPUT: as_input(canvas)}), expected_output(network, canvas)
    gaps = np.abs(output - expected)
    gaps[:, :BOX] /= np.abs(expected[:, :BOX]).max(axis=1, initial=max(size))
    if not gaps.max() <= TOLERANCE:
        raise UserError(f"the export differs from torch by {gaps.max():.3g}, so it was not written; check the weights")
    return expected.shape


def check_int8(path: Path, network: Network, size: Size, images: list[Pixels]) -> Fidelity:
    """Raises unless OpenVINO's file passes as a conversion must."""
    core, graph = openvino.Core(), Graph.of(network, size)
    names = list(network.architecture.head_outputs)

    def client(threads: int) -> ExportedDetector:
        compiled = core.compile_model(path, "CPU", cpu_settings(threads))
        return ExportedDetector(lambda planes: compiled(planes)[0], size, network.architecture.class_names)

    @cache
    def opened_up() -> Any:
        (model := core.read_model(path)).add_outputs(names)
        return core.compile_model(model, "CPU", cpu_settings(1))

    def logits(model: Model, image: Pixels) -> list[Floats]:
        picture = ArrayPicture(image)
        canvas = Letterbox(picture.size, size).apply(picture)
        if isinstance(model, ExportedDetector):
            outputs = opened_up()(as_input(canvas))
        else:
            outputs = graph.run(torch.from_numpy(canvas)[None].permute(0, 3, 1, 2).float())
        return [np.asarray(outputs[name]).reshape(outputs[name].shape[1], -1).T for name in names]

    models = [Workers(lambda _: Predictor(network, [size], Selection())), Workers(client)]
    return checked_fidelity(models, images, detect_held_out(models, images), logits)
