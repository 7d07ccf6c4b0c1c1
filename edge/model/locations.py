"""Where runs keep their checkpoints, and which file a `--weights` value means."""

from pathlib import Path

from edge.model.downloads import OFFICIAL_MODELS, official_weights

RUNS = Path("runs")
BEST = "best.safetensors"


def locate_weights(given: Path) -> tuple[Path, bool]:
    """The file for a path, a run's folder or an official model's name, and whether it is an official one."""
    if not given.exists() and (name := str(given).removesuffix(".pt")) in OFFICIAL_MODELS:
        return official_weights(name), True
    return (given / BEST if given.is_dir() else given), False
