"""The detector: letterbox, runtime, decoding and NMS behind one call."""

import os
import threading
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from edge.detection.boxes import Detections
from edge.detection.bundle import Bundle, read_bundle
from edge.detection.classes import class_ids_of
from edge.detection.decoding import Selection, select
from edge.detection.images import ArrayPicture, Picture
from edge.detection.letterbox import Letterbox, true_size
from edge.detection.selftest_record import read_selftest
from edge.detection.shapes import Size, best_size
from edge.threads import usable_cores
from targets import TARGETS
from targets.errors import UserError
from targets.runtime import Outputs, Pixels, Session, SessionOptions


@lru_cache(maxsize=256)
def letterbox_for(source: Size, sizes: tuple[Size, ...], shape: Size | None = None) -> Letterbox:
    return Letterbox(source, best_size(shape or source, sizes), shape)


class Detector:
    """Finds objects in images with a bundle. Calls from several threads take turns; use one each to run them at once.

    `runtime="onnx"` runs a jetson bundle on the CPU. `threads` defaults to every core.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Bundle,
        *,
        conf: float = 0.25,
        iou: float = 0.45,
        classes: Iterable[int | str] | None = None,
        every_class: bool = False,
        runtime: str | None = None,
        threads: int | None = None,
    ) -> None:
        self.bundle = model if isinstance(model, Bundle) else read_bundle(Path(model))
        self.class_names = self.bundle.class_names
        self.runtime = runtime or self.bundle.target
        if self.runtime not in (self.bundle.target, TARGETS[self.bundle.target].stand_in):
            raise UserError(
                f"{self.bundle.folder} is for {self.bundle.target} and cannot run on the {runtime} runtime; "
                f"leave the runtime out, or convert for {runtime}"
            )
        if isinstance(classes, str | int):
            classes = [classes]
        class_ids = None if classes is None else class_ids_of(classes, self.class_names)
        self.selection = Selection(conf, iou, class_ids, every_class)
        self._threads = threads or usable_cores()
        self._sessions: dict[Size, Session] = {}
        self._turn = threading.Lock()

    def __call__(self, image: NDArray[Any]) -> Detections:
        """Detect in a BGR image, as OpenCV reads them. Boxes are in the image's pixels, best first."""
        return self.detect(ArrayPicture(image))

    def detect(self, picture: Picture) -> Detections:
        letterbox = letterbox_for(picture.size, self.bundle.sizes, true_size(picture))
        canvas = letterbox.apply(picture)
        with self._turn:
            return self.decode(self.infer(canvas), letterbox)

    def load(self, size: Size) -> Session:
        """Load the model for one of the bundle's input sizes. Otherwise the first image that needs it does."""
        if size not in self._sessions:
            model, *companions = map(self.bundle.file, (self.bundle.model_file, *self.bundle.companion_files))
            options = SessionOptions(
                model,
                self.bundle.input_shape(size),
                self._threads,
                tuple(companions),
                partial(read_selftest, self.bundle),
            )
            self._sessions[size] = TARGETS[self.runtime].open_session(options)
        return self._sessions[size]

    def infer(self, canvas: Pixels) -> Outputs:
        size = Size(canvas.shape[1], canvas.shape[0])
        return self.load(size)(canvas.reshape(self.bundle.input_shape(size)))

    def decode(self, outputs: Outputs, letterbox: Letterbox) -> Detections:
        candidates = [found for head in self.bundle.heads if (found := head.decode(outputs, self.selection))]
        return select(candidates, self.selection, letterbox)
