"""Which of a trained network's classes a new class looks like."""

from collections.abc import Sequence

import numpy as np
import torch

from edge.data import Sample
from edge.detection.boxes import Detections, box_iou
from edge.detection.decoding import Selection, decode_grid
from edge.evaluation.metrics import MATCH_IOU
from edge.model.network import Network
from edge.training.batches import plain_batches
from edge.training.image_store import ImageStore

_IMAGES_PER_CLASS, _MOST_IMAGES = 16, 512
_FAINT = Selection(conf=0.01, every_class=True)


def _examples(samples: Sequence[Sample], class_ids: Sequence[int]) -> list[Sample]:
    """A few images of each class, drawn at random, as neighbours are often frames of one video."""
    wanted = dict.fromkeys(class_ids, min(_IMAGES_PER_CLASS, max(_MOST_IMAGES // len(class_ids), 1)))
    chosen = []
    for place in np.random.default_rng(0).permutation(len(samples)).tolist():
        if shown := [index for index in set(samples[place].class_ids.tolist()) if wanted.get(index)]:
            chosen.append(samples[place])
            wanted |= {index: wanted[index] - 1 for index in shown}
    return chosen


@torch.inference_mode()
def lookalikes(trained: Network, store: ImageStore, class_ids: Sequence[int]) -> dict[int, int]:
    """For each of the store's `class_ids`, the trained class that scores highest on its boxes, if any fires there."""
    if not class_ids or not (examples := _examples(store.samples, class_ids)):
        return {}
    heads, old_classes = trained.architecture.heads, len(trained.architecture.class_names)
    votes = {index: np.zeros(old_classes) for index in class_ids}
    for pixels, targets in plain_batches(store, examples):
        grids = [grid.permute(0, 2, 3, 1).numpy() for grid in trained(trained.prepare(torch.from_numpy(pixels)))]
        for image, logits in enumerate(zip(*grids, strict=True)):
            found = Detections.join([decode_grid(*pair, _FAINT) for pair in zip(heads, logits, strict=True)])
            for label in np.flatnonzero((targets.images == image) & np.isin(targets.class_ids, class_ids)):
                near, best = found[box_iou(targets.xyxy[[label]], found.xyxy)[0] >= MATCH_IOU], np.zeros(old_classes)
                np.maximum.at(best, near.class_ids, near.scores)
                votes[int(targets.class_ids[label])] += best
    return {index: int(scores.argmax()) for index, scores in votes.items() if scores.any()}
