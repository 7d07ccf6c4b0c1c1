"""What the detector needs from an inference runtime."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from targets.held_file import HeldFile

Pixels = NDArray[np.uint8]
Outputs = Mapping[str, NDArray[Any]]
InputShape = tuple[int, int, int, int]  # 1, rows, columns, channels

Session = Callable[[Pixels], Outputs]
"""Runs the model on one C-contiguous input and returns its NHWC outputs by name.

A session serves one thread at a time, and its outputs last only until its next call.
"""


class SelfTest(NamedTuple):
    shape: InputShape
    pixels: Pixels
    passes: Callable[[Outputs], bool]


class SessionOptions(NamedTuple):
    model: HeldFile
    shape: InputShape
    threads: int
    companions: tuple[HeldFile, ...] = ()
    read_selftest: Callable[[], SelfTest | None] = lambda: None  # for a runtime that has engines to choose from
