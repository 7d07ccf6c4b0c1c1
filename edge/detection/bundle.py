"""The bundle: a folder that holds a converted model and describes itself. docs/bundle.md has the format."""

import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edge.detection.decoding import Head
from edge.detection.shapes import Size
from edge.detection.thin_head import ThinHead
from targets import TARGETS
from targets.errors import UserError
from targets.held_file import HeldFile
from targets.runtime import InputShape

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
HEAD_WEIGHTS = "heads.npz"
MAX_MANIFEST_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Bundle:
    folder: Path
    target: str
    class_names: tuple[str, ...]
    sizes: tuple[Size, ...]
    heads: tuple[ThinHead, ...]
    model_file: str
    companion_files: tuple[str, ...] = ()  # further files that the runtime reads
    pixels_per_column: int = 1  # the model reads a row's bytes as this many pixels side by side
    origin: Mapping[str, Any] = field(default_factory=dict)  # the weights, and what they were calibrated on
    held: Mapping[Path, HeldFile] = field(default_factory=dict)  # the files as `read_bundle` checked them

    def file(self, name: str) -> HeldFile:
        return self.held.get(self.folder / name) or HeldFile(self.folder / name)

    def input_shape(self, size: Size) -> InputShape:
        return input_shape(size, self.pixels_per_column)


def input_shape(size: Size, pixels_per_column: int) -> InputShape:
    return 1, size.height, size.width // pixels_per_column, 3 * pixels_per_column


def head_from_json(record: Mapping[str, Any]) -> Head:
    anchors = tuple((float(width), float(height)) for width, height in record["anchors"])
    return Head(**{**record, "anchors": anchors})


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_bundle(bundle: Bundle, other_files: Iterable[str] = ()) -> None:
    """Describe a folder that already holds the model file and `other_files`, which are hashed too."""
    arrays: dict[str, Any] = {}
    for thin in bundle.heads:
        arrays |= {f"{thin.head.name}.weight": thin.weight, f"{thin.head.name}.bias": thin.bias}
    np.savez(bundle.folder / HEAD_WEIGHTS, **arrays)
    files = (bundle.model_file, *bundle.companion_files, HEAD_WEIGHTS, *other_files)
    manifest = {
        "format_version": FORMAT_VERSION,
        "target": bundle.target,
        "class_names": bundle.class_names,
        "input": {"layout": "NHWC BGR uint8", "sizes": bundle.sizes, "pixels_per_column": bundle.pixels_per_column},
        "heads": [
            {
                "decoding": asdict(thin.head),
                "features": thin.features,
                "gate": thin.gate,
                "gate_scale": thin.gate_scale,
                "gate_zero": thin.gate_zero,
            }
            for thin in bundle.heads
        ],
        "model": bundle.model_file,
        "companions": bundle.companion_files,
        "files": {name: _sha256(bundle.folder / name) for name in files},
        "origin": bundle.origin,
    }
    (bundle.folder / MANIFEST).write_text(json.dumps(manifest, indent=1, ensure_ascii=False), encoding="utf-8")


def read_bundle(folder: Path) -> Bundle:
    """Open a bundle, after checking every file against its hash."""
    path = folder / MANIFEST
    if not path.is_file():
        raise UserError(f"{folder} is not a bundle, as it has no {MANIFEST}; give the folder that a conversion wrote")
    try:
        if path.stat().st_size > MAX_MANIFEST_BYTES:
            raise ValueError(f"{MANIFEST} is over {MAX_MANIFEST_BYTES >> 20} MB")
        return _parse(folder, json.loads(path.read_bytes()))
    except PermissionError as error:
        raise UserError(f"cannot read {error.filename}; give this user read access to the bundle") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{MANIFEST} lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(f"the bundle {folder} is damaged ({cause}); copy or convert it again") from error


def _parse(folder: Path, manifest: Mapping[str, Any]) -> Bundle:
    if manifest["format_version"] != FORMAT_VERSION:
        raise UserError(
            f"{folder} has bundle format {manifest['format_version']!r}, and this release reads {FORMAT_VERSION}; "
            "upgrade edge-yolo"
        )
    if manifest["target"] not in TARGETS:
        raise ValueError(f"unknown target {manifest['target']!r}")
    hashes, held = manifest["files"], {}
    for name in {manifest["model"], *manifest["companions"], HEAD_WEIGHTS, *hashes}:
        if Path(name).name != name or not (folder / name).is_file():
            raise ValueError(f"{name} is missing")
        held[folder / name] = file = HeldFile(folder / name)
        if file.sha256 != hashes[name]:
            raise ValueError(f"{name} does not match its hash")
    with np.load(io.BytesIO(held[folder / HEAD_WEIGHTS].read())) as arrays:
        heads = tuple(
            ThinHead(
                head_from_json(record["decoding"]),
                record["features"],
                record["gate"],
                arrays[f"{record['decoding']['name']}.weight"],
                arrays[f"{record['decoding']['name']}.bias"],
                float(record["gate_scale"]),
                float(record["gate_zero"]),
            )
            for record in manifest["heads"]
        )
    class_names = tuple(map(str, manifest["class_names"]))
    sizes = tuple(Size(int(width), int(height)) for width, height in manifest["input"]["sizes"])
    if not heads or not sizes:
        raise ValueError("it lists no head or no input size")
    if any(len(thin.bias) != thin.head.predictions * (5 + len(class_names)) for thin in heads):
        raise ValueError("its class names and anchors do not fit its heads")
    model = manifest["model"], tuple(manifest["companions"]), int(manifest["input"]["pixels_per_column"])
    return Bundle(folder, manifest["target"], class_names, sizes, heads, *model, manifest["origin"], held)
