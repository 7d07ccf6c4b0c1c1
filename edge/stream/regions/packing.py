"""Laying regions out, unscaled, on a few small canvases."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from edge.act.matching import Box, area
from edge.detection.bundle import Bundle
from edge.detection.shapes import Size
from edge.stream.regions.rectangles import Rect, disjoint_cover, grown

_RUN_PIXELS = 30_000  # starting the model and decoding its outputs take as long as so many more pixels
_CONTEXT_MARGINS = (32, 16)
_LARGE_INPUT, _FOR_DISTANT_OBJECTS = 1280, ((0.3, 0.2), (0.45, 0.3))  # such an input gets these smaller shapes too
_LEAST_GRID, _COARSEST = 16, 32


class Tile(NamedTuple):
    region: Rect
    x: int  # where it lies on the canvas
    y: int


class Canvas(NamedTuple):
    size: Size
    tiles: list[Tile]


def cost_of(size: Size) -> int:
    """In pixels."""
    return size.width * size.height + _RUN_PIXELS


def _fill(size: Size, regions: Sequence[Rect]) -> tuple[Canvas, list[Rect], int]:
    """Put each in the smallest free space that holds it. Also gives those left over, and the area placed."""
    spaces, tiles, rest, placed = [(0, size.width, size.height, 0, 0)], [], [], 0
    for region in regions:
        width, height = region[2] - region[0], region[3] - region[1]
        for space in spaces:
            _, across, down, x, y = space
            if width <= across and height <= down:
                break
        else:
            rest.append(region)
            continue
        tiles.append(Tile(region, x, y))
        placed += width * height
        # The cut leaves the larger of the two remaining spaces as large as it can be.
        beside, below = (down, width) if (across - width) * down >= across * (down - height) else (height, across)
        spaces.remove(space)
        spaces.append(((across - width) * beside, across - width, beside, x + width, y))
        spaces.append((below * (down - height), below, down - height, x, y + height))
        spaces.sort()
    return Canvas(size, tiles), rest, placed


def _tallest_first(regions: Sequence[Rect]) -> list[Rect]:
    return sorted(regions, key=lambda rect: (rect[1] - rect[3], rect[0] - rect[2]))


class Packer(NamedTuple):
    sizes: Sequence[Size]  # of the canvases, smallest first
    grid: int = _LEAST_GRID  # an object that is moved by a multiple of this falls on the finer heads' cells as before

    @staticmethod
    def of(bundle: Bundle, shapes: Sequence[tuple[float, float]]) -> "Packer":
        """`shapes` are widths and heights as shares of the input's long side."""
        step, side = bundle.size_multiple, max(map(max, bundle.sizes))
        if shapes and side >= _LARGE_INPUT:
            shapes = [*shapes, *_FOR_DISTANT_OBJECTS]
        sizes = {Size(*(max(2, round(share * side / step)) * step for share in shape)) for shape in shapes}
        grid = min(step, max(_LEAST_GRID, min(thin.head.stride for thin in bundle.heads)))
        return Packer(sorted(sizes, key=lambda size: (math.prod(size), size)) if bundle.resizable else (), grid)

    def cover(self, boxes: Iterable[Box], frame: Size) -> list[Rect]:
        return disjoint_cover(boxes, frame, self.grid)

    def pack(self, regions: Sequence[Rect], budget: float) -> list[Canvas] | None:
        """Canvases that hold every region and cost no more than `budget`, or None."""
        rest, needed = _tallest_first(regions), sum(map(area, regions))
        best: list[Canvas] | None = None if rest else []
        filled: list[Canvas] = []
        # At each step, finish with one canvas if that is the cheapest way so far, and try going on with the fullest.
        while rest and needed + _RUN_PIXELS <= budget:
            partial = []
            for size in self.sizes:
                if (cost := cost_of(size)) > budget:
                    break
                if rest[0][2] - rest[0][0] > size.width or rest[0][3] - rest[0][1] > size.height:
                    continue
                canvas, left_over, placed = _fill(size, rest)
                if not left_over:
                    best, budget = [*filled, canvas], cost - 1
                    break
                partial.append((placed / cost, canvas, left_over, placed))
            if not partial:
                break
            _, canvas, rest, placed = max(partial)
            filled.append(canvas)
            needed, budget = needed - placed, budget - cost_of(canvas.size)
        return best

    def with_context(self, canvas: Canvas, frame: Size) -> Canvas:
        """Spend the room that is left on what lies around the regions, which helps the model and costs it nothing."""
        regions, (width, height) = [tile.region for tile in canvas.tiles], canvas.size
        lefts, tops, rights, bottoms = zip(*regions, strict=True)
        across, down = (min(lefts), max(rights)), (min(tops), max(bottoms))
        if across[1] - across[0] <= width and down[1] - down[0] <= height:
            (x1, x2), (y1, y2) = self._span(*across, width, frame.width), self._span(*down, height, frame.height)
            return Canvas(canvas.size, [Tile((x1, y1, x2, y2), 0, 0)])
        for margin in _CONTEXT_MARGINS:
            if sum(map(area, wider := [grown(region, margin) for region in regions])) < width * height:
                roomier, left_over, _ = _fill(canvas.size, _tallest_first(self.cover(wider, frame)))
                if not left_over:
                    return roomier
        return canvas

    def _span(self, low: int, high: int, length: int, limit: int) -> tuple[int, int]:
        """Around `low` to `high`. If it can, it starts on the coarsest head's cells, as the whole frame does."""
        starts = range(max(high - length, 0), min(low, max(limit - length, 0)) + 1, self.grid)
        start = min(starts, key=lambda at: (at % _COARSEST > 0, abs(2 * at + length - low - high)))
        return start, min(start + length, limit)
