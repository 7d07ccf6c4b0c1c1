"""Whether a polygon is simple, so that its inside is what its outline suggests."""

import numpy as np

from edge.act.settings import Points


def crosses_itself(points: Points) -> bool:
    """Whether two sides that are not neighbours meet. A point that is given twice in a row counts once."""
    starts = np.rint(np.array(points) * 1e6).astype(np.int64)  # whole numbers, so that "on a side" is exact
    starts = starts[(starts != np.roll(starts, 1, axis=0)).any(axis=1)]
    ends = np.roll(starts, -1, axis=0)
    along = (ends - starts)[:, None]
    sides = [
        np.sign(along[..., 0] * offsets[..., 1] - along[..., 1] * offsets[..., 0])
        for offsets in (starts - starts[:, None], ends - starts[:, None])
    ]
    straddles = sides[0] * sides[1] <= 0
    reaches = (np.minimum(starts, ends)[:, None] <= np.maximum(starts, ends)).all(axis=2)  # for sides in one row
    meets = np.triu(straddles & straddles.T & reaches & reaches.T, 2)
    meets[:1, -1:] = False  # the last side is the first one's neighbour
    return bool(meets.any())
