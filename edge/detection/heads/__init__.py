"""A head is the one thing that differs between families of detector. `edge.training.heads` has each one's loss."""

from collections.abc import Mapping
from typing import Any

from edge.detection.heads.anchored import AnchorHead
from edge.detection.heads.base import Head
from edge.detection.heads.dense import DenseHead
from edge.detection.heads.distance import DistanceHead
from edge.detection.heads.yolox import YoloxHead

__all__ = ["AnchorHead", "DenseHead", "DistanceHead", "Head", "YoloxHead", "head_from_json", "with_tuples"]

_KINDS: dict[str, type[Head]] = {
    "yolov1": DenseHead,
    **dict.fromkeys(("yolov2", "yolov3", "yolov4", "yolov5"), AnchorHead),
    "yolox": YoloxHead,
    "distance": DistanceHead,
}


def with_tuples(value: Any) -> Any:
    """JSON turns tuples into lists."""
    return tuple(map(with_tuples, value)) if isinstance(value, list) else value


def head_from_json(record: Mapping[str, Any]) -> Head:
    if record["rule"] not in _KINDS:
        raise ValueError(f"unknown decoding rule {record['rule']!r}")
    # Format 1 also says whether a head is dense, which its rule implies.
    fields = {key: with_tuples(value) for key, value in record.items() if key != "dense"}
    for key in fields.keys() & {"stride", "bins"}:  # some JSON tools write 32 as 32.0
        if not (isinstance(count := fields[key], int | float) and count >= 1 and count % 1 == 0):
            raise ValueError(f"{key} is {count!r}, and not a positive whole number")
        fields[key] = int(count)
    return _KINDS[record["rule"]](**fields)
