"""Which bundle to run when the user names none."""

import logging
from pathlib import Path

from edge.detection.bundle import MANIFEST, Bundle, read_bundle
from targets.board import board
from targets.errors import UserError

log = logging.getLogger(__name__)
BUILD = Path("build")


def default_bundle(runtime: str | None) -> Bundle:
    """The one in build/ for this machine, or for `runtime`; failing that, the only one there."""
    bundles = [read_bundle(path.parent) for path in sorted(BUILD.glob(f"[!.]*/{MANIFEST}"))]
    wanted = runtime or board().target.name
    if not bundles:
        raise UserError(
            f"there is no bundle in {BUILD}/; run `edge-yolo convert --target {wanted}`, or give --model DIR"
        )
    fitting = [bundle for bundle in bundles if bundle.target == wanted] or bundles
    if len(fitting) > 1:
        listed = ", ".join(f"{bundle.folder} ({bundle.target})" for bundle in fitting)
        raise UserError(f"several bundles could run here: {listed}; choose one with --model")
    log.info("using the %s bundle in %s", fitting[0].target, fitting[0].folder)
    return fitting[0]
