"""Measurements for the docs. Most need the inputs that docs/benchmarks.md lists."""

import targets  # noqa: F401  (turns off the runtimes' telemetry before any module here imports one)
