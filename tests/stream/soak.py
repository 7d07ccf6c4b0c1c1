"""`make soak`: the runner's process stays flat over many frames, reconnects and a consumer that stops reading."""

import re
import signal
import time
from pathlib import Path

from edge.outputs.history.queries import History
from tests.history.test_webhook import receiving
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


def frames(service):
    return int(match[1]) if (match := re.search(r"(\d+) frames", service.status)) else 0


def reconnects(service):
    return sum(" is up" in line for line in service.log) - 1


def test_soak(mjpeg, tmp_path):
    model = toy_bundle(tmp_path / "bundle", size="64")
    server = mjpeg(scene(64, 64, [("red", 1, 0)]), fps=2500, frames_per_connection=500).start()
    with Service("--source", server.url, "--model", model, "--jsonl", "-", "--threads", 1, read=False) as service:
        start, before = wait_for(lambda: frames(service)), usage(service)
        wait_for(lambda: frames(service) >= start + FRAMES and reconnects(service) >= RECONNECTS, seconds=1800)
        done, after = wait_for(lambda: frames(service)) - start, usage(service)
        assert service.told("--jsonl lost")
        assert service.end(signal.SIGTERM) == 0
    print(f"{done} frames, {reconnects(service)} reconnects; MB, threads, descriptors: {before} -> {after}")
    assert after[0] - before[0] < 10
    assert after[1:] == before[1:]


def test_soak_with_a_history_clips_and_a_webhook(mjpeg, tmp_path):
    """A square comes and goes, so events never stop, and the history stays at its cap."""
    model, scenes = toy_bundle(tmp_path / "bundle", size="64"), [scene(64, 64, [("red", 1, 0)]), scene(64, 64, [])]
    server, history = mjpeg(scenes[0], fps=2500, frames_per_connection=500).start(), History(tmp_path / "history")
    with receiving() as receiver:
        (config := tmp_path / "run.toml").write_text(f"""version = 1
            history_mb = 1
            track_memory = 0.1
            zones = [{{ name = "a", delay = 0 }}, {{ name = "b", delay = 0.05 }}]
            clips = {{ before = 0.1, after = 0 }}
            webhooks = [{{ url = "{receiver.url}" }}]""")
        flags = "--config", config, "--history", history.folder, "--threads", 1
        with Service("--source", server.url, "--model", model, *flags) as service:

            def has_run(count):
                server.show(scenes[int(time.monotonic() / 0.25) % 2])
                return frames(service) >= count

            wait_for(lambda: has_run(FRAMES // 10), seconds=600)
            start, before = frames(service), usage(service)
            wait_for(lambda: has_run(start + FRAMES) and reconnects(service) >= RECONNECTS, seconds=1800)
            done, after = frames(service) - start, usage(service)
            assert service.end(signal.SIGTERM) == 0
    events, size = history.events(), sum(path.stat().st_size for path in history.folder.rglob("*.*"))
    print(f"{done} frames, {events[0]['id']} events, {size} bytes; MB, threads, descriptors: {before} -> {after}")
    assert after[0] - before[0] < 10
    assert after[1] <= before[1] + 1 and after[2] <= before[2] + 1  # a post may be under way
    assert size <= 10**6 and not history.picture(1) and any("clip" in event for event in events)
    assert len(receiver.posts) == events[0]["id"]


def test_soak_with_regions(mjpeg, tmp_path):
    """A square keeps jumping, so that still frames, regions and whole frames all come."""
    model, scenes = toy_bundle(tmp_path / "bundle", size="256"), [scene(256, 256, [("red", x, 3)]) for x in range(8)]
    server = mjpeg(scenes[0], fps=1500, frames_per_connection=500).start()
    with Service("--source", server.url, "--model", model, "--skip-still", "--track", "--workers", 2) as service:

        def has_run(count):
            server.show(scenes[int(time.monotonic() / 0.01) % 8])
            return frames(service) >= count

        wait_for(lambda: has_run(FRAMES // 10), seconds=600)
        start, before = frames(service), usage(service)
        wait_for(lambda: has_run(start + FRAMES), seconds=1800)
        done, after, status = frames(service) - start, usage(service), service.status
        assert service.end(signal.SIGTERM) == 0
    print(f"{done} frames; {status}; MB, threads, descriptors: {before} -> {after}")
    assert after[0] - before[0] < 10
    assert after[1:] == before[1:]
