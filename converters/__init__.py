"""From a checkpoint to a bundle."""

import targets  # noqa: F401  (turns off the runtimes' telemetry before any module here imports one)
