"""What the user asks of tuning."""

from dataclasses import dataclass
from pathlib import Path

from targets.errors import require_range

FASTER_WITHOUT_LABELS = "to go faster without labels, give the runner --skip-still or --input-size"


@dataclass(frozen=True)
class Settings:
    weights: Path
    data: Path | None = None
    out: Path | None = None
    names: Path | None = None
    size: str | None = None
    minutes: float = 15
    epochs: int | None = None
    speedup: float = 1.6
    floor: float = 95
    device: str | None = None

    def __post_init__(self) -> None:
        ranges = ("minutes", 0.01, 10_080), ("epochs", 1, 100_000), ("speedup", 1, 10), ("floor", 0, 100)
        for name, least, most in ranges:
            require_range(f"--{name}", getattr(self, name), least, most)
