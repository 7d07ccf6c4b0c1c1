"""No runtime reports home, and the runner starts no other program, pip included. All of this runs with no network."""

import json
import shutil
import subprocess
import sys

import cv2
import pytest

from tests.toy import scene


@pytest.fixture
def trace(tmp_path):
    if not shutil.which("strace") or subprocess.run(["unshare", "-n", "true"]).returncode:
        pytest.skip("needs strace, and the right to make a network namespace")
    (tmp_path / "home").mkdir()

    def run_python(*arguments):
        strace = [shutil.which("strace"), "-f", "--seccomp-bpf", "-o", tmp_path / "trace"]
        command = [shutil.which("unshare"), "-n", *strace, "-e", "trace=connect,sendto,sendmsg,sendmmsg,execve"]
        # CI and pytest's variables would silence the libraries, and a home that they can write encourages them.
        home = {"HOME": tmp_path / "home", "EDGE_YOLO_CACHE": tmp_path / "compiled"}
        printed = subprocess.check_output([*command, sys.executable, *arguments], env=home, timeout=120)
        return printed, (tmp_path / "trace").read_text()

    return run_python


def test_the_trace_sees_a_connection(trace):
    assert "AF_INET" in trace("-c", "import socket; socket.socket().connect_ex(('127.0.0.1', 9))")[1]


@pytest.mark.parametrize("target", ["onnx", "intel", "rpi"])
def test_running_contacts_nobody(trace, bundles, tmp_path, target):
    cv2.imwrite(image := str(tmp_path / "scene.png"), scene(256, 160, [("blue", 2, 2)]))
    printed, calls = trace("-m", "edge.run", "--model", bundles(target), "--source", image, "--jsonl", "-")
    assert [found["label"] for found in json.loads(printed)["detections"]] == ["blue"]
    assert "AF_INET" not in calls and "nscd" not in calls and "resolve" not in calls
    assert calls.count("execve(") == 1
    assert not [path for path in (tmp_path / "home").rglob("*") if path.is_file()]  # no stored identifier
