"""The bundle: a folder that holds a converted model and describes itself. docs/bundle.md has the format."""

import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge.detection.branch import Branch, PatchConv
from edge.detection.heads import head_from_json
from edge.detection.shapes import Size, input_sizes
from edge.detection.thin_head import ThinHead
from targets import TARGETS
from targets.errors import UserError
from targets.held_file import HeldFile
from targets.runtime import InputShape

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
HEAD_WEIGHTS = "heads.npz"
MAX_MANIFEST_BYTES = 16 << 20


class SizeAccuracy(NamedTuple):
    """What the conversion measured at one input size, in percent."""

    input_size: str
    agreement: float | None  # with float at the bundle's own size
    map: float | None  # mAP50-95, where there were labels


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
    resizable: bool = True  # whether the model file runs at other sizes than those that it was converted for
    attention: bool = False  # whether it has such layers, through which all of the picture bears on each score
    accuracy: tuple[SizeAccuracy, ...] = ()

    def file(self, name: str) -> HeldFile:
        return self.held.get(self.folder / name) or HeldFile(self.folder / name)

    def input_shape(self, size: Size) -> InputShape:
        return input_shape(size, self.pixels_per_column)

    @property
    def size_multiple(self) -> int:
        """Input sides must be multiples of this."""
        return max(thin.head.stride for thin in self.heads)

    def at_size(self, input_size: int | str | None) -> "Bundle":
        """The same model with other inputs, written as 416 or "1920x1088". None leaves them as they are."""
        if input_size is None:
            return self
        sizes = tuple(input_sizes(str(input_size), self.size_multiple))
        if self.resizable:
            return replace(self, sizes=sizes)
        if self.sizes[0] not in sizes:
            raise UserError(
                f"the model in {self.folder} takes {self.sizes[0]} alone; "
                f"leave the input size out, or convert it again with --size {input_size}"
            )
        return self


def input_shape(size: Size, pixels_per_column: int) -> InputShape:
    return 1, size.height, size.width // pixels_per_column, 3 * pixels_per_column


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_bundle(bundle: Bundle, other_files: Iterable[str] = ()) -> None:
    """Describe a folder that already holds the model file and `other_files`, which are hashed too."""
    arrays: dict[str, Any] = {}
    for thin in bundle.heads:
        for name, branch in zip(thin.head.outputs, thin.branches, strict=True):
            arrays |= {f"{name}.weight": branch.weight, f"{name}.bias": branch.bias}
            for index, conv in enumerate(branch.convs):
                arrays |= {f"{name}.{index}.{key}": value for key, value in conv._asdict().items()}
    np.savez(bundle.folder / HEAD_WEIGHTS, **arrays)
    files = (bundle.model_file, *bundle.companion_files, HEAD_WEIGHTS, *other_files)
    manifest = {
        "format_version": FORMAT_VERSION,
        "target": bundle.target,
        "class_names": bundle.class_names,
        "input": {
            "layout": "NHWC BGR uint8",
            "sizes": bundle.sizes,
            "resizable": bundle.resizable,
            "pixels_per_column": bundle.pixels_per_column,
        },
        "heads": [
            {
                "decoding": asdict(thin.head),
                "features": [branch.features for branch in thin.branches],
                "gate": thin.gate,
                "gate_scale": thin.gate_scale,
                "gate_zero": thin.gate_zero,
            }
            for thin in bundle.heads
        ],
        "attention": bundle.attention,
        "model": bundle.model_file,
        "companions": bundle.companion_files,
        "files": {name: _sha256(bundle.folder / name) for name in files},
        "origin": bundle.origin,
        "accuracy": [each._asdict() for each in bundle.accuracy],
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
    except json.JSONDecodeError as error:
        raise UserError(f"{path} is damaged, as it is not JSON ({error}); correct it, or copy it again") from error
    except PermissionError as error:
        raise UserError(f"cannot read {error.filename}; give this user read access to the bundle") from error
    except (ValueError, KeyError, ArithmeticError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{MANIFEST} lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(f"the bundle {folder} is damaged ({cause}); copy or convert it again") from error


def _branch(name: str, features: str, arrays: Mapping[str, Any]) -> Branch:
    convs: list[PatchConv] = []
    while f"{name}.{len(convs)}.weight" in arrays:
        convs.append(PatchConv(*(arrays[f"{name}.{len(convs)}.{key}"] for key in PatchConv._fields)))
    return Branch(features, arrays[f"{name}.weight"], arrays[f"{name}.bias"], tuple(convs))


def _thin_head(record: Mapping[str, Any], arrays: Mapping[str, Any], classes: int) -> ThinHead:
    head, features = head_from_json(record["decoding"]), record["features"]
    names = zip(head.outputs, [features] if isinstance(features, str) else features, strict=True)  # format 1 has one
    branches = tuple(_branch(name, read, arrays) for name, read in names)
    order = head.logit_order(classes)
    if tuple(len(branch.bias) for branch in branches) != ((len(order),) if order else head.widths(classes)):
        raise ValueError("its class names do not fit its heads")
    return ThinHead(head, branches, record["gate"], float(record["gate_scale"]), float(record["gate_zero"]))


def _takes_one_size(heads: Iterable[ThinHead], model: HeldFile) -> bool:
    """For format 1, which does not say. Dense layers and YOLOv2's reorg, which leaves a name behind, fix the size."""
    return any(thin.head.fixed_size or thin.head.rule == "yolov2" for thin in heads) or b"_scattered" in model.read()


def _size_accuracy(record: Mapping[str, Any]) -> SizeAccuracy:
    agreement, score = (None if record[key] is None else float(record[key]) for key in ("agreement", "map"))
    return SizeAccuracy(str(record["input_size"]), agreement, score)


def _flag(record: Mapping[str, Any], key: str) -> bool | None:
    if (value := record.get(key)) is None or isinstance(value, bool):
        return value
    raise ValueError(f"{key} is {value!r}, and not true or false")


def _parse(folder: Path, manifest: Mapping[str, Any]) -> Bundle:
    if (version := int(manifest["format_version"])) not in range(1, FORMAT_VERSION + 1):
        raise UserError(
            f"{folder} has bundle format {version}, and this release reads up to {FORMAT_VERSION}; upgrade edge-yolo"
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
        heads = tuple(_thin_head(record, arrays, len(manifest["class_names"])) for record in manifest["heads"])
    sizes = tuple(Size(int(width), int(height)) for width, height in manifest["input"]["sizes"])
    if not heads or not sizes:
        raise ValueError("it lists no head or no input size")
    resizable = _flag(manifest["input"], "resizable")
    if resizable is None:
        resizable = len(sizes) > 1 or not _takes_one_size(heads, held[folder / manifest["model"]])
    return Bundle(
        folder=folder,
        target=manifest["target"],
        class_names=tuple(map(str, manifest["class_names"])),
        sizes=sizes,
        heads=heads,
        model_file=manifest["model"],
        companion_files=tuple(manifest["companions"]),
        pixels_per_column=int(manifest["input"]["pixels_per_column"]),
        origin=manifest["origin"],
        held=held,
        resizable=resizable,
        attention=bool(_flag(manifest, "attention")),
        accuracy=tuple(map(_size_accuracy, manifest.get("accuracy", ()))),
    )
