"""Small detectors of each family that decode their own boxes, and their ONNX exports."""

import warnings

import onnx
import torch
from torch import nn

from tests.core.pickled import SPP, Block, Bottleneck, C2f, Conv, Focus, PSABlock, linear

CLASSES, WIDTH, HEIGHT = 3, 96, 64
ANCHORS = (((5.5, 7.0), (12.0, 9.25)), ((20.0, 31.0), (44.5, 28.0)))


class Attention(Block):
    """Two heads, and a scale that is not the usual one."""

    def forward(self, values):
        batch, channels, rows, columns = values.shape
        queries, keys, mixed = self.qkv(values).view(batch, 2, 16, rows * columns).split([4, 4, 8], 2)
        weights = (queries.transpose(2, 3) @ keys * 0.8).softmax(-1)
        attended = (mixed @ weights.transpose(2, 3)).view(batch, channels, rows, columns)
        return self.proj(attended + self.pe(mixed.reshape(batch, channels, rows, columns)))


class Detector(nn.Module):
    """Grids of stride 4 and 8, after every kind of layer. Subclasses have `branches` and `decode`."""

    def __init__(self, *widths):
        super().__init__()
        torch.manual_seed(0)
        parts = {"qkv": linear(Conv(16, 32)), "proj": linear(Conv(16, 16)), "pe": linear(Conv(16, 16, 3, groups=16))}
        inner = nn.Sequential(
            Bottleneck(cv1=Conv(16, 8, 3, groups=2), cv2=Conv(8, 16, 3), add=True),
            PSABlock(attn=Attention(**parts), ffn=Conv(16, 16)),
        )
        inner[0].forward = lambda values: values + inner[0].cv2(inner[0].cv1(values))
        self.stem = nn.Sequential(Focus(8), Conv(8, 16, 3, 2))
        self.deep = nn.Sequential(
            Conv(16, 16, 3, 2), C2f(cv1=Conv(16, 32), m=nn.ModuleList([inner]), cv2=Conv(48, 16)), SPP(16)
        )
        self.up, self.merge = nn.Upsample(scale_factor=2), Conv(32, 16)
        self.branches = nn.ModuleList(nn.ModuleList(nn.Conv2d(16, width, 1) for width in widths) for _ in range(2))

    def logits(self, images):
        fine = self.stem(images)
        coarse = self.deep(fine)
        levels = self.merge(torch.cat([self.up(coarse), fine], 1)), coarse
        return [[conv(level) for conv in convs] for level, convs in zip(levels, self.branches, strict=True)]

    def forward(self, images):
        return torch.cat([self.decode(level, *parts) for level, parts in enumerate(self.logits(images))], 1)


def cells(grid):
    rows, columns = torch.meshgrid(torch.arange(grid.shape[2]), torch.arange(grid.shape[3]), indexing="ij")
    return torch.stack([columns, rows], 2).reshape(-1, 2).to(grid.dtype)


class Anchored(Detector):
    def __init__(self, masks=0):
        super().__init__(2 * (5 + CLASSES + masks))
        self.prototypes = Conv(16, masks) if masks else None

    def forward(self, images):
        table = super().forward(images)
        return (table, self.prototypes(self.stem(images))) if self.prototypes else table

    def decode(self, level, grid):
        shares = grid.view(grid.shape[0], 2, grid.shape[1] // 2, -1).transpose(2, 3).sigmoid()
        centre = (shares[..., :2] * 2 - 0.5 + cells(grid)) * (4 << level)
        size = (shares[..., 2:4] * 2) ** 2 * torch.tensor(ANCHORS[level])[:, None]
        return torch.cat([centre, size, shares[..., 4:]], 3).flatten(1, 2)


class Yolox(Detector):
    def __init__(self):
        super().__init__(4, 1, CLASSES)
        self.stem[0].conv.conv.weight.data /= 255

    def decode(self, _level, box, objectness, classes):
        return torch.cat([box, objectness.sigmoid(), classes.sigmoid()], 1).flatten(2).transpose(1, 2)


class Distance(Detector):
    def __init__(self, bins=4, keypoints=(), classes=CLASSES, best=None):
        super().__init__(4 * bins, classes, *keypoints)
        self.bins, self.best, self.mean = bins, best, nn.Conv2d(bins, 1, 1, bias=False)
        self.mean.weight.data = torch.arange(float(bins)).view(1, bins, 1, 1)

    def forward(self, images):
        table = super().forward(images)
        if self.best:
            return table[0][table[0, :, 4].topk(self.best).indices]
        return table.transpose(1, 2)

    def decode(self, level, box, classes, *keypoints):
        sides = box.flatten(2)
        if self.bins > 1:
            sides = self.mean(sides.view(sides.shape[0], 4, self.bins, -1).transpose(1, 2).softmax(1))[:, 0]
        before, after = sides.transpose(1, 2).split(2, 2)
        boxes = torch.cat([cells(box) + 0.5 + (after - before) / 2, before + after], 2) * (4 << level)
        return torch.cat([boxes, *(part.flatten(2).transpose(1, 2) for part in (classes.sigmoid(), *keypoints))], 2)


def export(model, path, metadata=None, batch=1, dynamic=False, opset_version=17, **options):
    axes = {"images": {0: "batch", 2: "height", 3: "width"}} if dynamic else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        options |= {"input_names": ["images"], "dynamic_axes": axes, "opset_version": opset_version, "dynamo": False}
        torch.onnx.export(model.eval(), torch.zeros(batch, 3, HEIGHT, WIDTH), path, **options)
    saved = onnx.load(path)
    onnx.helper.set_model_props(saved, metadata or {})
    onnx.save(saved, path)
    return path
