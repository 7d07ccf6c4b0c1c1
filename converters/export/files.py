"""What an export says of itself, and how it takes the place of an earlier one and of nothing else."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import onnx
import yaml
from google.protobuf.message import DecodeError

from converters.publishing import parents_of
from edge import __version__
from edge.detection.shapes import Size
from edge.model.checkpoint import Checkpoint
from edge.scratch import scratch_folder
from targets.errors import UserError

FORMAT_VERSION = 1
VERSION_KEY = "edge_yolo_export"
METADATA, LABELS, MODEL = "metadata.yaml", "labels.txt", "model.xml"  # in OpenVINO's folder
FOLDER_ENDING = "_openvino_model"  # by which Ultralytics knows the format


def metadata(checkpoint: Checkpoint, size: Size) -> dict[str, Any]:
    """Under the keys that Ultralytics' exports have made usual."""
    architecture = checkpoint.network.architecture
    return {
        VERSION_KEY: FORMAT_VERSION,
        "description": f"{architecture.name}, exported by edge-yolo {__version__}",
        **({"license": checkpoint.licence} if checkpoint.licence else {}),
        "task": "detect",
        "stride": architecture.size_multiple,
        "batch": 1,
        "channels": 3,
        "imgsz": [size.height, size.width],
        "end2end": False,
        "names": dict(enumerate(architecture.class_names)),
    }


def label_map(class_names: Sequence[str]) -> bytes:
    """For Frigate. Without the numbers, it would take a first name that is a number for one."""
    return "".join(f"{number} {' '.join(name.split())}\n" for number, name in enumerate(class_names)).encode()


def check_label_map(path: Path, class_names: Sequence[str], earlier: Mapping[str, Any]) -> None:
    """People rename classes in that file, and their changes must not be lost."""
    ours = label_map(class_names), label_map(list(earlier.get("names", {}).values()))
    if path.exists() and path.read_bytes() not in ours:
        raise UserError(f"{path} is not as an export wrote it, so it is not replaced; give another --out, or move it")


def _not_an_export(path: Path, kind: str) -> UserError:
    return UserError(f"{path} is not {kind} that edge-yolo exported, so it is not replaced; give another --out")


def earlier_onnx(path: Path) -> dict[str, Any]:
    """The metadata of the export at `path`, or none if the place is free."""
    if not path.exists():
        return {}
    with suppress(DecodeError, KeyError, ValueError, SyntaxError):
        if path.is_file() and path.stat().st_size <= onnx.checker.MAXIMUM_PROTOBUF:
            said = {entry.key: entry.value for entry in onnx.load_from_string(path.read_bytes()).metadata_props}
            return {key: ast.literal_eval(said[key]) for key in (VERSION_KEY, "names")}
    raise _not_an_export(path, "an ONNX file")


def earlier_openvino(folder: Path) -> dict[str, Any]:
    """Likewise. An empty folder is free."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return {}
    with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
        said = yaml.safe_load((folder / METADATA).read_bytes())
        return {VERSION_KEY: said[VERSION_KEY], "names": dict(said["names"])}
    raise _not_an_export(folder, "an OpenVINO folder")


def openvino_files(folder: Path) -> set[str]:
    return {METADATA, LABELS, MODEL, "model.bin"} if earlier_openvino(folder) else set()


@contextmanager
def publishing_file(path: Path) -> Iterator[Path]:
    """Gives a path beside `path`, whose file takes its place if the block succeeds."""
    path = path.resolve()
    with parents_of(path), scratch_folder(path.parent) as scratch:
        yield scratch / "new"
        (scratch / "new").replace(path)
