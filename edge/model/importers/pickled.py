"""Reading `.pt` checkpoints, which pickle whole modules, without running any of that pickle."""

from pathlib import Path
from typing import Any

import torch

from edge.model.architecture import IMAGE
from edge.model.importers import Imported, boxes_only, long_side
from edge.model.importers.blocks import Blocks, Unsupported, children, kind_of
from edge.model.network import network_with
from targets.errors import UserError

_FAMILIES = "a YOLOv5 (4.0 or later), v5u, v8, 11 or 26 model"


class _Inert:
    """Stands in for every class and function that a pickle names: it keeps attributes, and does nothing."""

    def __init__(self, *_arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)
            for group in ("_modules", "_parameters", "_buffers"):
                vars(self).update(state.get(group, {}))


def _unpickle(path: Path) -> Any:
    try:
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        stand_ins: list[Any] = [(type(name.rpartition(".")[2], (_Inert,), {}), name) for name in names]
        with torch.serialization.safe_globals(stand_ins):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises half a dozen types for a damaged archive
        raise UserError(f"{path} is truncated or is not a YOLO checkpoint; download or copy it again") from error


def _training_size(saved: Any) -> object:
    if not isinstance(saved, dict):
        return None
    options = saved.get("train_args") or saved.get("opt") or {}
    options = getattr(options, "__dict__", options)  # a Namespace, in some releases
    early = options.get("img_size")  # early YOLOv5 lists the size for training, and then that for testing
    return options.get("imgsz") or (early[0] if isinstance(early, list | tuple) else early)


def read_pickled(path: Path) -> Imported:
    saved, blocks = _unpickle(path), Blocks()
    outputs: list[str] = []
    try:
        model = (saved.get("ema") or saved["model"]) if isinstance(saved, dict) else saved
        for number, module in enumerate(children(model.model)):
            positions = [module.f] if isinstance(module.f, int) else module.f
            sources = [outputs[position] for position in positions] if outputs else [IMAGE]
            outputs.append(blocks.layer(module, f"layer{number}", sources))
        if not blocks.net.heads:
            raise UserError(f"{path} has no Detect layer; give {_FAMILIES} for detection")
        names = [str(model.names[index]) for index in range(module.nc)]
        network = network_with(blocks.net.finish("imported", names), blocks.state)
    except Unsupported as error:
        raise UserError(f"{path}: layer {len(outputs)} is {error}, which is not supported; give {_FAMILIES}") from error
    except (AttributeError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{path} holds no whole YOLO model; give the best.pt or last.pt of {_FAMILIES}") from error
    notes = boxes_only(kind_of(module).removesuffix("26"))
    return Imported(network, long_side(_training_size(saved), network.architecture.size_multiple), "AGPL-3.0", notes)
