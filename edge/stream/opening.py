"""From what the user named to something that gives frames."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from edge.config import Config, Source
from edge.config.secrets import fill_secrets, public_url
from edge.detection.images import is_still, list_images
from edge.detection.inputs import is_one_image
from edge.detection.shapes import Size
from edge.sources.arrays import GivenFrames
from edge.sources.frames import SourceStats
from edge.sources.kinds import LiveSource, Recording
from targets.errors import UserError, require_range

MAX_LIVE_SOURCES = 64
_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "srt", "tcp", "udp")


def source_names(sources: Sequence[Source]) -> list[str]:
    names, seen = [], Counter[str]()
    for source in sources:
        name = source.name or public_url(source.source or str(source.camera))
        seen[name] += 1  # URLs may differ only in the parts that are not shown
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return names


def open_sources(sources: Sequence[Source], model_sizes: Sequence[Size]) -> list[LiveSource | Recording]:
    if not sources:
        raise UserError("there is nothing to look at; give --camera 0, or --source with a file, folder or URL")
    named = zip(sources, source_names(sources), strict=True)
    opened = [_open(source, SourceStats(name, crop=source.window), model_sizes) for source, name in named]
    if len(opened) > MAX_LIVE_SOURCES and any(isinstance(source, LiveSource) for source in opened):
        raise UserError(f"one process serves up to {MAX_LIVE_SOURCES} sources beside a live one; start several")
    return opened


def open_given(
    iterables: Sequence[Any], config: Config, fps: float | None, rgb: bool, taken: Sequence[str]
) -> list[Recording]:
    """The sources that are a program's own images. `taken` are the names of the others."""
    require_range("fps", fps, 0.001, 10_000)
    if not iterables and (fps or rgb):
        raise UserError("fps and rgb describe a list or generator of images; for a camera, give Source(fps=...)")
    if iterables and fps is None and (config.zones or (config.reports_events and not config.lines)):
        raise UserError("zones need the time of each frame; give Runner the fps of your images")
    opened: list[Recording] = []
    names = ("frames" if number == 1 else f"frames #{number}" for number in count(1))
    for images in iterables:
        if is_one_image(images) and getattr(images, "ndim", 0) < 4:
            images = [images]
        if not isinstance(images, Iterable):
            raise UserError(f"{images!r} is not a source; give a camera number, a path, a URL or a list of images")
        name = next(name for name in names if name not in taken)
        opened.append(GivenFrames(SourceStats(name), None, given=images, fps=fps, rgb=rgb))
    return opened


def _open(source: Source, stats: SourceStats, model_sizes: Sequence[Size]) -> LiveSource | Recording:
    if source.is_camera:
        from edge.sources.camera import CameraReader

        camera = str(source.source) if source.camera is None else source.camera
        reader = CameraReader(camera, source.frame_size, source.fps, model_sizes)
        return LiveSource(stats, reader, source.frame_size or LiveSource.likely_size)
    location, shown = fill_secrets(str(source.source)), public_url(str(source.source))
    if "://" in location:
        return _open_url(source, location, shown, stats)
    path = Path(location)
    if path.is_dir():
        return Recording(stats, path, list_images(path))
    if not path.exists():
        cure = f"for a camera, use --camera {shown}" if shown.isdecimal() else "give a video, image, folder or URL"
        raise UserError(f"{shown} does not exist; {cure}")
    return Recording(stats, path, [path] if is_still(path) else ())


def _open_url(source: Source, url: str, shown: str, stats: SourceStats) -> LiveSource | Recording:
    from edge.sources.address import Address
    from edge.sources.network import is_recording, stream_pictures

    scheme, _, rest = url.strip().partition("://")
    scheme = scheme.lower()
    if scheme not in _SCHEMES or not rest:
        raise UserError(f"{shown} is not a stream's URL; give a plain path, or a URL of {', '.join(_SCHEMES)}")
    address = Address(f"{scheme}://{rest}", source.ca_file and Path(source.ca_file), source.verify_tls)
    if scheme.startswith("http") and is_recording(address):
        return Recording(stats, address)
    return LiveSource(stats, partial(stream_pictures, address, stats))
