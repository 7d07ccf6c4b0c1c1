"""A split's images at training size, decoded once and kept on disk, so memory does not grow with their count."""

import shutil
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from tqdm import tqdm

from edge.data.dataset import Sample
from edge.detection.detector import letterbox_for
from edge.detection.images import ArrayPicture, read_image
from edge.detection.letterbox import Letterbox
from edge.detection.shapes import Size
from edge.threads import usable_cores
from targets.errors import UserError
from targets.runtime import Pixels

MAX_BYTES = 16 << 30
_SHARE_OF_FREE_SPACE = 0.25
_CHUNK = 256


class ImageStore:
    """Holds the `samples` that can be decoded, and names the others in `problems`. Threads may read it at once.

    Images beyond the file's room are decoded at each use. The file has no name, so not even a kill leaves it behind.
    """

    def __init__(self, samples: Sequence[Sample], sizes: Sequence[Size], max_bytes: int = MAX_BYTES) -> None:
        self._sizes = tuple(sizes)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._turn = threading.Lock()
        self._room = min(max_bytes, shutil.disk_usage(tempfile.gettempdir()).free * _SHARE_OF_FREE_SPACE)
        self._offsets: dict[Sample, int] = {}
        self.samples: list[Sample] = []
        self.problems: list[str] = []
        bar = tqdm(desc="Reading images", total=len(samples), leave=False, delay=2, disable=None)
        with bar, ThreadPoolExecutor(usable_cores()) as pool:
            for start in range(0, len(samples), _CHUNK):  # so that Ctrl-C has few to wait for
                chunk = samples[start : start + _CHUNK]
                for sample, problem in zip(chunk, pool.map(self._add, chunk), strict=True):
                    if problem:
                        self.problems.append(problem)
                    else:
                        self.samples.append(sample)
                bar.update(len(chunk))

    def close(self) -> None:
        self._file.close()

    def letterbox(self, sample: Sample) -> Letterbox:
        return letterbox_for(sample.size, self._sizes)

    def pixels(self, sample: Sample) -> Pixels:
        """The image as its letterbox scales it, without the padding."""
        if sample not in self._offsets:
            return self._decode(sample)
        width, height = self.letterbox(sample).scaled
        pixels = np.empty((height, width, 3), np.uint8)
        with self._turn:
            self._file.seek(self._offsets[sample])
            self._file.readinto(pixels.data)
        return pixels

    def _decode(self, sample: Sample) -> Pixels:
        return ArrayPicture(read_image(sample.image)).bgr(self.letterbox(sample).scaled)

    def _add(self, sample: Sample) -> str | None:
        try:
            pixels = self._decode(sample)
        except UserError as error:
            return f"{error} (left out)"
        with self._turn:
            if self._file.tell() + pixels.nbytes <= self._room:
                self._offsets[sample] = self._file.tell()
                self._file.write(pixels.data)
        return None
