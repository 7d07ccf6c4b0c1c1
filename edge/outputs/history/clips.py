"""Deciding which seconds around a source's events become a clip. Events that overlap share one."""

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from edge.act.events import Event
from edge.act.results import Result
from edge.config.choices import Clips
from edge.detection.shapes import Size
from edge.outputs.history.media import Job, Media
from edge.outputs.history.mp4 import small_jpeg, write_mp4
from edge.outputs.history.store import Entry
from edge.sources.frames import Frame, SourceStats
from edge.sources.packets import MAX_BYTES, Packet, PacketBuffer

if TYPE_CHECKING:
    from av import VideoStream

JOIN_SECONDS = 30  # after a clip's first event, during which others prolong it
_FRAME_SECONDS = 0.1  # between the frames that are kept of a source without packets
_FULL = 0.75  # of the buffer, at which a clip ends early


@dataclass
class _Clip:
    number: int
    stream: "VideoStream | None"
    size: Size
    start: float  # positions of the source
    first_event: float
    end: float


class _Cutter:
    """One source's clips."""

    def __init__(self, settings: Clips, media: Media, write: Callable[[Job], None]) -> None:
        self._settings, self._media, self._write = settings, media, write
        self.buffer, self._next_frame = PacketBuffer(), -math.inf
        self.clips: list[_Clip] = []  # unfinished; the second begins while the first has its last seconds to wait for
        self.frames = 0  # of the source, up to the latest result

    def follow(self, frame: Frame) -> None:
        position, self.frames = frame.position, frame.number + 1
        if self.buffer.stream is None and position >= self._next_frame:
            self._next_frame = max(self._next_frame + _FRAME_SECONDS, position + _FRAME_SECONDS / 2)
            self.buffer.add(Packet(position, small_jpeg(frame.picture)))
        while self.clips and self._is_over(self.clips[0], position):
            self.finish()
        if self.clips:
            self.buffer.forget_before(self.clips[0].start)
        else:
            self.buffer.forget_before(position - self._settings.before, _FULL * MAX_BYTES / 2)

    def _is_over(self, clip: _Clip, position: float) -> bool:
        return position > clip.end or clip.stream is not self.buffer.stream or self.buffer.size > _FULL * MAX_BYTES

    def clip_for(self, frame: Frame) -> _Clip:
        position, stream = frame.position, self.buffer.stream
        if not self.clips or position > self.clips[-1].first_event + JOIN_SECONDS:
            keyframes = [packet.position for packet in self.buffer.packets(stream) if packet.is_keyframe]
            earlier = [each for each in keyframes if each <= position - self._settings.before]
            start = max(earlier, default=min(keyframes, default=position))
            self.clips.append(_Clip(self._media.take_number(), stream, frame.picture.size, start, position, position))
        self.clips[-1].end = position + self._settings.after
        return self.clips[-1]

    def finish(self) -> None:
        clip = self.clips.pop(0)
        packets = [packet for packet in self.buffer.packets(clip.stream) if clip.start <= packet.position <= clip.end]
        if packets := packets[next((n for n, each in enumerate(packets) if each.is_keyframe), len(packets)) :]:
            self._write((clip.number, partial(write_mp4, packets, clip.size)))


class ClipMaker:
    def __init__(
        self,
        settings: Clips,
        chosen: Callable[[Event], bool],
        sources: Iterable[SourceStats],
        media: Media,
        write: Callable[[Job], None],
    ) -> None:
        self._chosen, self._lock = chosen, threading.Lock()
        self._latest: SourceStats | None = None
        self._cutters = {stats: _Cutter(settings, media, write) for stats in sources}
        for stats, cutter in self._cutters.items():
            stats.packets = cutter.buffer

    def __call__(self, result: Result, entries: list[Entry]) -> list[Entry]:
        if not (cutter := self._cutters.get((frame := result.frame).stats)):
            return entries
        with self._lock:
            if self._latest and self._latest is not frame.stats:  # a recording may have given way to the next
                self._flush(self._latest, everything=False)
            self._latest = frame.stats
            cutter.follow(frame)
            if not (entries and any(self._chosen(entry.event) for entry in entries)):
                return entries
            clip = cutter.clip_for(frame)
        position = round(max(0, frame.position - clip.start), 3)
        return [e._replace(clip=clip.number, clip_position=position) if self._chosen(e.event) else e for e in entries]

    def flush(self, *, everything: bool) -> None:
        """Finish the clips for which no more frames are coming."""
        with self._lock:
            for stats in self._cutters:
                self._flush(stats, everything=everything)

    def _flush(self, stats: SourceStats, *, everything: bool) -> None:
        cutter = self._cutters[stats]
        has_ended = everything or (stats.state == "ended" and cutter.frames == stats.captured)
        while cutter.clips and (has_ended or stats.state == "down"):
            cutter.finish()
        if has_ended:
            cutter.buffer.clear()
