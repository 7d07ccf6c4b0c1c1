"""Torch modules that pickle the way `.pt` checkpoints do, written from the description of the blocks."""

import torch
from torch import nn


class Conv(nn.Module):
    def __init__(self, inputs, outputs, kernel=1, stride=1, groups=1):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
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


class RepNCSPELAN4(nn.Module):
    pass


class Model(nn.Module):
    def __init__(self, layers, names):
        super().__init__()
        self.model, self.names = nn.Sequential(*layers), names
        for layer in layers:
            layer.f = [-1] if isinstance(layer, Detect) else -1
        self.eval()


class Block(nn.Module):
    """Any later block: its name and parts are all that a checkpoint holds."""

    def __init__(self, **parts):
        super().__init__()
        for name, part in parts.items():
            setattr(self, name, part)


class Bottleneck(Block):
    def forward(self, values):
        return self.cv2(self.cv1(values)) + self.add * values


class C2f(Block):
    def forward(self, values):
        pieces = list(self.cv1(values).chunk(2, 1))
        for inner in self.m:
            pieces.append(inner(pieces[-1]))
        return self.cv2(torch.cat(pieces, 1))


class Attention(Block):
    def forward(self, values):
        batch, _, *sides = values.shape
        heads = self.qkv(values).flatten(2).unflatten(1, (self.num_heads, -1))
        queries, keys, rows = heads.split([self.key_dim, self.key_dim, self.head_dim], 2)
        weights = (torch.einsum("bhci,bhcj->bhij", queries, keys) * self.scale).softmax(3)
        mixed = torch.einsum("bhij,bhcj->bhci", weights, rows).reshape(batch, -1, *sides)
        return self.proj(mixed + self.pe(rows.reshape(batch, -1, *sides)))


class PSABlock(Block):
    def forward(self, values):
        values = values + self.attn(values)
        return values + self.ffn(values)


class Pose(Block):
    def forward(self, values):
        return torch.cat([self.cv2[0](values), self.cv3[0](values)], 1)


def linear(conv):
    conv.act = nn.Identity()
    return conv


def later_model(bins=4, names=("a", "b", "c")):
    """Small, with slices, a narrow bottleneck, grouped and depthwise convolutions, attention and a pose head."""
    torch.manual_seed(0)
    parts = {"qkv": linear(Conv(16, 32)), "proj": linear(Conv(16, 16)), "pe": linear(Conv(16, 16, 3, groups=16))}
    attention = Attention(**parts, num_heads=2, key_dim=4, head_dim=8, scale=0.5)
    psa = PSABlock(attn=attention, ffn=nn.Sequential(Conv(16, 24), linear(Conv(24, 16))), add=True)
    inner = nn.Sequential(Bottleneck(cv1=Conv(16, 6, 3, groups=2), cv2=Conv(6, 16, 3), add=True), psa)
    stage = C2f(cv1=Conv(16, 32), m=nn.ModuleList([inner]), cv2=Conv(48, 16))
    box = nn.Sequential(Conv(16, 8, 3), nn.Conv2d(8, 4 * bins, 1))
    classes = nn.Sequential(nn.Sequential(Conv(16, 16, 3, groups=16), Conv(16, 8)), nn.Conv2d(8, len(names), 1))
    head = Pose(cv2=nn.ModuleList([box]), cv3=nn.ModuleList([classes]), cv4=Conv(16, 5), nc=len(names))
    return Model([Conv(3, 8, 3, 2), Conv(8, 16, 3, 2), stage, head], dict(enumerate(names)))
