"""How much a converted model loses at smaller inputs, so that a user can choose `--input-size`."""

from collections.abc import Sequence
from copy import copy

from calibration.images import spread
from converters.comparison import workers_for
from edge.detection.boxes import Detections
from edge.detection.bundle import Bundle, SizeAccuracy
from edge.detection.decoding import Selection
from edge.evaluation.metrics import CONVERTED_CONF, agreement
from edge.evaluation.scoring import EvaluationSet, Workers
from targets.runtime import Pixels

_SHARES = (0.5, 0.65, 0.8)  # of the long side: 640 gives 320, 416 and 512
MOST_SCORED = 300  # images, which keeps a conversion short


def _thinned(evaluation: EvaluationSet) -> EvaluationSet:
    fewer = copy(evaluation)
    fewer.samples = [evaluation.samples[index] for index in spread(len(evaluation.samples), MOST_SCORED)]
    fewer.images = [sample.image for sample in fewer.samples]
    return fewer


def accuracy_by_size(
    bundle: Bundle,
    own: Workers,
    images: Sequence[Pixels],
    reference: Sequence[Detections],
    evaluation: EvaluationSet | None,
) -> tuple[SizeAccuracy, ...]:
    """Smallest first. `own` run the bundle at its own size, and `reference` is what float finds in `images` there."""
    has_boxes, labelled = any(map(len, reference)), evaluation and _thinned(evaluation)
    if not bundle.resizable or not (has_boxes or labelled):
        return ()

    def measured(size: str, workers: Workers) -> SizeAccuracy:
        found = workers.detect(images, Selection(CONVERTED_CONF), f"Comparing at {size}") if has_boxes else None
        scores = labelled.score(workers, f"Scoring at {size}") if labelled else None
        return SizeAccuracy(size, agreement(reference, found) if found else None, 100 * scores.map if scores else None)

    long, step = max(bundle.sizes[0]), bundle.size_multiple
    sides = sorted({round(share * long / step) * step for share in _SHARES} - {0, long})
    # A square shows every image at the same scale as the shape for its aspect does, and is compiled only once.
    smaller = [measured(str(side), workers_for(bundle.at_size(f"{side}x{side}"))) for side in sides]
    return *smaller, measured(str(long if bundle.sizes[1:] else bundle.sizes[0]), own)
