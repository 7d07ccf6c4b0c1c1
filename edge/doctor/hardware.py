"""Checks of the board itself."""

import os
import platform
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edge.doctor.findings import Finding, ask
from targets.board import Board, board, model_name, read_value
from targets.installer.layout import DEVICE_GROUPS, UNIT

ROOT = Path("/")
_INT8_FEATURES = ("amx_int8", "avx512_vnni", "avx_vnni", "avx2", "i8mm", "asimddp", "asimd", "neon")
_DEVICES = ("video*", "media*", "v4l-subdev*", "dma_heap/*")
_JETSON_DEVICES = ("nvmap", "nvhost-gpu", "nvhost-ctrl-gpu", "nvgpu/igpu0/ctrl", "nvidia0", "dri/renderD*")
_LEAST_FREE_BYTES = 500e6  # an update needs room for a second environment
_COOLING = "fit a fan or heat sink, and give the case some air"
# Bits of `vcgencmd get_throttled`. Each is repeated 16 places higher for "at some time since boot".
_PI_THROTTLING = (
    (0b0001, "under-voltage", "use the official power supply, and a powered hub for USB devices"),
    (0b1110, "a slowed CPU", f"cure any under-voltage; otherwise {_COOLING}"),
)


def _cpu_values(key: str) -> str:
    found = re.search(rf"^(?:{key})\s*: (.*)", read_value(ROOT / "proc/cpuinfo"), re.MULTILINE)
    return found[1] if found else ""


def check_board() -> Iterator[Finding]:
    name = model_name() or _cpu_values("model name") or platform.system()
    yield Finding("ok", f"{name}, {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    if platform.architecture()[0] == "32bit":
        yield Finding("problem", "on a 32-bit system INT8 models run without XNNPACK", "install the 64-bit OS")
    if (free := shutil.disk_usage(ROOT).free) < _LEAST_FREE_BYTES:
        yield Finding("problem", f"only {free / 1e6:.0f} MB of disk is free", "delete old results and logs")


def check_acceleration() -> Iterator[Finding]:
    features = _cpu_values("flags|Features").split()
    if present := [feature for feature in _INT8_FEATURES if feature in features]:
        yield Finding("ok", f"the CPU has {', '.join(present)}")
    else:
        yield Finding(
            "note", "no AVX2 or NEON was found", "convert with a smaller --size; in a VM, pass the host's CPU"
        )
    if board() is Board.JETSON and (mode := re.search(r"Power Mode: *(\S+)", ask("nvpmodel", "-q"))):
        if mode[1].startswith("MAXN"):
            yield Finding("ok", f"power mode {mode[1]}")
        else:
            cure = "choose the fastest in /etc/nvpmodel.conf with: sudo nvpmodel -m ID"
            yield Finding("note", f"power mode {mode[1]} may limit the clocks", cure)


def check_cameras() -> Iterator[Finding]:
    from targets import cameras  # loads NumPy, and the doctor must start where that is broken

    found = cameras.list_cameras()
    if problem := cameras.csi_problem():
        only_usb = found and all(camera.kind == "v4l2" for camera in found)
        yield Finding("note" if only_usb else "problem", "CSI cameras cannot be used", problem)
    for number, camera in enumerate(found):
        yield Finding("ok", f"--camera {number} is {camera.name} ({camera.kind} {camera.device})")
    if not found:
        yield Finding("note", "none is connected", "check the cable (a CSI one with the power off), or use a stream")
    if any(camera.kind == "argus" for camera in found) and not (ROOT / "tmp/argus_socket").exists():
        yield Finding("problem", "the CSI camera's daemon is not running", "sudo systemctl restart nvargus-daemon")


def _open_to_service(node: Path) -> bool:
    mode = node.stat().st_mode
    return bool(mode & stat.S_IWOTH or (mode & stat.S_IWGRP and node.group() in DEVICE_GROUPS))


def check_permissions() -> Iterator[Finding]:
    patterns = _DEVICES + (_JETSON_DEVICES if board() is Board.JETSON else ())
    nodes = sorted(node for pattern in patterns for node in (ROOT / "dev").glob(pattern))
    if board() is not Board.PI:  # only libcamera uses the heaps, which are root's elsewhere
        nodes = [node for node in nodes if node.parent.name != "dma_heap"]
    closed = [node for node in nodes if not os.access(node, os.R_OK | os.W_OK)]
    misowned = [node for node in nodes if (node in closed or UNIT.exists()) and not _open_to_service(node)]
    if misowned:
        cure = 'give them GROUP="video", MODE="0660" with a rule in /etc/udev/rules.d'
        yield Finding("problem", f"the video group cannot open {', '.join(map(str, misowned))}", cure)
    if groups := sorted({node.group() for node in closed if node not in misowned}):
        cure = f"sudo usermod -aG {','.join(groups)} $USER, then log in again"
        yield Finding("problem", f"this user cannot open {closed[0]}", cure)
    if not closed and not misowned:
        yield Finding("ok", f"this user can open all {len(nodes)} camera and GPU devices")


def _hot_zones() -> Iterator[tuple[float, bool]]:
    """Each sensor's temperature, and whether it is past the point at which the kernel slows the board."""
    for zone in (ROOT / "sys/class/thermal").glob("thermal_zone*"):
        with suppress(ValueError):
            trips = [path for path in zone.glob("trip_point_*_type") if read_value(path) == "passive"]
            limits = [int(read_value(path.with_name(path.name.replace("type", "temp")))) for path in trips]
            heat = int(read_value(zone / "temp"))
            yield heat / 1000, 0 < max(limits, default=0) <= heat  # lower passive trips can be mere alerts


def check_throttling() -> Iterator[Finding]:
    zones = list(_hot_zones())
    if hot := [heat for heat, throttles in zones if throttles]:
        yield Finding("problem", f"slowed by heat, at {max(hot):.0f} C", _COOLING)
    else:
        yield Finding("ok", f"the hottest sensor reads {max(zones)[0]:.0f} C" if zones else "no temperature sensor")
    counts = (ROOT / "sys/devices/system/cpu/cpu0/thermal_throttle").glob("*_throttle_count")
    if any(read_value(path).strip("0") for path in counts):
        yield Finding("note", "heat has slowed the CPU since boot", _COOLING)
    if board() is Board.PI:
        yield from _check_pi_firmware()


def _check_pi_firmware() -> Iterator[Finding]:
    answer = re.search(r"throttled=(0x[0-9a-fA-F]+)", ask("vcgencmd", "get_throttled"))
    if not answer:
        yield Finding("note", "vcgencmd did not answer, so the power supply is unchecked", "run this with sudo")
        return
    for bits, fault, cure in _PI_THROTTLING:
        if int(answer[1], 16) & bits:
            yield Finding("problem", f"the firmware reports {fault}", cure)
        elif int(answer[1], 16) >> 16 & bits:
            yield Finding("note", f"the firmware saw {fault} since boot", cure)
