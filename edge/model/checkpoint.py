"""Our checkpoints: safetensors, with a version and the architecture in the header."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch

from edge.model.architecture import Architecture
from edge.model.importers.darknet import read_darknet
from edge.model.importers.darknet_files import SUFFIXES as DARKNET_SUFFIXES
from edge.model.importers.pickled import read_pickled
from edge.model.network import Network, network_with
from targets.errors import UserError, first_line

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


def write_atomically(path: Path, content: bytes) -> None:
    """A kill or a power cut at any moment leaves either the old file or the new one."""
    aside = path.with_name(f".{path.name}.partial")
    with aside.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    aside.replace(path)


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


def load_checkpoint(path: Path) -> Checkpoint:
    """Read one of ours, a `.pt` or Darknet's files. The network is in evaluation mode."""
    if not path.is_file():
        raise UserError(f"there is no weights file {path}; give a .safetensors, .pt or Darknet .weights")
    with path.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    if is_zip or path.suffix.lower() in DARKNET_SUFFIXES:
        checkpoint = Checkpoint(**(read_pickled if is_zip else read_darknet)(path)._asdict())
    else:
        checkpoint = _read_safetensors(path)
    if not all(tensor.isfinite().all() for tensor in checkpoint.network.state_dict().values()):
        raise UserError(f"{path} has weights that are NaN or infinite; use an earlier checkpoint of the run")
    checkpoint.network.eval()
    return checkpoint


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
