"""Darknet files for the tests: the published layouts narrowed, with random weights."""

import numpy as np

NAMES = ("ball", "crate", "grüne Ampel")
ANCHORS = "10,13, 16,30, 33,23,  30,61, 62,45, 59,119,  116,90, 156,198, 373,326"


class Cfg:
    """Writes sections and their weights. Each method gives the section's number."""

    def __init__(self, divisor, activation="leaky", width=96, height=64):
        self.divisor, self.activation, self.random = divisor, activation, np.random.default_rng(0)
        self.text = f"[net]\n# Testing\nbatch=1\nwidth={width}\nheight={height}\nchannels=3\nsteps=400,450\n"
        self.channels, self.values = [], []

    def section(self, kind, outputs=None, **options):
        self.text += f"\n[{kind}]\n" + "".join(f"{key} = {value}\n" for key, value in options.items())
        self.channels.append(outputs or self.channels[-1])
        return len(self.channels) - 1

    def conv(self, filters, size=1, stride=1, activation=None, norm=True, groups=1):
        filters = filters // self.divisor if norm else filters
        inputs = self.channels[-1] // groups if self.channels else 3
        normal, uniform = self.random.normal, self.random.uniform
        self.values.append(normal(0, 0.2, filters))
        if norm:  # some variances are small, so that the epsilon matters
            deviation = 10 ** uniform(-2, 0.3, filters)
            self.values += [uniform(0.7, 1.2, filters) * deviation, normal(0, 0.2, filters), deviation**2]
        self.values.append(normal(0, 1.2 / (inputs * size**2) ** 0.5, filters * inputs * size**2))
        options = {"filters": filters, "size": size, "stride": stride, "pad": 1, "groups": groups}
        options |= {"batch_normalize": 1} if norm else {}
        return self.section("convolutional", filters, **options, activation=activation or self.activation)

    def convs(self, filters, *sizes):
        return [self.conv(filters if size == 3 else filters // 2, size) for size in sizes][-1]

    def pool(self, size=2, stride=2):
        return self.section("maxpool", size=size, stride=stride)

    def route(self, *layers, **options):
        outputs = sum(self.channels[layer] for layer in layers) // options.get("groups", 1)
        return self.section("route", outputs, layers=", ".join(map(str, layers)), **options)

    def residuals(self, narrow, filters, count):
        for _ in range(count):
            self.conv(narrow)
            self.conv(filters, 3)
            self.values[-1] *= 0.3
            last = self.section("shortcut", **{"from": -3}, activation="linear")
        return last

    def lift(self, filters):
        self.conv(filters)
        return self.section("upsample", stride=2)

    def reorg(self):
        return self.section("reorg", 4 * self.channels[-1], stride=2)

    def yolo(self, mask, activation="linear", **options):
        self.conv(3 * (5 + len(NAMES)), activation=activation, norm=False)
        self.section("yolo", mask=mask, anchors=ANCHORS, classes=len(NAMES), num=9, jitter=".3", thresh=0, **options)

    def region(self):
        self.conv(5 * (5 + len(NAMES)), activation="linear", norm=False)
        anchors = "0.57,0.67, 1.87,2.06, 3.33,5.47, 7.88,3.52, 9.77,9.16"
        self.section("region", anchors=anchors, classes=len(NAMES), coords=4, num=5, softmax=1, thresh=0)

    def save(self, folder, version=2):
        (folder / "net.cfg").write_text(self.text)
        (folder / "net.names").write_text("\n".join(NAMES) + "\n", encoding="utf-8")
        header = np.array([0, version, 0, 64000, 0][: 3 + version], "<i4")
        (folder / "net.weights").write_bytes(header.tobytes() + np.concatenate(self.values).astype("<f4").tobytes())
        return folder / "net.weights"


def yolov2():
    cfg = Cfg(divisor=4)
    cfg.conv(32, 3)
    for filters, count in ((64, 1), (128, 3), (256, 3), (512, 5), (1024, 5)):
        cfg.pool()
        cfg.convs(filters, *(3, 1, 3, 1, 3)[:count])
    cfg.convs(1024, 3, 3)
    cfg.route(-9)
    cfg.conv(64)
    cfg.reorg()
    cfg.route(-1, -4)
    cfg.conv(1024, 3)
    cfg.region()
    return cfg


def _tiny_backbone():
    cfg = Cfg(divisor=2)
    for filters in (16, 32, 64, 128, 256, 512):
        cfg.conv(filters, 3)
        cfg.pool(stride=1 if filters == 512 else 2)
    cfg.conv(1024, 3)
    return cfg


def yolov2_tiny():
    cfg = _tiny_backbone()
    cfg.conv(512, 3)
    cfg.region()
    return cfg


def _tiny_neck(cfg, lateral, **options):
    cfg.convs(512, 1, 3)
    cfg.yolo("3,4,5", **options)
    cfg.route(-4)
    cfg.lift(128)
    cfg.route(-1, lateral)
    cfg.conv(256, 3)
    cfg.yolo("1,2,3", **options)
    return cfg


def yolov3_tiny():
    return _tiny_neck(_tiny_backbone(), 8)


def yolov3():
    cfg = Cfg(divisor=4)
    cfg.conv(32, 3)
    for filters, count in ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4)):
        cfg.conv(filters, 3, 2)
        cfg.residuals(filters // 2, filters, count)
    for filters, mask, lateral in ((1024, "6,7,8", None), (512, "3,4,5", 61), (256, "0,1,2", 36)):
        if lateral:
            cfg.route(-4)
            cfg.lift(filters // 2)
            cfg.route(-1, lateral)
        cfg.convs(filters, 1, 3, 1, 3, 1, 3)
        cfg.yolo(mask)
    return cfg


def yolov4_tiny(**options):
    cfg = Cfg(divisor=4)
    cfg.conv(32, 3, 2)
    cfg.conv(64, 3, 2)
    for filters in (64, 128, 256):
        cfg.conv(filters, 3)
        cfg.route(-1, groups=2, group_id=1)
        cfg.convs(filters // 2, 3, 3)
        cfg.route(-1, -2)
        cfg.conv(filters)
        cfg.route(-6, -1)
        cfg.pool()
    cfg.conv(512, 3)
    return _tiny_neck(cfg, 23, **options or {"scale_x_y": 1.05, "iou_loss": "ciou"})


def scaled_yolov4_tiny():
    return yolov4_tiny(activation="logistic", new_coords=1, scale_x_y=2)


def yolov4():
    cfg = Cfg(divisor=4, activation="mish")
    cfg.conv(32, 3)
    for filters, branch, count in ((64, 64, 1), (128, 64, 2), (256, 128, 8), (512, 256, 8), (1024, 512, 4)):
        cfg.conv(filters, 3, 2)
        bypass = cfg.conv(branch)
        cfg.route(-2)
        cfg.conv(branch)
        cfg.residuals(filters // 2, branch, count)
        cfg.route(cfg.conv(branch), bypass)
        cfg.conv(filters)
    cfg.activation = "leaky"
    pooled = [cfg.convs(1024, 1, 3, 1)]
    for size in (5, 9, 13):
        if size > 5:
            cfg.route(pooled[-1])
        pooled.insert(0, cfg.pool(size, 1))
    cfg.route(*pooled)
    levels = [cfg.convs(1024, 1, 3, 1)]
    for filters, lateral in ((512, 85), (256, 54)):
        cfg.lift(filters // 2)
        cfg.route(lateral)
        cfg.conv(filters // 2)
        cfg.route(-1, -3)
        levels.append(cfg.convs(filters, 1, 3, 1, 3, 1))
    for filters, mask, span in ((256, "0,1,2", 1.2), (512, "3,4,5", 1.1), (1024, "6,7,8", 1.05)):
        level = levels.pop()
        if filters > 256:
            cfg.route(-4)
            cfg.route(cfg.conv(filters // 2, 3, 2), level)
            cfg.convs(filters, 1, 3, 1, 3, 1)
        cfg.conv(filters, 3)
        cfg.yolo(mask, scale_x_y=span, iou_loss="ciou")
    return cfg


def every_section():
    """A few layers that hold each kind of section and activation."""
    cfg = Cfg(divisor=1, activation="mish")
    cfg.conv(16, 3, 2)
    cfg.pool()
    cfg.conv(16, 3, activation="leaky")
    cfg.route(-1, groups=2, group_id=1)
    cfg.residuals(8, 8, 1)
    fine = cfg.route(-1, 2)
    cfg.pool()
    cfg.pool(2, 1)
    deep = cfg.conv(16, 3)
    cfg.route(fine)
    cfg.conv(8, activation="leaky")
    cfg.route(cfg.reorg(), deep)
    cfg.conv(16, 3, activation="leaky")
    cfg.yolo("0,1,2", scale_x_y=1.1)
    return cfg


def mobile():
    """Grouped convolutions, slices of more than a convolution, and shortcuts with activations or unequal widths."""
    cfg = Cfg(divisor=1)
    cfg.conv(8, 3, 2)
    cfg.conv(8, 3, 2, groups=8)
    cfg.conv(16, 3, 2, groups=2)
    cfg.conv(16, 5, groups=16, activation="linear")
    cfg.section("shortcut", **{"from": -2}, activation="leaky")
    cfg.pool()
    cfg.route(-1, groups=4, group_id=2)
    cfg.conv(24, 3)
    cfg.section("shortcut", **{"from": -3}, activation="linear")
    cfg.conv(8)
    cfg.section("shortcut", **{"from": -2}, activation="mish")
    cfg.conv(16, 3, 2)
    cfg.yolo("0,1,2")
    return cfg
