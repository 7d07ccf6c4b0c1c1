import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from edge.doctor import __main__ as doctor
from edge.doctor import hardware, software
from targets import board, cameras

PI, JETSON = "Raspberry Pi 5 Model B Rev 1.0", "NVIDIA Jetson Orin Nano Developer Kit"


@pytest.fixture
def examine(tmp_path, monkeypatch, capsys):
    """Run the doctor on a made-up machine. Returns each topic's findings as text."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hardware, "ROOT", tmp_path)
    monkeypatch.setattr(board, "BOARD_MODEL", tmp_path / "model")
    monkeypatch.setattr(cameras, "VIDEO_NODES", tmp_path / "video4linux")
    monkeypatch.setattr(doctor, "CURRENT", tmp_path / "current")
    for module in (hardware, software):
        monkeypatch.setattr(module, "UNIT", tmp_path / "unit")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), os.pathsep)

    def run(files, *arguments):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"#!/bin/sh\necho '{text}'" if name.startswith("bin/") else text)
            (tmp_path / name).chmod(0o700)
        status = doctor.main(["--json", *map(str, arguments)])
        findings = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
        assert all(finding["cure"] for finding in findings if finding["level"] != "ok")
        assert status == any(finding["level"] == "problem" for finding in findings)
        report = {}
        for finding in findings:
            report[finding["topic"]] = report.get(finding["topic"], "") + "{level}: {text}; {cure}\n".format(**finding)
        return report

    return run


def test_a_healthy_machine_has_no_problem(examine, bundles):
    files = {"proc/cpuinfo": "model name\t: N100\nflags\t\t: sse avx2 avx_vnni\n"}
    files |= {"video4linux/video0/name": "Webcam", "video4linux/video0/index": "0", "dev/video0": ""}
    report = examine(files, "--model", bundles("intel"))
    assert "problem:" not in "".join(report.values())
    assert "N100" in report["board"] and "openvino" in report["runtime"] and "avx_vnni" in report["acceleration"]
    assert "--camera 0 is Webcam" in report["cameras"] and "passes" in report["bundle"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("0x50005", "problem: the firmware reports under-voltage"), ("0x80000", "note: the firmware saw a slowed CPU")],
)
def test_a_pi_with_power_and_camera_trouble(examine, monkeypatch, flags, expected):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    report = examine({"model": PI, "bin/vcgencmd": f"throttled={flags}"})
    assert expected in report["throttling"]
    assert "apt install python3-picamera2" in report["cameras"] and "ai_edge_litert" in report["runtime"]


def test_a_hot_jetson_without_tensorrt_or_its_camera_daemon(examine, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    zone = {"temp": "99500", "trip_point_0_type": "passive", "trip_point_0_temp": "99000"}
    files = {f"sys/class/thermal/thermal_zone0/{name}": text for name, text in zone.items()}
    files |= {"video4linux/video0/name": "vi-output, imx219 9-0010", "video4linux/video0/index": "0"}
    report = examine(files | {"model": JETSON, "bin/nvpmodel": "NV Power Mode: 7W\n1"})
    assert "nvidia-jetpack" in report["runtime"] and "power mode 7W" in report["acceleration"]
    assert "slowed by heat" in report["throttling"] and "restart nvargus-daemon" in report["cameras"]


def test_an_offline_thermal_zone_is_no_problem(examine, monkeypatch):
    read_bytes = Path.read_bytes  # the kernel answers EAGAIN, which Python's buffered read gives as None
    monkeypatch.setattr(Path, "read_bytes", lambda path: None if "zone1" in str(path) else read_bytes(path))
    files = {f"sys/class/thermal/thermal_zone{number}/temp": "47000" for number in range(2)}
    assert examine(files)["throttling"].startswith("ok: the hottest sensor reads 47 C")


def test_devices_closed_to_the_user_or_the_service(examine, monkeypatch, tmp_path):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root can open anything
    assert "/etc/udev/rules.d" in examine({"dev/video0": ""})["permissions"]
    (tmp_path / "dev/video0").chmod(0o660)
    monkeypatch.setattr(hardware, "DEVICE_GROUPS", [group := (tmp_path / "dev/video0").group()])
    assert f"usermod -aG {group} " in examine({})["permissions"]


def test_a_damaged_bundle_and_a_missing_library_do_not_stop_the_report(examine, bundles, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    (shutil.copytree(bundles("onnx"), tmp_path / "damaged") / "model.onnx").write_bytes(b"")
    report = examine({}, "--model", "damaged")
    assert "does not match its hash" in report["bundle"] and "av does not load" in report["libraries"]
    assert "not installed" in report["service"]


def test_a_broken_numpy_is_a_finding(tmp_path):
    (tmp_path / "numpy.py").write_text("raise ValueError('numpy.dtype size changed')")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", "edge", "doctor"]
    finished = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert finished.returncode == 1 and "numpy does not load (numpy.dtype size changed)" in finished.stdout
    assert "service: " in finished.stdout
