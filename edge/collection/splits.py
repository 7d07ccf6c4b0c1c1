"""Which new frames validate. Neighbours in time look alike, so they must share a split, in later runs too."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence

from edge.collection.pool import Candidate
from edge.stretches import VALIDATION_SHARE, stretches

_NEAR_SECONDS = 2


def choose_splits(frames: Sequence[Candidate], earlier: Iterable[tuple[str, float, str]]) -> dict[Candidate, str]:
    """In order of time. `earlier` has the source, the seconds and the split of each frame that is in the set."""
    timelines = defaultdict(list)
    for source, seconds, split in sorted(earlier):
        timelines[source].append((seconds, split))
    splits, fresh = {}, []
    for frame in sorted(frames, key=lambda frame: (frame.source, frame.seconds)):
        place = bisect(timelines[frame.source], (frame.seconds, ""))
        around = timelines[frame.source][max(place - 1, 0) : place + 1]
        gaps = [(abs(seconds - frame.seconds), split) for seconds, split in around]
        gap, splits[frame] = min(gaps, default=(math.inf, "train"))
        if len(around) < 2 and gap > _NEAR_SECONDS:  # it lies beyond the stretch that the set covers
            fresh.append(frame)
    count = max(round(len(fresh) * VALIDATION_SHARE), 1) if len(fresh) > 1 else 0
    held_out = set(stretches(len(fresh), count))
    return splits | {frame: "val" if index in held_out else "train" for index, frame in enumerate(fresh)}
