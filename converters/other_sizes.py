"""How much a converted model loses at smaller inputs, so that a user can choose `--input-size`."""

from collections.abc import Sequence

from calibration.images import spread
from converters.comparison import workers_for
from edge.detection.boxes import Detections
from edge.detection.bundle import Bundle, SizeAccuracy
from edge.detection.decoding import Selection
from edge.evaluation.metrics import CONVERTED_CONF, agreement, score
from edge.evaluation.scoring import EvaluationSet
from targets.runtime import Pixels

_SHARES = (0.5, 0.65, 0.8)  # of the long side: 640 gives 320, 416 and 512
MOST_SCORED = 300  # images, which keeps a conversion short


def accuracy_by_size(
    bundle: Bundle,
    images: Sequence[Pixels],
    found: Sequence[Sequence[Detections]],
    evaluation: EvaluationSet | None,
    scored: Sequence[Detections],
) -> tuple[SizeAccuracy, ...]:
    """Smallest first. At the bundle's own size, `found` is from `detect_held_out`, and `scored` from `evaluation`."""
    has_boxes, chosen = any(map(len, found[0])), spread(len(scored), MOST_SCORED)
    samples = [evaluation.samples[index] for index in chosen] if evaluation else []
    if not bundle.resizable or not (has_boxes or samples):
        return ()

    def figures(size: str, compared: Sequence[Detections], labelled: Sequence[Detections]) -> SizeAccuracy:
        agreed = agreement(found[0], compared) if has_boxes else None
        return SizeAccuracy(size, agreed, 100 * score(samples, labelled).map if samples else None)

    def measured(side: int) -> SizeAccuracy:
        # A square shows every image at the same scale as the shape for its aspect does, and is compiled only once.
        workers, paths = workers_for(bundle.at_size(f"{side}x{side}")), [sample.image for sample in samples]
        compared = workers.detect(images, Selection(CONVERTED_CONF), f"Comparing at {side}") if has_boxes else []
        labelled = workers.detect(paths, evaluation.selection, f"Scoring at {side}") if evaluation else []
        return figures(str(side), compared, labelled)

    long, step = max(bundle.sizes[0]), bundle.size_multiple
    sides = sorted({round(share * long / step) * step for share in _SHARES} - {0, long})
    own = figures(str(long if bundle.sizes[1:] else bundle.sizes[0]), found[-1], [scored[index] for index in chosen])
    return *map(measured, sides), own
