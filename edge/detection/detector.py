"""The detector: letterbox, runtime, decoding and NMS behind one call."""

import os
import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, overload

from edge.detection.boxes import Detections
from edge.detection.bundle import Bundle, read_bundle
from edge.detection.classes import class_ids_of
from edge.detection.decoding import Selection, select
from edge.detection.images import Picture
from edge.detection.inputs import BorrowedPicture, Image, as_picture, is_one_image, keep_for_plotting
from edge.detection.letterbox import Letterbox, true_size
from edge.detection.selftest_record import read_selftest
from edge.detection.shapes import Size, best_size
from edge.threads import usable_cores
from targets import TARGETS
from targets.errors import UserError
from targets.runtime import Outputs, Pixels, Session, SessionOptions

Classes = int | str | Iterable[int | str]


@lru_cache(maxsize=256)
def letterbox_for(source: Size, sizes: tuple[Size, ...], shape: Size | None = None) -> Letterbox:
    return Letterbox(source, best_size(shape or source, sizes), shape)


class Detector:
    """Finds objects in images with a bundle. Calls from several threads take turns; use one each to run them at once.

    `input_size`, as 416 or "1920x1088", replaces the size that the bundle was converted for.
    `runtime="onnx"` runs a jetson bundle on the CPU. `threads` defaults to every core.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Bundle,
        *,
        conf: float = 0.25,
        iou: float = 0.45,
        classes: Classes | None = None,
        every_class: bool = False,
        input_size: int | str | None = None,
        runtime: str | None = None,
        threads: int | None = None,
    ) -> None:
        self.bundle = (model if isinstance(model, Bundle) else read_bundle(Path(model))).at_size(input_size)
        self.class_names = self.bundle.class_names
        self.runtime = runtime or self.bundle.target
        if self.runtime not in (self.bundle.target, TARGETS[self.bundle.target].stand_in):
            raise UserError(
                f"{self.bundle.folder} is for {self.bundle.target} and cannot run on the {runtime} runtime; "
                f"leave the runtime out, or convert for {runtime}"
            )
        self.selection = Selection(conf, iou, None if classes is None else self._class_ids(classes), every_class)
        self._threads = threads or usable_cores()
        self._sessions: dict[Size, Session] = {}
        self._turn = threading.Lock()

    def _class_ids(self, classes: Classes) -> tuple[int, ...]:
        several = classes if isinstance(classes, Iterable) and not isinstance(classes, str) else [str(classes)]
        return class_ids_of(several, self.class_names)

    @overload
    def __call__(  # type: ignore[overload-overlap]  # an array and a path are iterable too
        self, image: Image, *, rgb: bool = False, conf: float | None = None, classes: Classes | None = None
    ) -> Detections: ...

    @overload
    def __call__(
        self, image: Iterable[Image], *, rgb: bool = False, conf: float | None = None, classes: Classes | None = None
    ) -> list[Detections]: ...

    def __call__(
        self, image: Any, *, rgb: bool = False, conf: float | None = None, classes: Classes | None = None
    ) -> Detections | list[Detections]:
        """Detect in a path, a PIL image or an array, or in each of a list. Boxes are in its pixels, best first.

        An array is BGR, as OpenCV reads it, unless `rgb` is set. `conf` and `classes` hold for this call alone.
        """
        selection = self.selection if conf is None else replace(self.selection, conf=conf)
        if classes is not None:
            selection = replace(selection, class_ids=self._class_ids(classes))
        is_many = isinstance(image, Iterable) and not is_one_image(image) and not isinstance(image, bytes)
        results = []
        for each in image if is_many else [image]:
            picture = as_picture(each, rgb=rgb)
            results.append(replace(self.detect(picture, selection), picture=BorrowedPicture(each, picture.size, rgb)))
            keep_for_plotting(each)
        if not is_many:
            return results[0]
        keep_for_plotting(image)
        return results

    def detect(self, picture: Picture, selection: Selection | None = None) -> Detections:
        return self.detect_each(picture, (selection or self.selection,))[0]

    def detect_each(self, picture: Picture, selections: Iterable[Selection]) -> list[Detections]:
        """What each selection takes from one inference."""
        letterbox = letterbox_for(picture.size, self.bundle.sizes, true_size(picture))
        canvas, results = letterbox.apply(picture), []
        with self._turn:
            outputs = self.infer(canvas)
            for selection in selections:
                found = self.decode(outputs, letterbox, selection)
                results.append(Detections(found.xyxy, found.scores, found.class_ids, self.class_names))
        return results

    def detect_on_canvas(self, canvas: Pixels, selection: Selection) -> Detections:
        """For pixels that already have an input's size."""
        size = Size(canvas.shape[1], canvas.shape[0])
        with self._turn:
            return self.decode(self.infer(canvas), letterbox_for(size, (size,)), selection)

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

    def decode(self, outputs: Outputs, letterbox: Letterbox, selection: Selection | None = None) -> Detections:
        selection = selection or self.selection
        candidates = [found for head in self.bundle.heads if (found := head.decode(outputs, selection))]
        return select(candidates, selection, letterbox)
