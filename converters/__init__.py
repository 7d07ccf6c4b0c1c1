"""From a model to a bundle."""

import edge.shadowing
import targets  # noqa: F401  (turns off the runtimes' telemetry before any module here imports one)

edge.shadowing.refuse_shadow("calibration")
