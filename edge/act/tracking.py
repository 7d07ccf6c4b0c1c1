"""Following objects from frame to frame, by the ByteTrack method (Zhang et al., 2022)."""

from collections import deque
from collections.abc import Container, Sequence
from itertools import count
from typing import NamedTuple

from edge.act.matching import Box, area, best_pairs, overlaps, shared_area
from edge.detection.boxes import NO_TRACK

WEAK_SCORE = 0.1  # a box from here up to its class's threshold can continue a track, but not start one
_SLIVER_IOU, _LOOSE_IOU, _TIGHT_IOU, _SAME_OBJECT_IOU = 0.1, 0.2, 0.5, 0.85
_OTHER_CLASS_DISCOUNT = 0.5
_TRUSTED_HITS, _CONFIRMED_HITS, _LEAST_MISSES = 2, 3, 3
_SURE_SCORE, _LEAST_SHARE_SEEN = 0.5, 0.4
# An object is parked once it has kept to one spot for a second. It is then remembered for as long as it has stood,
# within these multiples of the usual memory.
_SAME_SPOT_IOU, _WITHIN_SPOT, _PARKED_SECONDS = 0.7, 0.85, 1.0
_LEAST_PARKED_MEMORY, _MOST_PARKED_MEMORY = 5, 30
# The Kalman filter counts time in thirtieths of a second, and variance in units of a measurement's.
_STEPS_A_SECOND = 30
_POSITION_NOISE, _SPEED_NOISE = 1.0, 1 / 64
_FIRST_VARIANCES = (4.0, 0.0, 100 / 64)


class Sighting(NamedTuple):
    row: int  # in the frame's detections
    box: Box
    score: float
    class_id: int
    strong: bool  # whether the score passes its class's threshold
    fresh: bool = True  # false if it is carried over from an earlier frame


class Track:
    """Each edge of the box moves at a steady speed. All four have the same noise, so they share one covariance."""

    def __init__(self, sighting: Sighting) -> None:
        self.id, self.latest, self.class_id = NO_TRACK, sighting, sighting.class_id
        self.expected: Box = sighting.box
        self.hits, self.misses = 1, 0  # strong sightings, and misses in a row; a reused result adds to neither
        self.passes, self._best_score = 1, sighting.score  # of the model, since it began
        self.unseen = 0.0  # seconds since the latest sighting
        self.spots = deque([sighting.box], maxlen=6)  # the last few places where it has been, oldest first
        self.stood = 0.0  # seconds on the latest of them
        self._speeds: Sequence[float] = (0.0,) * 4
        self._variances = _FIRST_VARIANCES  # of position, of both together, and of speed
        self._votes = {sighting.class_id: sighting.score}

    @property
    def confirmed(self) -> bool:
        """Whether it has been seen often enough to have an id and raise events."""
        return self.id != NO_TRACK

    @property
    def doubtful(self) -> bool:
        """A patch of background that the model flickers on is mostly missed, like a hidden object, but never sure."""
        return self._best_score < _SURE_SCORE and self.hits < _LEAST_SHARE_SEEN * self.passes

    @property
    def parked(self) -> bool:
        return self.stood >= _PARKED_SECONDS and self.confirmed

    def miss(self, fresh: bool) -> None:
        self.passes += fresh
        self.misses += fresh or not self.misses
        if self.parked:  # what slid in front of it bent its last boxes, and so its speed
            self.expected, self._speeds = self.spots[-1], (0.0,) * 4

    def advance(self, seconds: float) -> None:
        steps = seconds * _STEPS_A_SECOND
        (x1, y1, x2, y2), (a, b, c, d), (position, both, speed) = self.expected, self._speeds, self._variances
        if self.misses:  # a hidden box keeps its size
            a, b = c, d = (a + c) / 2, (b + d) / 2
        self.expected = x1 + a * steps, y1 + b * steps, x2 + c * steps, y2 + d * steps
        position += steps * (2 * both + steps * speed + _POSITION_NOISE)
        self._variances = position, both + steps * speed, speed + steps * _SPEED_NOISE
        self.unseen += seconds

    def see(self, sighting: Sighting) -> None:
        position, both, speed = self._variances
        gain, push = position / (position + 1), both / (position + 1)
        (x1, y1, x2, y2), (a, b, c, d), box = self.expected, self._speeds, sighting.box
        e, f, g, h = box[0] - x1, box[1] - y1, box[2] - x2, box[3] - y2
        self.expected = x1 + gain * e, y1 + gain * f, x2 + gain * g, y2 + gain * h
        self._speeds = a + push * e, b + push * f, c + push * g, d + push * h
        self._variances = gain, push, speed - push * both
        self._note_spot(box)
        self.latest, self.unseen, self.misses = sighting, 0.0, 0
        if sighting.fresh:
            self.passes += 1
            self.hits, self._best_score = self.hits + sighting.strong, max(self._best_score, sighting.score)
            votes = self._votes[sighting.class_id] = self._votes.get(sighting.class_id, 0) + sighting.score
            if votes > self._votes[self.class_id]:
                self.class_id = sighting.class_id

    def _note_spot(self, box: Box) -> None:
        spot = self.spots[-1]
        if (shared := shared_area(box, spot)) >= _SAME_SPOT_IOU * (area(box) + area(spot) - shared):
            self.stood += self.unseen
        elif not (self.parked and _is_part_of(box, spot)):  # it has moved, and is not just partly hidden
            self.spots.append(box)
            self.stood = 0.0


