"""Running the model on a frame's regions, and looking wider where a box reaches the border of one."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from edge.act.matching import Box
from edge.detection.boxes import Detections
from edge.detection.images import Picture
from edge.detection.letterbox import GREY, Letterbox
from edge.detection.shapes import Size
from edge.sources.parts import Part, cut_parts
from edge.stream.regions.merging import Look
from edge.stream.regions.packing import Canvas, Packer, Tile, cost_of
from edge.stream.regions.planner import MOST_COST, Plan
from edge.stream.regions.rectangles import Rect, grown, lies_in, touches
from targets.runtime import Pixels

_BORDER, _OVERHANG = 2, 8  # pixels within which a box has reached it, and by which one may pass the picture's edge
_LEAST_WIDENING = 32
_PART_OF_KNOWN = 0.7  # a cut box with this share in an object that has not changed is a piece of that


def paint(picture: Picture, letterbox: Letterbox, canvases: Sequence[Canvas]) -> list[Pixels]:
    """Each tile holds the pixels that the whole frame's letterbox has in its region."""
    (left, top), (width, height) = letterbox.corner, letterbox.scaled
    painted: list[Pixels] = [np.full((size.height, size.width, 3), GREY, np.uint8) for size, _ in canvases]
    parts, places = [], []
    for pixels, canvas in zip(painted, canvases, strict=True):
        for (x1, y1, x2, y2), x, y in canvas.tiles:
            x, y = x + max(left - x1, 0), y + max(top - y1, 0)
            x1, y1, x2, y2 = max(x1 - left, 0), max(y1 - top, 0), min(x2 - left, width), min(y2 - top, height)
            if x1 < x2 and y1 < y2:
                parts.append(Part((x1 / width, y1 / height, x2 / width, y2 / height), Size(x2 - x1, y2 - y1)))
                places.append(pixels[y : y + y2 - y1, x : x + x2 - x1])
    for place, part in zip(places, cut_parts(picture, parts) if parts else (), strict=True):
        place[...] = part
    return painted


def _in_frame(box: Box, tile: Tile) -> Box:
    across, down = tile.region[0] - tile.x, tile.region[1] - tile.y
    return box[0] + across, box[1] + down, box[2] + across, box[3] + down


def _is_whole(box: Box, region: Rect, letterbox: Letterbox) -> bool:
    """At the picture's own edge a box may reach the border, or pass it a little."""
    (left, top), (width, height), (x1, y1, x2, y2) = letterbox.corner, letterbox.scaled, region
    return (
        box[0] >= x1 + (_BORDER if x1 > left else -_OVERHANG)
        and box[1] >= y1 + (_BORDER if y1 > top else -_OVERHANG)
        and box[2] <= x2 - (_BORDER if x2 < left + width else -_OVERHANG)
        and box[3] <= y2 - (_BORDER if y2 < top + height else -_OVERHANG)
    )


class _Findings:
    """The whole boxes of each region, and what must be seen to complete the others."""

    def __init__(self, plan: Plan, least: float) -> None:
        self._plan, self._least = plan, least
        self.rows: dict[Rect, list[list[float]]] = {}  # a box, its score and its class
        self.wider: list[Box] = []

    def add(self, canvas: Canvas, found: Detections) -> None:
        plan, places = self._plan, [(x, y, x + r[2] - r[0], y + r[3] - r[1]) for r, x, y in canvas.tiles]
        self.rows |= {tile.region: [] for tile in canvas.tiles}
        rows = zip(found.xyxy.tolist(), found.scores.tolist(), found.class_ids.tolist(), strict=True)
        for box, score, class_id in rows:
            core = grown(box, -min(_BORDER, (box[2] - box[0]) / 4, (box[3] - box[1]) / 4))
            under = [(tile, place) for tile, place in zip(canvas.tiles, places, strict=True) if touches(core, [place])]
            if len(under) == 1 and _is_whole(moved := _in_frame(box, tile := under[0][0]), tile.region, plan.letterbox):
                self.rows[tile.region].append([*moved, score, class_id])
            elif score > self._least:
                for tile, (x1, y1, x2, y2) in under:
                    self._widen(_in_frame((max(box[0], x1), max(box[1], y1), min(box[2], x2), min(box[3], y2)), tile))

    def _widen(self, piece: Box) -> None:
        if touches(piece, self._plan.changed) and not lies_in(piece, self._plan.untouched, _PART_OF_KNOWN):
            self.wider.append(grown(piece, max(_LEAST_WIDENING, min(piece[2] - piece[0], piece[3] - piece[1]) / 2)))


def look(
    picture: Picture, plan: Plan, packer: Packer, detect: Callable[[Pixels], Detections | None], least: float
) -> tuple[Look | None, float, float]:
    """The look, or None where only the whole frame will do, and its cost and pixels as shares of a whole frame's.

    A cut box is worth a wider look if it scores above `least`.
    """
    letterbox, findings, canvases = plan.letterbox, _Findings(plan, least), plan.canvases
    whole, cost, share = cost_of(letterbox.canvas), 0.0, 0.0
    for is_last in (False, True):
        for canvas, pixels in zip(canvases or (), paint(picture, letterbox, canvases or ()), strict=True):
            if (found := detect(pixels)) is None:
                return None, cost, share
            findings.add(canvas, found)
            cost += cost_of(canvas.size) / whole
            share += math.prod(canvas.size) / math.prod(letterbox.canvas)
        if not findings.wider:
            break
        regions = packer.cover([*findings.rows, *findings.wider], letterbox.canvas)
        # A region that did not grow is repeated too if a box ran across it, as that may have hidden its own.
        again = [region for region in regions if touches(region, findings.wider)]
        if is_last or (canvases := packer.pack(again, MOST_COST * whole)) is None:
            return None, cost, share
        findings.rows, findings.wider = {old: r for old, r in findings.rows.items() if not touches(old, again)}, []
    rows = np.array([row for rows in findings.rows.values() for row in rows], np.float32).reshape(-1, 6)
    found = Detections(letterbox.within_picture(rows[:, :4]), rows[:, 4], rows[:, 5].astype(np.int64))
    return Look(found, list(findings.rows), plan.changed, cost, least), cost, share
