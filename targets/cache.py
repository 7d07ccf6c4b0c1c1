"""Where downloads, compiled models and engines are kept between runs."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """The folder may not exist yet, and may not be writable."""
    # systemd sets CACHE_DIRECTORY for a unit with CacheDirectory=, whose user may have no home.
    if chosen := os.environ.get("EDGE_YOLO_CACHE") or os.environ.get("CACHE_DIRECTORY"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "edge-yolo")  # noqa: PTH111
