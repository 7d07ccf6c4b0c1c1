"""The runner's settings and secrets."""

from edge.config.file import read_config
from edge.config.settings import Config, Source

__all__ = ["Config", "Source", "read_config"]
