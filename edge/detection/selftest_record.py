"""The input and outputs that a bundle stores for its self-test, and how far a run is from them."""

import io
from collections import defaultdict
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.detection.bundle import Bundle
from edge.detection.shapes import Size
from targets import TARGETS
from targets.errors import UserError
from targets.runtime import Outputs, Pixels, SelfTest

SELFTEST_FILES = INPUT, EXPECTED = "selftest.png", "selftest.npz"
# A rounding that falls the other way in one INT8 layer changes many in the next, so runtimes differ by about as much
# as quantisation does. docs/benchmarks.md has the measurements behind these limits.
INT8_TOLERANCE = 0.35
FLOAT_TOLERANCE = 0.01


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


def stored_pattern(bundle: Bundle) -> Pixels:
    stored = np.frombuffer(bundle.file(INPUT).read(), np.uint8)
    return np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR), np.uint8)


def worst_output(bundle: Bundle, outputs: Outputs) -> tuple[float, str]:
    """The largest deviation and its output's name, against the nearest of the recorded models."""
    by_model = defaultdict(list)
    with np.load(io.BytesIO(bundle.file(EXPECTED).read())) as expected:
        for key in expected:
            model, _, name = key.rpartition("/")
            by_model[model].append((deviation(outputs.get(name, np.empty(0)), expected[key]), name))
    return min(map(max, by_model.values()))


def tolerance_of(bundle: Bundle) -> float:
    return INT8_TOLERANCE if TARGETS[bundle.target].scheme else FLOAT_TOLERANCE


def read_selftest(bundle: Bundle) -> SelfTest | None:
    if not _has_selftest(bundle):
        return None
    pattern = stored_pattern(bundle)
    shape = bundle.input_shape(Size(pattern.shape[1], pattern.shape[0]))
    return SelfTest(shape, pattern.reshape(shape), lambda found: worst_output(bundle, found)[0] <= tolerance_of(bundle))
