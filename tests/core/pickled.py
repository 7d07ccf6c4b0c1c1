"""Torch modules that pickle the way original YOLOv5 checkpoints do, written from the description of the blocks."""

import torch
from torch import nn


class Conv(nn.Module):
    def __init__(self, inputs, outputs, kernel=1, stride=1):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.bn, self.act = nn.BatchNorm2d(outputs, eps=0.01), nn.SiLU()
        self.bn.running_var.uniform_(0.05, 0.3)
        self.bn.running_mean.normal_(std=0.1)

    def forward(self, values):
        return self.act(self.bn(self.conv(values)))


class Focus(nn.Module):
    def __init__(self, outputs):
        super().__init__()
        self.conv = Conv(12, outputs, 3)

    def forward(self, values):
        return self.conv(torch.cat([values[..., row::2, column::2] for column in (0, 1) for row in (0, 1)], 1))


class SPP(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.cv1, self.cv2 = Conv(channels, channels // 2), Conv(2 * channels, channels)
        self.m = nn.ModuleList(nn.MaxPool2d(kernel, 1, kernel // 2) for kernel in (5, 9, 13))

    def forward(self, values):
        narrow = self.cv1(values)
        return self.cv2(torch.cat([narrow, *(pool(narrow) for pool in self.m)], 1))


class Detect(nn.Module):
    def __init__(self, channels, classes, anchors):
        super().__init__()
        self.nc, self.m = classes, nn.ModuleList([nn.Conv2d(channels, len(anchors) * (5 + classes), 1)])
        self.register_buffer("anchors", torch.tensor([anchors]))

    def forward(self, values):
        return self.m[0](values)


class C2f(nn.Module):
    pass


class Model(nn.Module):
    def __init__(self, layers, names):
        super().__init__()
        self.model, self.names = nn.Sequential(*layers), names
        for layer in layers:
            layer.f = [-1] if isinstance(layer, Detect) else -1
        self.eval()
