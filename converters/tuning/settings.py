"""What the user asks of tuning."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from targets.errors import require_range


@dataclass(frozen=True)
class Settings:
    weights: Path
    calib: Path | None = None
    out: Path | None = None
    size: str | None = None
    classes: Sequence[str] = ()
    minutes: float = 15
    speedup: float = 1.6
    floor: float = 90
    device: str | None = None

    def __post_init__(self) -> None:
        for name, least, most in (("minutes", 0.01, 10_080), ("speedup", 1, 10), ("floor", 0, 100)):
            require_range(f"--{name}", getattr(self, name), least, most)
