"""Assignment and loss, against cases worked out by hand."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.detection.boxes import box_iou
from edge.detection.decoding import Selection, decode_grid
from edge.detection.heads import AnchorHead
from edge.model.yolov5 import yolov5
from edge.training.heads import detection_loss
from edge.training.heads.assignment import assign_by_ratio
from edge.training.heads.iou import complete_iou
from edge.training.hyperparameters import Hyperparameters
from tests.training.conftest import targets

HEAD = AnchorHead("head", 8, "yolov5", ((16.0, 16.0),))
UNIT_GAINS = Hyperparameters(box_gain=1, class_gain=40)  # the class gain is then 1 for two classes
LN2 = math.log(2)


def ciou(first, second):
    return complete_iou(*(torch.tensor(box, dtype=torch.float32)[:, None] for box in (first, second))).item()


def matches(x, y, width=16, height=16, head=HEAD):
    xyxy = np.array([[x - width / 2, y - height / 2, x + width / 2, y + height / 2]], np.float32)
    found = assign_by_ratio(head, xyxy, rows=4, columns=6, ratio=4)
    return sorted((anchor, *cell) for anchor, cell in zip(found.anchors.tolist(), found.cells.tolist(), strict=True))


def test_ciou_by_hand():
    assert ciou((5, 5, 2, 3), (5, 5, 2, 3)) == pytest.approx(1)
    assert ciou((1, 1, 2, 2), (2, 2, 2, 2)) == pytest.approx(1 / 7 - 2 / 18)  # the hull is 3x3
    assert ciou((0, 0, 2, 2), (4, 0, 2, 2)) == pytest.approx(0 - 16 / 40)  # the hull is 6x2
    aspect = 4 / math.pi**2 * (math.atan(2) - math.atan(0.5)) ** 2
    assert ciou((0, 0, 4, 2), (0, 0, 2, 4)) == pytest.approx(1 / 3 - aspect**2 / (2 / 3 + aspect))


boxes = st.tuples(st.floats(0, 50), st.floats(0, 50), st.floats(1, 50), st.floats(1, 50))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(boxes, boxes)
def test_ciou_is_symmetric_and_never_above_iou(first, second):
    corners = (np.array([[x - w / 2, y - h / 2, x + w / 2, y + h / 2]], np.float32) for x, y, w, h in (first, second))
    assert ciou(first, second) == pytest.approx(ciou(second, first), abs=1e-5)
    assert -1.5 < ciou(first, second) <= box_iou(*corners)[0, 0] + 1e-5


@pytest.mark.parametrize(
    ("centre", "cells"),
    [
        ((18, 10), [(1, 1), (2, 0), (2, 1)]),  # (2.25, 1.25) in cells: left and up
        ((22, 14), [(2, 1), (2, 2), (3, 1)]),  # right and down
        ((20, 14), [(2, 1), (2, 2)]),  # midway across
        ((2, 2), [(0, 0)]),
        ((46, 30), [(5, 3)]),  # the grid is 6 wide and 4 high
        ((48, 32), [(5, 3)]),
    ],
)
def test_a_box_takes_its_cell_and_the_nearer_neighbours(centre, cells):
    assert matches(*centre) == [(0, *cell) for cell in cells]


@pytest.mark.parametrize(
    ("sides", "anchors"), [((39, 10), [0, 1]), ((40, 10), [1]), ((10, 10), [0]), ((3, 3), [0]), ((20, 2.5), [])]
)
def test_both_sides_must_be_within_a_factor_of_four(sides, anchors):
    head = AnchorHead("head", 8, "yolov5", ((10.0, 10.0), (40.0, 20.0)))
    assert [anchor for anchor, _, _ in matches(20, 12, *sides, head)] == anchors


def test_objectness_is_balanced_by_stride_and_scaled_by_size():
    heads = yolov5("yolov5n", "ab").heads
    grids = [torch.full((1, 21, 320 // h.stride, 320 // h.stride), v) for h, v in zip(heads, (0.0, 1, 2), strict=True)]
    expected = 4.0 * LN2 + 1.0 * math.log(1 + math.e) + 0.4 * math.log(1 + math.e**2)
    assert detection_loss(heads, grids, targets(), Hyperparameters()).tolist() == pytest.approx([0, expected / 4, 0])


def test_one_box_by_hand():
    # Zero logits predict the 16x16 anchor on its cell's centre. The 8x8 label there has IoU 1/4, and no neighbours.
    grid = torch.zeros(2, 7, 4, 6)
    grid[1, 4:, 1, 2] = torch.tensor([2.0, -1.0, 3.0])
    grid.requires_grad_()
    box, objectness, classes = detection_loss([HEAD], [grid], targets((1, 1, 16, 8, 24, 16)), UNIT_GAINS)
    positive = 0.25 * math.log(1 + math.e**-2) + 0.75 * math.log(1 + math.e**2)
    assert box.item() == pytest.approx(0.75)
    assert objectness.item() == pytest.approx(4 * (47 * LN2 + positive) / 48 * (48 * 32 / 640**2))
    assert classes.item() == pytest.approx((math.log(1 + math.e**-1) + math.log(1 + math.e**-3)) / 2)
    objectness.backward()
    assert not grid.grad[:, :4].any()  # the IoU that it aims at is detached


def test_few_classes_can_weigh_as_more():
    inputs = [HEAD], [torch.zeros(1, 7, 4, 6)], targets((0, 1, 16, 8, 24, 16))
    assert detection_loss(*inputs, Hyperparameters())[2] == pytest.approx(0.5 * 2 / 80 * LN2)
    assert detection_loss(*inputs, Hyperparameters(least_classes=32))[2] == pytest.approx(0.5 * 32 / 80 * LN2)


def test_a_lone_class_has_no_class_loss():
    box, _, classes = detection_loss([HEAD], [torch.ones(1, 6, 4, 6)], targets((0, 0, 16, 8, 24, 16)), UNIT_GAINS)
    assert box > 0 and classes == 0


def test_the_decoder_reads_back_what_the_loss_teaches():
    head, label = AnchorHead("head", 8, "yolov5", ((8.0, 8.0), (20.0, 12.0))), [25.0, 3.0, 44.0, 17.0]
    grid = torch.zeros(1, 14, 4, 6, requires_grad=True)
    optimiser = torch.optim.Adam([grid], 0.1)
    for _ in range(120):
        optimiser.zero_grad()
        detection_loss([head], [grid], targets((0, 1, *label)), UNIT_GAINS).sum().backward()
        optimiser.step()
    found = decode_grid(head, grid.detach()[0].permute(1, 2, 0).numpy(), Selection(conf=0.5))
    assert found.class_ids.tolist() == [1] * 6  # two anchors in three cells
    assert np.abs(found.xyxy - label).max() < 1
