"""Other programs' model files, read into our layer list."""

from typing import NamedTuple

from edge.model.network import Network


class Imported(NamedTuple):
    network: Network
    size: str | None  # what it was trained at, as `--size` takes it
    licence: str | None
    notes: tuple[str, ...] = ()  # what the user should know of the import
