"""Where runs keep their checkpoints, and which file a `--weights` value means."""

from pathlib import Path

from edge.model.downloads import official_weights
from edge.model.releases import OFFICIAL_MODELS

RUNS = Path("runs")
BEST = "best.safetensors"


def locate_weights(given: Path) -> tuple[Path, bool]:
    """The file for a path, a run's folder or an official model's name, and whether it is an official one."""
    typed = str(given).lower().replace("-", "_")  # YOLOX's own pages write YOLOX-Nano
    model = typed.partition(".")[0]
    if not given.exists() and model in OFFICIAL_MODELS and typed in (model, OFFICIAL_MODELS[model]):
        return official_weights(model), True
    return (given / BEST if given.is_dir() else given), False
