"""A whole export: gather the inputs, write the file, check it against torch and publish it."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import openvino
import yaml

from converters.comparison import Fidelity, checked_fidelity, detect_held_out
from converters.export import files
from converters.export.graphs import INPUT, float_model, int8_model
from converters.export.predictions import BOX, Client, ExportedDetector, as_input, expected_output
from converters.inputs import Inputs, gather
from converters.publishing import publishing
from converters.report import DOUBTFUL_AGREEMENT
from edge.detection.decoding import Selection
from edge.detection.shapes import Size
from edge.evaluation.scoring import Workers
from edge.model.network import Network
from edge.model.predictor import Predictor
from targets import FLOAT, INTEL
from targets.errors import UserError
from targets.openvino import cpu_settings

DEFAULT_OUT = {"onnx": Path("build/export/model.onnx"), "openvino": Path(f"build/export/model{files.FOLDER_ENDING}")}
TOLERANCE = 2e-3  # of a score, and of a box's longer side or of the input's

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    path: Path  # as Ultralytics takes it
    labels: Path
    size: Size
    output_shape: tuple[int, ...]
    fidelity: Fidelity | None = None  # of INT8

    def _verdict(self) -> str:
        if (fidelity := self.fidelity) is None:
            return "Float, and equal to the torch network"
        if fidelity.agreement is None:
            return "Float finds nothing in the held-out images, so INT8 is unchecked. Calibrate on images with objects."
        advice = (
            ". That is low: calibrate on more images like the camera's"
            if fidelity.agreement < DOUBTFUL_AGREEMENT
            else ""
        )
        return (
            f"INT8. Agreement with float: {fidelity.agreement:.1f} of 100, on {fidelity.images} held-out images{advice}"
        )

    def summary(self) -> str:
        return (
            f"{self._verdict()}\nInput: {(1, 3, self.size.height, self.size.width)}, RGB in 0 to 1\n"
            f"Output: {self.output_shape}, before NMS\nModel: {self.path}\nLabels: {self.labels}"
        )


def _check_float(path: Path, network: Network, size: Size) -> tuple[int, ...]:
    """Gives the output's shape."""
    canvas = np.random.default_rng(0).integers(0, 256, (size.height, size.width, 3), np.uint8)
    session = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    (output,), expected = session.run(None, {INPUT: as_input(canvas)}), expected_output(network, canvas)
    gaps = np.abs(output - expected)
    gaps[:, :BOX] /= np.abs(expected[:, :BOX]).max(axis=1, initial=max(size))
    if not gaps.max() <= TOLERANCE:
        raise UserError(f"the export differs from torch by {gaps.max():.3g}, so it was not written; check the weights")
    return expected.shape


def _export_onnx(inputs: Inputs, size: Size, out: Path) -> Exported:
    network, labels = inputs.checkpoint.network, out.with_suffix(f".{files.LABELS}")
    files.check_label_map(labels, network.architecture.class_names, files.earlier_onnx(out))
    model = float_model(network, size)
    onnx.helper.set_model_props(model, {k: str(v) for k, v in files.metadata(inputs.checkpoint, size).items()})
    with files.publishing_file(labels) as new_labels, files.publishing_file(out) as new:
        new.write_bytes(model.SerializeToString())
        new_labels.write_bytes(files.label_map(network.architecture.class_names))
        return Exported(out, labels, size, _check_float(new, network, size))


def _openvino_client(path: Path, threads: int) -> Client:
    compiled = openvino.Core().compile_model(path, "CPU", cpu_settings(threads))
    return lambda images: compiled(images)[0]


def _export_openvino(inputs: Inputs, size: Size, out: Path) -> Exported:
    network, names = inputs.checkpoint.network, inputs.checkpoint.network.architecture.class_names
    files.check_label_map(out / files.LABELS, names, files.earlier_openvino(out))
    with publishing(out, files.METADATA, files.openvino_files) as folder:
        model = openvino.Core().read_model(int8_model(network, size, inputs.images.calibration).SerializeToString())
        openvino.save_model(model, folder / files.MODEL, compress_to_fp16=False)
        said = yaml.safe_dump(files.metadata(inputs.checkpoint, size), allow_unicode=True, sort_keys=False)
        (folder / files.METADATA).write_text(said, encoding="utf-8")
        (folder / files.LABELS).write_bytes(files.label_map(names))
        models = [
            Workers(lambda _: Predictor(network, [size], Selection())),
            Workers(lambda threads: ExportedDetector(_openvino_client(folder / files.MODEL, threads), size, names)),
        ]
        fidelity = checked_fidelity(*detect_held_out(models, inputs.images.held_out))
    if not out.name.endswith(files.FOLDER_ENDING):
        log.info("Ultralytics opens the folder only if its name ends in %s", files.FOLDER_ENDING)
    return Exported(out, out / files.LABELS, size, tuple(model.output().shape), fidelity)


def export(
    format: str = "onnx",
    weights: Path | None = None,
    calib: Path | None = None,
    size: str | None = None,
    out: Path | None = None,
) -> Exported:
    """Export with the command's defaults. On any failure, `out` stays as it was."""
    if format not in DEFAULT_OUT:
        raise UserError(f"there is no format {format!r}; choose from: {', '.join(DEFAULT_OUT)}")
    out, is_float = out or DEFAULT_OUT[format], format == "onnx"
    if is_float and calib:
        log.info("onnx is float, so --calib is not used; --format openvino gives INT8")
    (files.earlier_onnx if is_float else files.earlier_openvino)(out)  # a refusal should come before the work
    inputs = gather(FLOAT if is_float else INTEL, weights, None if is_float else calib, None, size)
    square_or_given = inputs.sizes[-1]
    return (_export_onnx if is_float else _export_openvino)(inputs, square_or_given, out)
