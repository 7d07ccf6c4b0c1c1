"""Our checkpoints: safetensors, with a version and the architecture in the header."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch

from edge.data.class_names import read_names
from edge.model.architecture import Architecture
from edge.model.downloads import is_official
from edge.model.importers import Imported, numbered_classes
from edge.model.importers.darknet import read_darknet
from edge.model.importers.darknet_files import SUFFIXES as DARKNET_SUFFIXES
from edge.model.importers.pickled import read_pickled
from edge.model.network import Network, network_with
from edge.model.releases import COCO_NAMES
from edge.scratch import write_atomically
from targets.errors import UserError, first_line, install_command

FORMAT_VERSION = 2
_HEADER_KEY = "edge-yolo"


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    size: str | None = None  # what it was trained at, as `--size` takes it
    dataset: str | None = None  # the absolute path of what it was trained on
    licence: str | None = None  # inherited from the weights that it started as
    recording: str | None = None  # the absolute path of the recording that it was tuned to
    fingerprint: str | None = None  # of the images that it was trained on
    notes: tuple[str, ...] = ()  # what the user should know of an import


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "architecture": asdict(checkpoint.network.architecture),
        "size": checkpoint.size,
        "dataset": checkpoint.dataset,
        "licence": checkpoint.licence,
        "scene": checkpoint.recording,
        "fingerprint": checkpoint.fingerprint,
    }
    tensors = {name: tensor.cpu().contiguous() for name, tensor in checkpoint.network.state_dict().items()}
    write_atomically(path, safetensors.torch.save(tensors, {_HEADER_KEY: json.dumps(header)}))


def load_checkpoint(path: Path, names: Path | None = None) -> Checkpoint:
    """Read one of ours, a `.pt`, an `.onnx` or Darknet's files. The network is in evaluation mode.

    `names` is a file of class names, one a line, which replace any that the weights have.
    """
    if not path.is_file():
        cure = "give a .safetensors, .pt, .onnx or Darknet .weights, or an official name such as yolo26n"
        raise UserError(f"there is no weights file {path}; {cure}")
    imported = _import(path, find_names=names is None)
    checkpoint = Checkpoint(**imported._asdict()) if imported else _read_safetensors(path)
    network = checkpoint.network.eval()
    if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
        raise UserError(f"{path} has weights that are NaN or infinite; use an earlier checkpoint of the run")
    own = network.architecture.class_names
    is_unnamed = imported is not None and own == numbered_classes(len(own))
    if names:
        if len(given := read_names(names)) != len(own):
            raise UserError(f"{names} has {len(given)} names, and {path} has {len(own)} classes; give one name a line")
        network.architecture = replace(network.architecture, class_names=given)
    elif is_unnamed and is_official(path):
        network.architecture = replace(network.architecture, class_names=COCO_NAMES)
    elif is_unnamed:
        note = "These weights name no classes, so the classes are numbers. To name them, give --names a file of names."
        return replace(checkpoint, notes=(*checkpoint.notes, note))
    return checkpoint


def _import(path: Path, find_names: bool) -> Imported | None:
    """None unless it is another program's file."""
    with path.open("rb") as file:
        if file.read(4) == b"PK\x03\x04":
            return read_pickled(path)
    if path.suffix.lower() in DARKNET_SUFFIXES:
        return read_darknet(path, find_names)
    if path.suffix.lower() != ".onnx":
        return None
    try:
        from edge.model.importers.onnx import read_onnx
    except ModuleNotFoundError as error:
        raise UserError(f"reading ONNX needs the {error.name} package; run: {install_command('convert')}") from error
    return read_onnx(path)


def weights_bytes(path: Path) -> bytes:
    """For a hash of weights that have loaded: their file, and then any files that an ONNX model keeps beside it."""
    if path.suffix.lower() != ".onnx":
        return path.read_bytes()
    from edge.model.importers.onnx.files import external_files

    return b"".join(file.read_bytes() for file in (path, *external_files(path)))


def read_header(path: Path, key: str, newest: int) -> dict[str, Any]:
    """The JSON that a safetensors file of ours holds under `key`, in a format no later than `newest`."""
    with safetensors.safe_open(path, "pt") as file:
        if key not in (metadata := file.metadata() or {}):
            raise UserError(f"{path} is not an edge-yolo checkpoint of this kind; give the file that training wrote")
    header: dict[str, Any] = json.loads(metadata[key])
    if (version := header["format_version"]) not in range(1, newest + 1):
        raise UserError(f"{path} has format {version}, and this release reads up to {newest}; upgrade edge-yolo")
    return header


def _read_safetensors(path: Path) -> Checkpoint:
    try:
        header = read_header(path, _HEADER_KEY, FORMAT_VERSION)
        network = network_with(Architecture.from_json(header["architecture"]), safetensors.torch.load_file(path))
        optional = header.get("scene"), header.get("fingerprint")
        return Checkpoint(network, header["size"], header["dataset"], header["licence"], *optional)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"{path} is truncated or is not a checkpoint ({first_line(error)}); copy it again") from error
