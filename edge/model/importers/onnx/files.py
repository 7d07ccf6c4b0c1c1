"""Opening an ONNX file, and reading what it says about itself."""

import ast
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper

from targets.errors import UserError

MAX_BYTES = 1 << 30  # the largest YOLO takes 560 MB
MAX_NODES = 20_000  # the largest has 3,000
MAX_ENTRY_CHARACTERS = 1 << 20
OLDEST_OPSET = 11


def open_model(path: Path) -> onnx.ModelProto:
    """With the weights that it keeps in files beside it."""
    _check_bytes(path, path.stat().st_size)
    try:
        model = onnx.load_model(path, "protobuf", load_external_data=False)
    except DecodeError:
        model = onnx.ModelProto()
    opsets = [entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")]
    if not opsets or not model.graph.node:
        raise UserError(f"{path} is truncated or is not an ONNX model; export or copy it again")
    if opsets[0] < OLDEST_OPSET:
        raise UserError(f"{path} has opset {opsets[0]}; export it again with opset {OLDEST_OPSET} or later")
    if len(model.graph.node) > MAX_NODES:
        raise UserError(f"{path} has over {MAX_NODES:,} operators; give a YOLO detector")
    try:
        _load_external_data(path, model)
    except (onnx.checker.ValidationError, ValueError) as error:
        cure = "keep a whole copy of that, not a link, beside it"
        raise UserError(f"{path} has its weights in another file, which cannot be read ({error}); {cure}") from error
    return model


def _check_bytes(path: Path, count: int) -> None:
    if count > MAX_BYTES:
        raise UserError(f"{path} takes over {MAX_BYTES >> 20} MB; give a YOLO detector")


def _external_places(model: onnx.ModelProto) -> list[external_data_helper.ExternalDataInfo]:
    tensors = [*model.graph.initializer, *(attribute.t for node in model.graph.node for attribute in node.attribute)]
    return list(map(external_data_helper.ExternalDataInfo, filter(external_data_helper.uses_external_data, tensors)))


def external_files(path: Path) -> list[Path]:
    """Those in which a model that `open_model` has accepted keeps weights."""
    model = onnx.load_model(path, "protobuf", load_external_data=False)
    return sorted({path.parent / place.location for place in _external_places(model)})


def _load_external_data(path: Path, model: onnx.ModelProto) -> None:
    total = 0
    for place in _external_places(model):
        if not (file := path.parent / place.location).is_file():
            raise UserError(f"{path} has its weights in {file.name}, which is missing; copy that to {file}")
        _check_bytes(path, total := total + (place.length or file.stat().st_size))
    onnx.load_external_data_for_model(model, str(path.parent))  # which reads nothing outside that folder


class Metadata:
    """The entries that YOLOv5 and Ultralytics write, most of which are Python literals."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.entries = {entry.key: entry.value for entry in model.metadata_props}

    def _literal(self, key: str) -> Any:
        try:
            return ast.literal_eval(self.entries.get(key, "")[:MAX_ENTRY_CHARACTERS].strip())
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            return None

    def class_names(self, classes: int) -> list[str] | None:
        """None unless there is just one for each class."""
        names = self._literal("names")
        if not isinstance(names, dict | list | tuple):
            return None
        numbered = {str(key): name for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}
        numbers = list(map(str, range(classes)))
        return [str(numbered[number]) for number in numbers] if numbered.keys() == set(numbers) else None

    @property
    def size(self) -> object:
        return self._literal("imgsz")

    @property
    def licence(self) -> str | None:
        """As in "AGPL-3.0 License (address)", cut to its name."""
        return " ".join(self.entries.get("license", "").split()).partition(" License (")[0][:100] or None
