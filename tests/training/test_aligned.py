"""The task-aligned loss and its assignment, against cases worked out by hand and a plain version with loops."""

import math

import numpy as np
import pytest
import torch

from edge.detection.boxes import box_iou
from edge.detection.decoding import Selection, decode_grid
from edge.detection.heads import DistanceHead, YoloxHead
from edge.training.heads import detection_loss
from edge.training.heads.aligned_assignment import LEAST_TARGET, Level, assign, candidates
from edge.training.hyperparameters import Hyperparameters
from tests.training.conftest import targets

LEVELS = [Level(8, 6, 8), Level(16, 3, 4)]
BINS, NO_BINS, YOLOX = DistanceHead("head", 8, bins=4), DistanceHead("head", 8, bins=1), YoloxHead("head", 8)
LN2, LN3 = math.log(2), math.log(3)


def cells_of(images):
    """Each prediction's image and centre."""
    return np.array(
        [
            (image, (column + 0.5) * stride, (row + 0.5) * stride)
            for stride, rows, columns in LEVELS
            for image in range(images)
            for row in range(rows)
            for column in range(columns)
        ]
    )


def assign_with_loops(cells, labels, xyxy, scores):
    ious, claims = box_iou(labels.xyxy, xyxy).astype(float), {}
    merits = np.sqrt(scores[:, labels.class_ids].T) * ious**6
    for label, (image, (x1, y1, x2, y2)) in enumerate(zip(labels.images, labels.xyxy, strict=True)):
        inside = [at for at, (owner, x, y) in enumerate(cells) if owner == image and x1 < x < x2 and y1 < y < y2]
        for at in sorted(inside, key=lambda at: -merits[label, at])[:10]:
            claims.setdefault(at, []).append(label)
    owners = {at: max(rivals, key=lambda label: ious[label, at]) for at, rivals in claims.items()}
    wanted = {}
    for at, label in owners.items():
        own = [other for other in owners if owners[other] == label]
        best = max(ious[label, own].max(), LEAST_TARGET)
        wanted[at, labels.class_ids[label]] = merits[label, at] / merits[label, own].max() * best
    return wanted


@pytest.mark.parametrize("seed", range(10))
def test_assignment_equals_a_plain_one(seed):
    random, cells = np.random.default_rng(seed), cells_of(3)
    low = random.uniform(0, (40, 24), (8, 2))
    labels = targets(*np.hstack([random.integers(2, size=(8, 2)), low, low + random.uniform(9, 40, (8, 2))]))
    xyxy = (np.tile(cells[:, 1:], 2) + random.uniform(4, 20, (len(cells), 4)) * (-1, -1, 1, 1)).astype(np.float32)
    logits = torch.tensor(random.normal(size=(len(cells), 2)), dtype=torch.float32)
    found = assign(LEVELS, 3, labels, torch.from_numpy(xyxy), logits.sigmoid())
    rows = zip(found.places.tolist(), found.class_ids.tolist(), found.scores.tolist(), strict=True)
    wanted = assign_with_loops(cells, labels, xyxy, logits.sigmoid().numpy())
    assert {(at, class_id): score for at, class_id, score in rows if score} == pytest.approx(wanted, rel=2e-3)


@pytest.mark.parametrize("box", [(7, 7, 9, 9), (0, 0, 2, 2), (62, 46, 64, 48), (5, 0, 7, 48), (13, 13, 19, 19)])
def test_a_box_between_the_centres_still_has_a_cell(box):
    places = candidates(LEVELS, 1, targets((0, 0, *box)))[1]
    low, high = np.reshape(box, (2, 2))
    centres = cells_of(1)[places, 1:]
    assert len(places) and (centres >= low - 4).all() and (centres <= high + 4).all()


def test_equal_labels_share_no_cell():
    xyxy = torch.tensor([[0.0, 0, 20, 20]]).repeat(60, 1)
    found = assign(LEVELS, 1, targets(*[(0, 0, 0, 0, 22, 22)] * 2), xyxy, torch.zeros(60, 1))
    places = found.places[found.scores > 0]
    assert len(places) == len(places.unique()) == 10


def loss_of(head, logits, *labels, hyper=Hyperparameters()):  # noqa: B008
    return detection_loss([head], [logits.view(1, -1, 1, 1)], targets(*labels), hyper)


@pytest.mark.parametrize(
    ("head", "logits", "side_error", "score_error"),
    [
        (NO_BINS, [1, 1, 1, 1, 0], 0.25, LN2),
        (BINS, [0, LN2, 0, -99] * 4 + [0], 0.25 * 2 * LN2 + 0.75 * LN2, LN2),  # 0.75 lies between bins 0 and 1
        (
            YOLOX,
            [0.5, 0.5, LN2, LN2, LN3, LN2],
            0.25,
            2 * LN2 - 9 / 16 * (LN3 + math.log(2 / 3)),
        ),  # its score is 3/4 x 2/3
    ],
)
def test_loss_by_hand(head, logits, side_error, score_error):
    """One cell gives a 16-pixel square at a score of 1/2, for a label of 12 pixels about the same centre."""
    logits, iou = torch.tensor(logits, dtype=torch.float32), 9 / 16
    found = decode_grid(head, logits.view(1, 1, -1).numpy(), Selection())
    assert [*found.xyxy[0], found.scores[0]] == pytest.approx([-4, -4, 12, 12, 0.5], abs=1e-5)
    wanted = torch.tensor([7.5 * (1 - iou) * iou, 1.5 * side_error * iou, 0.5 * score_error])
    assert loss_of(head, logits, (0, 0, -2, -2, 10, 10)).tolist() == pytest.approx(wanted.tolist(), rel=1e-4)
    changed = loss_of(head, logits, (0, 0, -2, -2, 10, 10), hyper=Hyperparameters(box_gain=0.1, class_gain=1.5))
    assert (changed / wanted).tolist() == pytest.approx([2, 2, 3], rel=1e-4)


@pytest.mark.parametrize("head", [BINS, NO_BINS, YOLOX])
@pytest.mark.parametrize("labels", [[], [(0, 0, 0, 0, 2, 2)], [(0, 0, -900, -900, 900, 900)]])
@pytest.mark.parametrize("logit", [-80.0, 0.0, 80.0])
def test_gradients_are_finite_and_a_label_always_pulls(head, labels, logit):
    logits = torch.full((sum(head.widths(1)),), logit, requires_grad=True)
    loss = loss_of(head, logits, *labels)
    loss.sum().backward()
    assert loss.isfinite().all() and logits.grad.isfinite().all()
    assert bool(loss[1] > 0) == bool(labels)
