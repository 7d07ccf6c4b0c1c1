"""The result type, and box geometry. Boxes are x1, y1, x2, y2 throughout."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.detection.drawing import draw_detections
from edge.detection.images import Picture
from edge.detection.inputs import Image, as_picture
from targets.errors import UserError
from targets.runtime import Pixels

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
NO_TRACK = -1  # the track id of a detection whose track is not yet confirmed, as in supervision and MOT files


@dataclass(frozen=True, eq=False, repr=False)
class Detections:
    """The objects in one image. Indexing and iterating give `Detections` too; one of a single object has a `label`."""

    xyxy: Floats  # (n, 4)
    scores: Floats  # (n,)
    class_ids: Indices  # (n,)
    class_names: Sequence[str] = ()  # all of the model's
    track_ids: Indices | None = None  # (n,)
    picture: Picture | None = None  # what `plot` draws on

    @staticmethod
    def empty() -> "Detections":
        return Detections(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))

    @staticmethod
    def join(parts: Sequence["Detections"]) -> "Detections":
        if len(parts) < 2:
            return parts[0] if parts else Detections.empty()
        return Detections(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.class_ids for part in parts]),
            parts[0].class_names,
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: int | np.integer[Any] | slice | list[int] | NDArray[Any]) -> "Detections":
        rows = [int(chosen)] if isinstance(chosen, (int, np.integer)) else chosen
        ids = None if self.track_ids is None else self.track_ids[rows]
        return Detections(self.xyxy[rows], self.scores[rows], self.class_ids[rows], self.class_names, ids, self.picture)

    def __iter__(self) -> Iterator["Detections"]:
        return (self[row : row + 1] for row in range(len(self)))

    @property
    def labels(self) -> list[str]:
        """Each object's class name, or its class number where the names are not known."""
        return [self.class_names[index] if self.class_names else str(index) for index in self.class_ids.tolist()]

    def _only(self, values: Sequence[Any]) -> Any:
        if len(values) != 1:
            raise UserError(f"there are {len(values)} detections here, and not one; take found[0], or loop over them")
        return values[0]

    @property
    def box(self) -> tuple[float, ...]:
        return tuple(self._only(self.xyxy.tolist()))

    @property
    def score(self) -> float:
        return float(self._only(self.scores.tolist()))

    @property
    def class_id(self) -> int:
        return int(self._only(self.class_ids.tolist()))

    @property
    def label(self) -> str:
        return str(self._only(self.labels))

    @property
    def track_id(self) -> int | None:
        """None without tracking, and until the track is confirmed."""
        track_id = NO_TRACK if self.track_ids is None else self._only(self.track_ids.tolist())
        return None if track_id == NO_TRACK else track_id

    def to_dict(self) -> dict[str, Any]:
        """Plain values, named and rounded as in the runner's JSON lines."""
        rows = [
            {"class_id": each.class_id, "label": each.label, "score": round(each.score, 4)}
            | {"box": [round(side, 1) for side in each.box]}
            | ({} if self.track_ids is None else {"track_id": each.track_id})
            for each in self
        ]
        return {"detections": rows}

    def __repr__(self) -> str:
        if not len(self):
            return "no detections"
        rows = [["label", "score", "x1", "y1", "x2", "y2", "track"]]
        for each in self:
            rows.append([each.label, f"{each.score:.2f}", *(f"{x:.0f}" for x in each.box), str(each.track_id or "-")])
        names, *numbers = list(zip(*rows, strict=True))[: -1 if self.track_ids is None else None]
        columns = [np.char.ljust(names, max(map(len, names)))]
        columns += [np.char.rjust(column, max(map(len, column))) for column in numbers]
        return "\n".join(map("  ".join, zip(*columns, strict=True)))

    def plot(self, image: Image | None = None, *, rgb: bool = False) -> Pixels:
        """A copy of the image with labelled boxes. With `rgb`, the arrays in and out are RGB and not BGR."""
        picture = self.picture if image is None else as_picture(image, rgb=rgb)
        if picture is None:
            raise UserError("these detections do not hold their image; give it, as in plot(image)")
        names = self.class_names or list(map(str, range(self.class_ids.max(initial=0) + 1)))
        drawn = draw_detections(picture.bgr(), self, names, track_ids=self.track_ids)
        return np.ascontiguousarray(drawn[..., ::-1]) if rgb else drawn


def box_iou(first: Floats, second: Floats) -> Floats:
    """Intersection over union of every pair: (n, 4) and (m, 4) give (n, m)."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = sides.clip(min=0).prod(axis=2)
    first_area, second_area = ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second))
    iou: Floats = shared / np.maximum(first_area[:, None] + second_area - shared, 1e-9)
    return iou
