"""Checking that this machine's runtime computes what the converter's did.

The stored input is drawn here, so a bundle's self-test holds nothing of its user's pictures.
"""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from edge.detection.bundle import Bundle
from edge.detection.detector import Detector
from edge.detection.selftest_record import (
    EXPECTED,
    INPUT,
    SELFTEST_FILES,
    require_selftest,
    stored_pattern,
    tolerance_of,
    worst_output,
)
from edge.detection.shapes import Size
from targets import TARGETS
from targets.errors import UserError
from targets.runtime import Pixels
from targets.tensorrt import HALF_MODEL


def draw_pattern(size: Size) -> Pixels:
    """Overlapping shapes of many sizes and colours, which excite every head."""
    random = np.random.default_rng(0)
    image = np.full((size.height, size.width, 3), 114, np.uint8)
    for index, reach in enumerate(np.geomspace(max(size) / 3, 4, 120).astype(int).tolist()):
        x, y = int(random.integers(size.width)), int(random.integers(size.height))
        colour = (random.integers(2, size=3) * 255 if index % 3 == 0 else random.integers(256, size=3)).tolist()
        if index % 2:
            cv2.circle(image, (x, y), reach // 2, colour, cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.rectangle(image, (x - reach // 3, y - reach // 2), (x + reach // 3, y + reach // 2), colour, cv2.FILLED)
    return image


def write_selftest(bundle: Bundle) -> tuple[str, str]:
    """Record the self-test of a bundle whose model file is written. Returns the names for `write_bundle`."""
    pattern = draw_pattern(bundle.sizes[0])
    outputs = Detector(bundle, runtime=TARGETS[bundle.target].stand_in).infer(pattern)
    names = [name for thin in bundle.heads for name in thin.output_names]
    expected: dict[str, Any] = {name: outputs[name].astype(np.float16) for name in names}
    if HALF_MODEL in bundle.companion_files:  # without INT8's rounding, it is too far off to share the record
        half = Detector(replace(bundle, model_file=HALF_MODEL), runtime=TARGETS[bundle.target].stand_in).infer(pattern)
        expected |= {f"{HALF_MODEL}/{name}": half[name].astype(np.float16) for name in expected}
    np.savez_compressed(bundle.folder / EXPECTED, **expected)
    (bundle.folder / INPUT).write_bytes(cv2.imencode(".png", pattern)[1].tobytes())
    return SELFTEST_FILES


def run_selftest(bundle: Bundle, runtime: str | None = None) -> float:
    """Return the worst output's deviation, or raise UserError if it is beyond the tolerance."""
    require_selftest(bundle)
    detector = Detector(bundle, runtime=runtime)
    worst, name = worst_output(bundle, detector.infer(stored_pattern(bundle)))
    if worst > (tolerance := tolerance_of(bundle)):
        raise UserError(
            f"{bundle.folder} fails its self-test on the {detector.runtime} runtime: {name} deviates by {worst:.3f}, "
            f"over the limit of {tolerance}; convert it again, and check the runtime with `edge-yolo doctor`"
        )
    return worst
