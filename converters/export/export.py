"""A whole export: gather the inputs, write the file, check it against torch and publish it."""

import logging
from dataclasses import dataclass
from pathlib import Path

import onnx
import openvino
import yaml

from converters.export import files
from converters.export.checks import check_float, check_int8
from converters.export.graphs import float_model, int8_model
from converters.inputs import Inputs, gather
from converters.publishing import publishing
from converters.verdict import Fidelity
from converters.weights import notes_on, open_weights
from edge.detection.shapes import Size
from edge.model.checkpoint import Checkpoint
from targets import INTEL
from targets.errors import UserError

DEFAULT_OUT = {"onnx": Path("build/export/model.onnx"), "openvino": Path(f"build/export/model{files.FOLDER_ENDING}")}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    path: Path  # as Ultralytics takes it
    labels: Path
    size: Size
    output_shape: tuple[int, ...]
    notes: list[str]
    fidelity: Fidelity | None = None  # of INT8

    def _verdict(self) -> str:
        if (fidelity := self.fidelity) is None:
            return "Passed: this float model gives the checkpoint's outputs."
        verdict = f"Passed: {fidelity.summary()}."
        if fidelity.agreement is None:
            return verdict
        advice = " That is low: calibrate on more images like the camera's." if fidelity.is_doubtful else ""
        return f"{verdict}\nAgreement with float: {fidelity.agreement:.1f} of 100.{advice}"

    def summary(self) -> str:
        lines = [
            self._verdict(),
            *self.notes,
            f"Input: {(1, 3, self.size.height, self.size.width)}, RGB in 0 to 1",
            f"Output: {self.output_shape}, before NMS",
            f"Model: {self.path}",
            f"Labels: {self.labels}",
        ]
        return "\n".join(lines)


def _export_onnx(checkpoint: Checkpoint, size: Size, out: Path) -> Exported:
    network, labels = checkpoint.network, out.with_suffix(f".{files.LABELS}")
    files.check_label_map(labels, network.architecture.class_names, files.earlier_onnx(out))
    model = float_model(network, size)
    onnx.helper.set_model_props(model, {k: str(v) for k, v in files.metadata(checkpoint, size).items()})
    content = model.SerializeToString()
    shape = check_float(content, network, size)
    with files.publishing_file(labels) as new_labels, files.publishing_file(out) as new:
        new.write_bytes(content)
        new_labels.write_bytes(files.label_map(network.architecture.class_names))
    return Exported(out, labels, size, shape, notes_on(checkpoint))


def _export_openvino(inputs: Inputs, size: Size, out: Path) -> Exported:
    network, names = inputs.checkpoint.network, inputs.checkpoint.network.architecture.class_names
    files.check_label_map(out / files.LABELS, names, files.earlier_openvino(out))
    # The float form has the same decoding, which a model that finds few boxes would otherwise leave unchecked.
    shape = check_float(float_model(network, size).SerializeToString(), network, size)
    with publishing(out, files.METADATA, files.openvino_files) as folder:
        model = openvino.Core().read_model(int8_model(network, size, inputs.images.calibration).SerializeToString())
        openvino.save_model(model, folder / files.MODEL, compress_to_fp16=False)
        said = yaml.safe_dump(files.metadata(inputs.checkpoint, size), allow_unicode=True, sort_keys=False)
        (folder / files.METADATA).write_text(said, encoding="utf-8")
        (folder / files.LABELS).write_bytes(files.label_map(names))
        fidelity = check_int8(folder / files.MODEL, network, size, inputs.images.held_out)
    if not out.name.endswith(files.FOLDER_ENDING):
        log.info("Ultralytics opens the folder only if its name ends in %s", files.FOLDER_ENDING)
    return Exported(out, out / files.LABELS, size, shape, notes_on(inputs.checkpoint), fidelity)


def export(
    format: str = "onnx",
    weights: Path | None = None,
    calib: Path | None = None,
    size: str | None = None,
    out: Path | None = None,
    names: Path | None = None,
) -> Exported:
    """Export with the command's defaults. On any failure, `out` stays as it was."""
    if format not in DEFAULT_OUT:
        raise UserError(f"there is no format {format!r}; choose from: {', '.join(DEFAULT_OUT)}")
    # A refusal of `out` comes before the work, and the last of the sizes is the square, or else the one that was given.
    out = out or DEFAULT_OUT[format]
    if format == "openvino":
        files.earlier_openvino(out)
        inputs = gather(INTEL, weights, calib, None, size, names)
        return _export_openvino(inputs, inputs.sizes[-1], out)
    files.earlier_onnx(out)
    if calib:
        log.info("onnx is float, so --calib is not used; --format openvino gives INT8")
    opened = open_weights(weights, size, names)
    return _export_onnx(opened.checkpoint, opened.sizes[-1], out)
