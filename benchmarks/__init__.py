"""Measurements for the docs. Most need ../shared."""

import targets  # noqa: F401  (turns off the runtimes' telemetry before any module here imports one)
