"""Checking that this machine's runtime computes what the converter's did.

The stored input is drawn here, so a bundle's self-test holds nothing of its user's pictures.
"""

import io
from collections import defaultdict
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.detection.bundle import Bundle
from edge.detection.detector import Detector
from edge.detection.shapes import Size
from targets import TARGETS
from targets.errors import UserError
from targets.runtime import Outputs, Pixels, SelfTest
from targets.tensorrt import HALF_MODEL

SELFTEST_FILES = INPUT, EXPECTED = "selftest.png", "selftest.npz"
# A rounding that falls the other way in one INT8 layer changes many in the next, so runtimes differ by about as much
# as quantisation does. docs/benchmarks.md has the measurements behind these limits.
INT8_TOLERANCE = 0.35
FLOAT_TOLERANCE = 0.01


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


def _has_selftest(bundle: Bundle) -> bool:
    return all((bundle.folder / name).is_file() for name in SELFTEST_FILES)


def require_selftest(bundle: Bundle) -> None:
    if not _has_selftest(bundle):
        raise UserError(f"{bundle.folder} has no self-test; convert it again")


def deviation(found: NDArray[Any], expected: NDArray[Any]) -> float:
    """The error as a share of how much the output varies over the picture: 1 for a runtime that ignores its input."""
    if found.shape != expected.shape or not np.isfinite(found).all():
        return np.inf
    expected = expected.astype(np.float32)
    variation = np.linalg.norm(expected - expected.mean(axis=(1, 2), keepdims=True))
    # A barely trained head is almost constant, and would be judged on its rounding alone.
    floor = 0.05 * np.linalg.norm(expected) + 1e-6
    return float(np.linalg.norm(found - expected) / max(variation, floor))


def _pattern(bundle: Bundle) -> Pixels:
    stored = np.frombuffer(bundle.file(INPUT).read(), np.uint8)
    return np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR), np.uint8)


def _worst_output(bundle: Bundle, outputs: Outputs) -> tuple[float, str]:
    """The largest deviation and its output's name, against the nearest of the recorded models."""
    by_model = defaultdict(list)
    with np.load(io.BytesIO(bundle.file(EXPECTED).read())) as expected:
        for key in expected:
            model, _, name = key.rpartition("/")
            by_model[model].append((deviation(outputs.get(name, np.empty(0)), expected[key]), name))
    return min(map(max, by_model.values()))


def _tolerance(bundle: Bundle) -> float:
    return INT8_TOLERANCE if TARGETS[bundle.target].scheme else FLOAT_TOLERANCE


def read_selftest(bundle: Bundle) -> SelfTest | None:
    if not _has_selftest(bundle):
        return None
    pattern = _pattern(bundle)
    shape = bundle.input_shape(Size(pattern.shape[1], pattern.shape[0]))
    return SelfTest(shape, pattern.reshape(shape), lambda found: _worst_output(bundle, found)[0] <= _tolerance(bundle))


def run_selftest(bundle: Bundle, runtime: str | None = None) -> float:
    """Return the worst output's deviation, or raise UserError if it is beyond the tolerance."""
    require_selftest(bundle)
    detector = Detector(bundle, runtime=runtime)
    worst, name = _worst_output(bundle, detector.infer(_pattern(bundle)))
    if worst > (tolerance := _tolerance(bundle)):
        raise UserError(
            f"{bundle.folder} fails its self-test on the {detector.runtime} runtime: {name} deviates by {worst:.3f}, "
            f"over the limit of {tolerance}; convert it again, and check the runtime with `edge-yolo doctor`"
        )
    return worst
