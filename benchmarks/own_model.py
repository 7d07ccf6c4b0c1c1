"""INT8 on a model of the user's own, beside stock NNCF: python -m benchmarks.own_model CHECKPOINT

The checkpoint's dataset calibrates, and its test split is scored.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import openvino
import torch
from torch import Tensor

from benchmarks.peers.inputs import export_dense, quantise_with_nncf
from calibration.calibrate import as_tensors
from calibration.images import training_images
from converters.comparison import workers_for
from converters.convert import convert
from converters.writers.write import CALIBRATION_IMAGES
from edge.data import load_dataset
from edge.detection.bundle import read_bundle
from edge.detection.decoding import Selection
from edge.detection.shapes import best_size
from edge.evaluation.metrics import CONVERTED_CONF, REFERENCE_CONF, agreement
from edge.evaluation.scoring import EvaluationSet, Workers
from edge.model.checkpoint import load_checkpoint
from edge.model.network import Network
from edge.model.predictor import Predictor
from targets import TARGETS
from targets.openvino import cpu_settings


class Stock(Network):
    """Stands in for the network, so that a Predictor decodes what NNCF made of it."""

    def __init__(self, network: Network, model: Path) -> None:
        super().__init__(network.architecture)
        self._compiled = openvino.Core().compile_model(model, "CPU", cpu_settings(1))

    def forward(self, images: Tensor) -> list[Tensor]:
        return list(map(torch.from_numpy, self._compiled(np.ascontiguousarray(images)).to_tuple()))


def main(weights: Path, scratch: Path) -> None:
    checkpoint = load_checkpoint(weights)
    network, dataset = checkpoint.network, load_dataset(Path(str(checkpoint.dataset)))
    evaluation = EvaluationSet(dataset, dataset.splits["test"], network.architecture.class_names)
    bundles = {target: read_bundle(convert(target, weights, out=scratch / target).folder) for target in TARGETS}
    models = {target: workers_for(bundle) for target, bundle in bundles.items()}

    size = best_size(evaluation.samples[0].size, bundles["onnx"].sizes)
    images = as_tensors(list(training_images(dataset).read(CALIBRATION_IMAGES, (size,))), [size])
    inputs = network.prepare(torch.cat(images).permute(0, 2, 3, 1))
    export_dense(network, inputs, scratch / "dense.onnx")
    quantise_with_nncf(scratch / "dense.onnx", inputs, scratch / "stock.xml")
    models["stock NNCF"] = Workers(lambda _: Predictor(Stock(network, scratch / "stock.xml"), [size], Selection()))

    truth = models["onnx"].detect(evaluation.images, Selection(REFERENCE_CONF), "Float")
    print("| Target | Agreement | mAP50-95 |\n|---|---|---|")
    for name, workers in models.items():
        found = workers.detect(evaluation.images, Selection(CONVERTED_CONF), name)
        print(f"| {name} | {agreement(truth, found):.1f} | {100 * evaluation.score(workers).map:.1f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
