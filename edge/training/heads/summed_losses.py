"""The losses of YOLO v1 to v3, which sum their errors over an image and regress boxes by squared error."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from edge.detection.heads.anchored import LARGEST_EXPONENT, OBJECTNESS, AnchorHead
from edge.training.batches import Targets
from edge.training.heads.assignment import assign_by_iou, assign_to_cell
from edge.training.heads.iou import TINY, area, overlap
from edge.training.heads.matching import Matches
from edge.training.hyperparameters import Hyperparameters

# Darknet steps by 0.001 on the mean of 64 images, and our SGD by 0.01 on their sum.
SCALE = 0.001 / (0.01 * 64)
V1_BOX_WEIGHT, V1_EMPTY_WEIGHT = 5.0, 0.5
V2_OBJECT_WEIGHT, V2_IGNORED_IOU = 5.0, 0.6
V2_PULL_WEIGHT, V2_PULL_IMAGES = 0.01, 12_800
V3_IGNORED_IOU = 0.7
_LABELS_AT_ONCE = 128


def _scaled(terms: Sequence[Tensor], images: int, hyper: Hyperparameters) -> Tensor:
    """The default gains stand for the published weights."""
    gains = [hyper.over_default(name) for name in ("box_gain", "objectness_gain", "class_gain")]
    return torch.stack(list(terms)).sum(0) * terms[0].new_tensor(gains) * (SCALE / images)


def _squared(errors: Tensor) -> Tensor:
    return errors.square().sum()


def yolov1_loss(
    heads: Sequence[AnchorHead], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters, _seen: int
) -> Tensor:
    (head,), (grid,) = heads, grids
    cells = Matches(head, grid, targets, assign_to_cell(head, targets.xyxy, *grid.shape[2:]), exclusive=True)
    wanted = torch.cat([cells.truth[:2], (cells.truth[2:] / cells.anchors).sqrt()])
    rivals = cells.places + torch.arange(len(head.anchors), device=grid.device)[:, None]
    with torch.no_grad():
        codes = cells.predictions[rivals, :OBJECTNESS].permute(2, 0, 1)
        boxes = torch.cat([codes[:2], codes[2:].square() * cells.anchors[:, None]])
        iou = overlap(boxes, cells.truth[:, None])[0]
        # Where no box overlaps the label, the nearest answers for it.
        best = torch.where(iou > 0, iou, -(codes - wanted[:, None]).square().sum(0)).argmax(0, keepdim=True)
    places, objectness = rivals.gather(0, best)[0], cells.predictions[:, OBJECTNESS]
    box = V1_BOX_WEIGHT * _squared(cells.predictions[places, :OBJECTNESS].T - wanted)
    present = _squared(objectness[places] - iou.gather(0, best)[0])
    empty = V1_EMPTY_WEIGHT * _squared(objectness.index_fill(0, places, 0))
    classes = _squared(cells.class_logits - cells.one_hot()) * (cells.class_logits.shape[1] > 1)
    return _scaled([torch.stack([box, present + empty, classes])], len(grid), hyper)


def _best_anchors(heads: Sequence[AnchorHead], grids: Sequence[Tensor], targets: Targets) -> Iterator[Matches]:
    for head, grid in zip(heads, grids, strict=True):
        positives = assign_by_iou(head, heads, targets.xyxy, *grid.shape[2:])
        yield Matches(head, grid, targets, positives, exclusive=True)


def _boxes(matches: Matches, logits: Tensor, anchors: Tensor) -> Tensor:
    return torch.cat([matches.offsets(logits[:2]), logits[2:OBJECTNESS].clamp(max=LARGEST_EXPONENT).exp() * anchors])


def _box_error(matches: Matches) -> Tensor:
    """In the terms that the network predicts, with small boxes counting up to twice as much as large ones."""
    logits, (centres, sizes) = matches.chosen.T, matches.truth.split(2)
    errors = [matches.offsets(logits[:2]) - centres, logits[2:OBJECTNESS] - (sizes / matches.anchors + TINY).log()]
    return (torch.cat(errors).square() * (2 - area(sizes) / matches.grid.shape[2:].numel())).sum()


@torch.no_grad()
def _is_background(matches: Matches, ignored_iou: float) -> Tensor:
    """For each prediction, whether it answers for no label and overlaps none by more than `ignored_iou`."""
    head, (images, _, rows, columns), device = matches.head, matches.grid.shape, matches.grid.device
    logits = matches.predictions[:, :OBJECTNESS].T.unflatten(1, (images, rows, columns, -1))
    boxes = _boxes(matches, logits, matches.tensor((head.anchor_sizes / head.stride).T)[:, None, None, None])
    boxes[0] += torch.arange(columns, device=device)[:, None]
    boxes[1] += torch.arange(rows, device=device)[:, None, None]
    boxes = boxes.flatten(2).contiguous()
    near = torch.zeros_like(boxes[0])
    for start in range(0, len(matches.targets.images), _LABELS_AT_ONCE):
        labels = slice(start, start + _LABELS_AT_ONCE)
        owners = matches.tensor(matches.targets.images[labels])
        iou = overlap(boxes[:, owners], matches.label_boxes(labels)[..., None])[0]
        near.index_add_(0, owners, (iou > ignored_iou).float())
    return (near == 0).flatten().index_fill_(0, matches.places, False)


def yolov2_loss(
    heads: Sequence[AnchorHead], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters, seen: int
) -> Tensor:
    terms = []
    for matches in _best_anchors(heads, grids, targets):
        box = _box_error(matches)
        if seen < V2_PULL_IMAGES:  # logits of zero are the anchor, in the middle of its cell
            others = matches.predictions[:, :OBJECTNESS].index_fill(0, matches.places, 0)
            box = box + V2_PULL_WEIGHT * (_squared(matches.offsets(others[:, :2]) - 0.5) + _squared(others[:, 2:]))
        iou = overlap(_boxes(matches, matches.chosen.detach().T, matches.anchors), matches.truth)[0]
        objectness = matches.predictions[:, OBJECTNESS].sigmoid()
        present = V2_OBJECT_WEIGHT * _squared(objectness[matches.places] - iou)
        empty = _squared(objectness * _is_background(matches, V2_IGNORED_IOU))
        classes = functional.cross_entropy(matches.class_logits, matches.class_ids, reduction="sum")
        terms.append(torch.stack([box, present + empty, classes]))
    return _scaled(terms, len(grids[0]), hyper)


def yolov3_loss(
    heads: Sequence[AnchorHead], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters, _seen: int
) -> Tensor:
    terms = []
    for matches in _best_anchors(heads, grids, targets):
        logits = matches.predictions[:, OBJECTNESS].contiguous()
        wanted = torch.zeros_like(logits).index_fill_(0, matches.places, 1)
        objectness = cross_entropy(logits, wanted, wanted + _is_background(matches, V3_IGNORED_IOU), reduction="sum")
        classes = cross_entropy(matches.class_logits, matches.one_hot(), reduction="sum")
        terms.append(torch.stack([_box_error(matches), objectness, classes * (matches.class_logits.shape[1] > 1)]))
    return _scaled(terms, len(grids[0]), hyper)
