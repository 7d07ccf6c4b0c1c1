"""The overlap of boxes, in torch."""

import math

import torch
from torch import Tensor

TINY = 1e-7


def area(sides: Tensor) -> Tensor:
    width, height = sides.unbind()
    return width * height


def overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU of paired boxes, and the sides that they share, which are negative across a gap.

    Boxes are (4, ...): rows of centre x, centre y, width and height.
    """
    (centre, size), (other_centre, other_size) = first.split(2), second.split(2)
    apart, reach = (centre - other_centre).abs(), (size + other_size) / 2
    shared_sides = torch.minimum(reach - apart, torch.minimum(size, other_size))
    shared = area(shared_sides.clamp(min=0))
    return shared / (area(size) + area(other_size) - shared + TINY), shared_sides


def complete_iou(first: Tensor, second: Tensor) -> Tensor:
    """CIoU (Zheng et al., 2020) of paired boxes, given as (4, n): rows of centre x, centre y, width and height."""
    (centre, size), (other_centre, other_size) = first.split(2), second.split(2)
    iou, shared_sides = overlap(first, second)
    apart, hull = centre - other_centre, size + other_size - shared_sides
    aspect = (torch.atan2(*(size + TINY)) - torch.atan2(*other_size)).square() * (4 / math.pi**2)
    trade_off = (aspect / (1 + TINY - iou + aspect)).detach()
    penalty: Tensor = apart.square().sum(0) / (hull.square().sum(0) + TINY) + trade_off * aspect
    return iou - penalty


def centred(xyxy: Tensor) -> Tensor:
    """Rows of corners to the form that the functions here take. A box turned inside out has no size."""
    low, high = xyxy.T.contiguous().split(2)
    return torch.cat([(low + high) / 2, (high - low).clamp(min=0)])
