"""Choosing a fixed number of frames from footage of any length, in one pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.detection.boxes import Detections
from edge.detection.shapes import Size
from targets.runtime import Pixels

THUMBNAIL = Size(64, 48)
LEAST_CHANGE = 16  # levels of a thumbnail's cell: above noise, compression and a camera's hunting for exposure
NEAR_COPY_CELLS = 3  # a ticking clock in a corner changes no more
EMPTY_SHARE = 0.1
_DOUBT_WEIGHT = 3
_CLEARLY_BETTER = 1.2  # a lesser gain could replace a frame by its near copy over and over, until it is none


def thumbnail_of(image: Pixels) -> Pixels:
    """Each colour's plane, as a row. It is blurred, as compression and a slight shake change sharp edges."""
    small = cv2.GaussianBlur(cv2.resize(image, THUMBNAIL, interpolation=cv2.INTER_AREA), (3, 3), 0)
    return np.ascontiguousarray(small.reshape(-1, 3).T, np.uint8)


def changed_cells(first: Pixels, second: Pixels) -> int:
    """A count, as a mean would hide a small object in a fixed camera's view."""
    return int(np.count_nonzero(cv2.absdiff(first, second).max(axis=0) > LEAST_CHANGE))


@dataclass(eq=False)
class Candidate:
    source: str
    name: str  # for its files
    seconds: float  # on its source's clock
    size: Size
    thumbnail: Pixels
    found: Detections | None  # down to faint boxes, as fractions of the frame; None without a model
    nearest: "Candidate | None" = None  # in the pool
    distance: float = math.inf  # to that
    distance_to_set: float = math.inf

    def __post_init__(self) -> None:
        self.is_empty = self.found is not None and not len(self.found)
        doubt = 0.0 if self.found is None else float((4 * self.found.scores * (1 - self.found.scores)).sum())
        self.interest = 1 + _DOUBT_WEIGHT * math.log1p(doubt)  # a score of a half is the most doubtful

    @property
    def worth(self) -> float:
        return self.interest * math.sqrt(min(self.distance, self.distance_to_set, math.prod(THUMBNAIL)))


class Pool:
    """When it is full, the frame goes that is least unlike the others and of least interest to the model."""

    def __init__(self, count: int, in_set: Sequence[Pixels]) -> None:
        self.count, self._in_set = count, in_set
        self.members: list[Candidate] = []
        self.different = 0  # frames offered that were no near copy
        self._empty_places = max(int(count * EMPTY_SHARE), 1) if count >= 4 else 0

    def distance_to_set(self, thumbnail: Pixels) -> float:
        return min((changed_cells(thumbnail, other) for other in self._in_set), default=math.inf)

    def offer(self, new: Candidate) -> list[Candidate]:
        """Gives those that are not kept, which may include `new`."""
        distances = {member: changed_cells(new.thumbnail, member.thumbnail) for member in self.members}
        copies = [member for member, distance in distances.items() if distance <= NEAR_COPY_CELLS]
        if any(new.interest < member.interest * _CLEARLY_BETTER for member in copies):
            return [new]
        for member, distance in distances.items():
            if distance < member.distance:
                member.nearest, member.distance = new, distance
            if distance < new.distance:
                new.nearest, new.distance = member, distance
        self.members.append(new)
        leaving = copies
        if not copies:
            self.different += 1
            leaving = [self._least_worth()] if len(self.members) > self.count else []
        self._remove(leaving)
        return leaving

    def _least_worth(self) -> Candidate:
        """Empty frames have places of their own, and more only if there is nothing else."""
        too_many_empty = sum(member.is_empty for member in self.members) > self._empty_places
        return min((each for each in self.members if each.is_empty == too_many_empty), key=lambda each: each.worth)

    def _remove(self, leaving: Sequence[Candidate]) -> None:
        self.members = [member for member in self.members if member not in leaving]
        for member in self.members:
            if member.nearest in leaving:
                others = {o: changed_cells(member.thumbnail, o.thumbnail) for o in self.members if o is not member}
                member.nearest = min(others, key=others.__getitem__, default=None)
                member.distance = min(others.values(), default=math.inf)
