"""`make soak`: the runner's process stays flat over many frames, reconnects and a consumer that stops reading."""

import re
import signal
import time
from pathlib import Path

from tests.stream.rigs import Service, wait_for
from tests.toy import scene, toy_bundle

FRAMES, RECONNECTS = 100_000, 200


def usage(service):
    """Megabytes, threads and descriptors. A connection comes and goes, so take the most of a few looks."""
    process, looks = Path(f"/proc/{service.process.pid}"), []
    for _ in range(20):
        kilobytes = int(re.search(r"VmRSS:\s+(\d+)", (process / "status").read_text())[1])
        looks.append((kilobytes / 1024, *(len(list((process / name).iterdir())) for name in ("task", "fd"))))
        time.sleep(0.02)
    return [max(column) for column in zip(*looks, strict=True)]


def test_soak(mjpeg, tmp_path):
    model = toy_bundle(tmp_path / "bundle", size="64")
    server = mjpeg(scene(64, 64, [("red", 1, 0)]), fps=2500, frames_per_connection=500).start()

    def frames():
        return int(match[1]) if (match := re.search(r"(\d+) frames", service.status)) else 0

    def reconnects():
        return sum(" is up" in line for line in service.log) - 1

    with Service("--source", server.url, "--model", model, "--jsonl", "-", "--threads", 1, read=False) as service:
        start, before = wait_for(frames), usage(service)
        wait_for(lambda: frames() >= start + FRAMES and reconnects() >= RECONNECTS, seconds=1800)
        done, after = wait_for(frames) - start, usage(service)
        assert service.told("--jsonl lost")
        assert service.end(signal.SIGTERM) == 0
    print(f"{done} frames, {reconnects()} reconnects; MB, threads, descriptors: {before} -> {after}")
    assert after[0] - before[0] < 10
    assert after[1:] == before[1:]
