"""Each generation's decoding, assignment and loss, against cases worked out by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from edge.detection.decoding import Selection, decode_grid
from edge.detection.heads import AnchorHead, DenseHead
from edge.training.heads import detection_loss
from edge.training.heads.assignment import assign_by_iou, assign_to_cell
from edge.training.heads.overlap_losses import V4_LEAST_IOU
from edge.training.heads.summed_losses import SCALE
from edge.training.hyperparameters import Hyperparameters
from tests.training.conftest import heads_for, targets

# Each is used on a 48x32 input. The dense head's cells are 16 pixels wide, and the others' 8.
V1 = DenseHead("head", 16, "yolov1", ((48.0, 32.0),) * 2, 1)
V2 = AnchorHead("head", 8, "yolov2", ((8.0, 8.0), (32.0, 16.0)), 1)
V3, V4 = replace(V2, rule="yolov3"), replace(V2, rule="yolov4", centre_span=2)
LN2, LN3 = math.log(2), math.log(3)  # the sigmoid of LN3 is 3/4


def summed(heads, grids, *labels, seen=10**6):
    return (detection_loss(heads, grids, targets(*labels), Hyperparameters(), seen) / SCALE).tolist()


def matches(head, x, y, width, height, others=(), least_iou=1):
    xyxy = np.array([[x - width / 2, y - height / 2, x + width / 2, y + height / 2]], np.float32)
    found = assign_by_iou(head, [head, *others], xyxy, 4, 6, least_iou)
    return sorted((anchor, *cell) for anchor, cell in zip(found.anchors.tolist(), found.cells.tolist(), strict=True))


@pytest.mark.parametrize(
    ("head", "logits", "box", "score"),
    [
        (V1, [0.25, 0.5, 0.5, 0.5, 0.8, 0.1, 0.5], [14, 4, 26, 12], 0.4),
        (V2, [LN3, 0, LN2, 0, LN3, 0, LN2], [-18, -4, 46, 12], 3 / 4 * 2 / 3),
        (V3, [LN3, 0, LN2, 0, LN3, 0, LN3], [-18, -4, 46, 12], 3 / 4 * 3 / 4),
        (V4, [LN3, 0, LN2, 0, LN3, 0, LN3], [-16, -4, 48, 12], 3 / 4 * 3 / 4),
        (replace(V4, centre_span=1.2), [LN3, 0, 0, 0, LN3, 0, LN3], [-1.6, -4, 30.4, 12], 3 / 4 * 3 / 4),
    ],
)
def test_decoding(head, logits, box, score):
    grid = np.full((2, 2, 14), -9, np.float32)
    grid[0, 1, 7:] = logits
    found = decode_grid(head, grid, Selection())
    assert found.xyxy.tolist() == [pytest.approx(box, abs=1e-4)]
    assert found.scores.tolist() == pytest.approx([score]) and found.class_ids.tolist() == [1]


def test_v1_assigns_the_cell_of_the_centre():
    xyxy = np.array([[12, 0, 22, 10], [0, 14, 4, 32], [48, 32, 48, 32]], np.float32)
    assert assign_to_cell(V1, xyxy, 2, 3).cells.tolist() == [[1, 0], [0, 1], [2, 1]]


def test_v1_loss():
    # The label is 12x8 in the middle of cell (1, 0), which is coded as 0.5, 0.5, 0.5, 0.5.
    # The cell's two boxes have an IoU with it of 1/16 and 1/4.
    grid = torch.zeros(1, 14, 2, 3)
    grid[0, :, 0, 1] = torch.tensor([0.5, 0.5, 1, 1, 0.4, 0.3, 0.6, 0.5, 0.5, 0.5, 0.25, 0.75, 0.3, 0.6])
    grid[0, 4, 1, 0] = 0.2
    expected = [5 * 0.25**2, (0.75 - 1 / 4) ** 2 + 0.5 * (0.4**2 + 0.2**2), 0.3**2 + 0.4**2]
    label = (0, 1, 18, 4, 30, 12)
    assert summed([V1], [grid], label) == pytest.approx(expected, rel=1e-4)
    assert summed([V1], [grid], label, (0, 0, 26, 2, 30, 6)) == pytest.approx(expected, rel=1e-4)  # one label a cell


def test_v1_falls_back_on_the_nearest_box():
    grid = torch.zeros(1, 14, 2, 2)
    grid[0, 7:9, 0, 1] = 0.5  # both boxes are points, and the second is at the label's centre
    assert summed([V1], [grid], (0, 1, 18, 4, 30, 12)) == pytest.approx([5 * 2 * 0.5**2, 0, 1])


def test_v2_assigns_the_best_anchor_in_one_cell():
    assert matches(V2, 17, 9, 12, 12) == [(0, 2, 1)]  # IoU 64/144 against 144/512
    assert matches(V2, 17, 9, 16, 16) == [(1, 2, 1)]  # 64/256 against 256/512


def test_v2_loss():
    # Zero logits predict each anchor on its cell's middle. The label is 16x8 there, in cell (2, 1): IoU 1/2.
    grid, label = torch.zeros(2, 14, 4, 6), (1, 1, 12, 8, 28, 16)
    grid[1, 4:7, 1, 2] = torch.tensor([LN3, 0, LN3])
    box, objectness, classes = (2 - 128 / 1536) * LN2**2, 5 * (3 / 4 - 1 / 2) ** 2 + 95 / 4, -math.log(3 / 4)
    assert summed([V2], [grid], label) == pytest.approx([box / 2, objectness / 2, classes / 2], rel=1e-4)
    grid[1, 9:11, 1, 2] = -LN2  # the other anchor now predicts the label exactly, and is not blamed for it
    assert summed([V2], [grid], label)[:2] == pytest.approx([box / 2, (objectness - 1 / 4) / 2], rel=1e-4)


def test_v2_pulls_predictions_to_their_anchors_at_first():
    grid = torch.zeros(1, 14, 4, 6)
    grid[0, :4, 3, 3] = torch.tensor([LN3, 0, 2, 0])
    assert summed([V2], [grid], seen=12_799)[0] == pytest.approx(0.01 * (0.25**2 + 2**2))
    assert summed([V2], [grid], seen=12_800)[0] == 0


def test_v3_assigns_the_best_anchor_of_all_heads():
    coarse = AnchorHead("coarse", 16, "yolov3", ((16.0, 16.0),), 1)
    assert matches(V3, 17, 9, 14, 14, [coarse]) == [] and matches(coarse, 17, 9, 14, 14, [V3]) == [(0, 1, 0)]
    assert matches(V3, 17, 9, 9, 9, [coarse]) == [(0, 2, 1)] and matches(coarse, 17, 9, 9, 9, [V3]) == []


@pytest.mark.parametrize(("side", "ignored"), [(9, 1), (10, 0)])  # IoU 64/81 and 64/100, about the limit of 0.7
def test_v3_loss(side, ignored):
    # The label is 8x8, and a quarter of a cell right of the middle of cell (2, 1).
    coarse = AnchorHead("coarse", 16, "yolov3", ((side, side),), 1)
    grids = [torch.zeros(1, 14, 4, 6), torch.zeros(1, 7, 2, 3)]
    grids[0][0, 4:7, 1, 2] = torch.tensor([LN3, LN3, 0])
    grids[1][0, :2, 0, 1] = torch.tensor([math.log(3 / 5), LN3])  # centred on the label
    objectness = -math.log(3 / 4) + (47 + 6 - ignored) * LN2
    expected = [(2 - 64 / 1536) * 0.25**2, objectness, -math.log(1 / 4) + LN2]
    assert summed([V3, coarse], grids, (0, 1, 18, 8, 26, 16)) == pytest.approx(expected, rel=1e-4)


def test_v4_assigns_every_anchor_over_the_threshold():
    assert matches(V4, 20, 12, 12, 12, least_iou=V4_LEAST_IOU) == [(0, 2, 1), (1, 2, 1)]  # IoU 0.44 and 0.28
    assert matches(V4, 20, 12, 10, 10, least_iou=V4_LEAST_IOU) == [(0, 2, 1)]  # 0.64 and 0.195
    assert matches(V4, 20, 12, 2, 2, least_iou=V4_LEAST_IOU) == [(0, 2, 1)]  # the best counts however poor


@pytest.mark.parametrize(
    ("span", "cells"), [(1, [(2, 1)]), (1.2, [(2, 1)]), (1.3, [(1, 1), (2, 1)]), (2, [(1, 1), (2, 1), (2, 2)])]
)
def test_v4_neighbours_count_as_far_as_they_reach(span, cells):
    # The centre is 1/8 of a cell from the left border, and 3/8 from the lower one.
    assert matches(replace(V4, centre_span=span), 17, 13, 8, 8) == [(0, *cell) for cell in cells]


def test_v4_loss():
    # The first anchor, doubled, predicts 16x16 on an 8x8 label: CIoU 1/4. The second anchor's IoU is 1/8.
    grid = torch.zeros(1, 14, 4, 6)
    grid[0, 2:7, 1, 2] = torch.tensor([LN2, LN2, LN3, 0, LN3])
    loss = detection_loss([V4], [grid], targets((0, 1, 16, 8, 24, 16)), Hyperparameters(box_gain=1, class_gain=40))
    positive = -math.log(3 / 4) / 4 - math.log(1 / 4) * 3 / 4
    objectness = 4 * (47 * LN2 + positive) / 48 * (48 * 32 / 640**2)
    assert loss.tolist() == pytest.approx([3 / 4, objectness, (LN2 - math.log(3 / 4)) / 2], rel=1e-4)


@pytest.mark.parametrize("head", [V1, V2, V3, V4], ids=lambda head: head.rule)
def test_the_decoder_reads_back_what_the_loss_teaches(head):
    label = [21.0, 3.0, 44.0, 17.0]
    grid = torch.full((1, 14, *((2, 3) if head.fixed_size else (4, 6))), 0.1, requires_grad=True)
    optimiser = torch.optim.Adam([grid], 0.05)
    for _ in range(200):
        optimiser.zero_grad()
        detection_loss([head], [grid], targets((0, 1, *label)), Hyperparameters()).sum().backward()
        optimiser.step()
    found = decode_grid(head, grid.detach()[0].permute(1, 2, 0).numpy(), Selection(conf=0.6))
    assert set(found.class_ids.tolist()) == {1} and np.abs(found.xyxy - label).max() < 1.5


@pytest.mark.parametrize("head", [V1, V2, V3, V4], ids=lambda head: head.rule)
def test_backgrounds_and_lone_classes_have_no_class_loss(head):
    grid = torch.ones(1, 12, 2, 2, requires_grad=True)
    for labels in (targets(), targets((0, 0, 2, 2, 9, 9))):
        loss = detection_loss([head], [grid], labels, Hyperparameters())
        assert loss[1] > 0 and loss[2] == 0 and torch.autograd.grad(loss.sum(), grid)[0].isfinite().all()


def test_anchors_are_clustered_by_iou_when_they_fit_badly():
    sizes = np.array([[3, 20], [5, 20], [60, 50], [60, 70]] * 5, np.float32)
    assert heads_for([V2], sizes)[0].anchors == ((4, 20), (60, 60))
    assert heads_for([V2], V2.anchor_sizes * 1.2) == (V2,) and heads_for([V1], sizes) == (V1,)
