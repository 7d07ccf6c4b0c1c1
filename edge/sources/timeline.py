"""A video's time stamps as positions that start at 0, and never jump back or absurdly far forward."""

import av
from av.container import InputContainer
from av.video.stream import VideoStream

_BROADCAST_FORMATS = frozenset({"mpegts", "mpeg", "hls", "dhav"})  # their clocks may be reset at any point
_BROADCAST_GAP, _LONGEST_GAP = 10, 24 * 3600  # seconds. Elsewhere, a recorder that waits for motion leaves true gaps
_REORDERING_SECONDS = 1


class Timeline:
    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._step = 1 / float(stream.guessed_rate or stream.average_rate or 25)
        is_broadcast = container.format.name in _BROADCAST_FORMATS
        self._longest = max(_BROADCAST_GAP if is_broadcast else _LONGEST_GAP, 4 * self._step)
        self._offset: float | None = None
        self._last = -self._step
        self.jumps = 0
        self.end = 0.0  # of the latest frame, on the video's own clock

    @property
    def next_position(self) -> float:
        return self._last + self._step

    def position(self, frame: av.VideoFrame) -> float:
        """Where the clock cannot be believed, a frame follows the last one at the video's usual rate."""
        position = self.next_position
        if (stamp := frame.time) is not None:
            self.jumps += self._offset is not None and not -self._step < stamp - self.end < self._longest
            self.end = stamp + self._step
            # Stamps that are only out of order, as in some AVI files, do not reset the clock.
            if self._offset is None or not -_REORDERING_SECONDS < stamp + self._offset - self._last < self._longest:
                self._offset = position - stamp
            elif stamp + self._offset > self._last:
                position = stamp + self._offset
        self._last = position
        return position