class Tracks:
    """The tracks of one source. One that is unseen for `memory` seconds ends, or later if it is parked."""

    def __init__(self, memory: float) -> None:
        self._memory, self._ids = memory, count(1)
        self._tracks: list[Track] = []
        self._position = 0.0

    def update(
        self,
        sightings: Sequence[Sighting],
        position: float,
        regions: Sequence[Box] | None = None,
        carried: Container[int] = (),
    ) -> tuple[list[Track], list[Track]]:
        """The tracks that are in this frame, and those that have ended.

        If the model looked only in `regions`, the rows in `carried` are an earlier frame's. Those confirm no track,
        and none ends for being absent where the model did not look.
        """
        seconds, self._position = min(max(position - self._position, 0), self._memory), position
        for track in self._tracks:
            track.advance(seconds)
        if carried:
            sightings = [each._replace(fresh=each.row not in carried) for each in sightings]
        sightings = _one_for_each_object(sightings)
        strong, weak = [each for each in sightings if each.strong], [each for each in sightings if not each.strong]
        recent, long_hidden = list[Track](), list[Track]()
        for track in self._tracks:
            (long_hidden if track.parked and self._is_overdue(track, self._memory) else recent).append(track)
        waiting, strong = _associate(recent, strong, _LOOSE_IOU)
        long_hidden, strong = _associate(long_hidden, strong, _SLIVER_IOU, in_place=True)
        if waiting:
            in_view = [track for track in waiting if not track.misses and track.hits >= _TRUSTED_HITS]
            found = set(in_view).difference(_associate(in_view, weak, _TIGHT_IOU)[0])
            waiting = [track for track in waiting if track not in found]
            waiting, strong = _associate(waiting, strong, _LOOSE_IOU, widened=True)
        waiting = waiting + long_hidden
        for track in waiting:
            track.miss(fresh=regions is None or any(shared_area(track.latest.box, each) > 0 for each in regions))
        if ended := [track for track in waiting if self._has_ended(track)]:
            self._tracks = [track for track in self._tracks if not self._has_ended(track)]
        self._tracks += map(Track, strong)
        seen = [track for track in self._tracks if not track.misses]
        for track in seen:
            if track.id == NO_TRACK and track.hits >= _CONFIRMED_HITS and not track.doubtful:
                track.id = next(self._ids)
        return seen, ended

    def _has_ended(self, track: Track) -> bool:
        if track.hits < _TRUSTED_HITS:
            return track.misses > 0
        if not track.parked:
            return self._is_overdue(track, self._memory)
        least, most = _LEAST_PARKED_MEMORY * self._memory, _MOST_PARKED_MEMORY * self._memory
        return self._is_overdue(track, min(max(track.stood, least), most))

    @staticmethod
    def _is_overdue(track: Track, seconds: float) -> bool:
        return track.misses >= _LEAST_MISSES and track.unseen > seconds


def _one_for_each_object(sightings: Sequence[Sighting]) -> Sequence[Sighting]:
    """A model that wavers between two classes reports the same box under both."""
    if len({each.class_id for each in sightings}) < 2:
        return sightings
    ranked = sorted(sightings, key=lambda each: (each.strong, each.score), reverse=True)
    boxes = [each.box for each in ranked]
    doubles = {worse for better, worse, _ in overlaps(boxes, boxes, _SAME_OBJECT_IOU) if better < worse}
    return [each for rank, each in enumerate(ranked) if rank not in doubles]


def _is_part_of(box: Box, spot: Box) -> bool:
    return shared_area(box, spot) >= _WITHIN_SPOT * area(box)


def _doubled(box: Box) -> Box:
    x1, y1, x2, y2 = box
    return 1.5 * x1 - x2 / 2, 1.5 * y1 - y2 / 2, 1.5 * x2 - x1 / 2, 1.5 * y2 - y1 / 2


def _associate(
    tracks: list[Track],
    sightings: list[Sighting],
    least: float,
    *,
    widened: bool = False,
    in_place: bool = False,
) -> tuple[list[Track], list[Sighting]]:
    """Give each track its sighting, and return what is left of both.

    `widened` boxes reach an object that is too fast or has been hidden too long to overlap its forecast.
    `in_place` takes a loose fit only if it is a part of the forecast, and so leaves passers-by alone.
    """
    if not tracks or not sightings:
        return tracks, sightings
    expected, boxes = [track.expected for track in tracks], [each.box for each in sightings]
    if widened:
        expected, boxes = list(map(_doubled, expected)), list(map(_doubled, boxes))
    gains = []
    for row, column, iou in overlaps(expected, boxes, least):
        if in_place and iou < _TIGHT_IOU and not _is_part_of(boxes[column], expected[row]):
            continue
        if sightings[column].class_id in (tracks[row].class_id, tracks[row].latest.class_id):
            gains.append((row, column, iou))
        elif iou >= _TIGHT_IOU and not widened:
            gains.append((row, column, iou * _OTHER_CLASS_DISCOUNT))
    pairs = best_pairs(gains)
    for column, row in pairs.items():
        tracks[row].see(sightings[column])
    taken = set(pairs.values())
    return (
        [track for row, track in enumerate(tracks) if row not in taken],
        [each for column, each in enumerate(sightings) if column not in pairs],
    )
