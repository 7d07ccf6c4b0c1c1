import json
import resource
import signal
import time
from collections import Counter
from itertools import islice

import av
import pytest

from edge import Detector
from edge.outputs.jsonl import LineFile
from edge.sources import network
from edge.sources.address import Address
from edge.sources.frames import SourceStats
from edge.stream.layouts import Governor, choose_layouts
from edge.stream.runner import Runner
from tests.stream.rigs import RED_SQUARE, RtspServer, Service, assert_red_square, consuming, wait_for, write_video

PASSWORD = "hunter2@#!"
HANG_ON_REQUEST = """
import pathlib, time, targets, edge.detection.detector as module
infer, load = module.Detector.infer, targets.Target.open_session
module.Detector.infer = lambda *both: time.sleep(999 * pathlib.Path({!r}).exists()) or infer(*both)
targets.Target.open_session = lambda *both: time.sleep(0.5) or load(*both)
"""


@pytest.fixture
def slow_model(monkeypatch):
    detect = Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *both: time.sleep(0.04) or detect(*both))


def test_only_the_newest_frame_is_kept(model, mjpeg, slow_model):
    with Runner(mjpeg(fps=200).start().url, model=model, workers=2) as runner:
        results = list(islice(runner, 12))
    numbers, stats = [result.frame.number for result in results], runner.stats[0]
    assert numbers == sorted(set(numbers))
    assert stats.dropped >= numbers[-1] + 1 - len(numbers) - stats.unread > 0
    assert_red_square(results[-1].detections)


def test_sources_share_fairly_beside_a_dead_one_and_a_file_drops_nothing(model, mjpeg, slow_model, tmp_path):
    video = write_video(tmp_path / "a.mp4", [RED_SQUARE] * 8)
    fast, slow, dead = mjpeg(fps=300).start().url, mjpeg(fps=50).start().url, mjpeg().url
    with Runner(fast, slow, dead, video, model=model, workers=1) as runner:
        frames = [result.frame for result in islice(runner, 45)]
    served = Counter(frame.source for frame in frames[-16:])
    assert abs(served[fast] - served[slow]) <= 4
    assert [frame.number for frame in frames if frame.source == str(video)] == list(range(8))
    assert [stats.state for stats in runner.stats] == ["up", "up", "down", "ended"]


def test_refusal_silence_and_a_cut_are_outages_and_end(model, mjpeg, monkeypatch):
    monkeypatch.setattr(network, "READ_SECONDS", 0.5)
    server = mjpeg()
    runner = Runner(server.url, model=model)
    with consuming(runner) as results:
        stats = runner.stats[0]
        wait_for(lambda: "refused" in stats.problem)
        server.start()
        for failure in ("silent", "cut"):
            server.mode = "play"
            results.clear()
            wait_for(lambda: stats.state == "up" and results)
            assert_red_square(results[0].detections)
            server.mode = failure
            wait_for(lambda: stats.state == "down")
            captured = stats.captured
            time.sleep(0.5)
            assert stats.captured == captured
        server.mode = "play"
        wait_for(lambda: stats.captured > captured)
    assert stats.outages >= 3


def test_a_stalled_consumer_and_a_full_disk_do_not_stall_detection(model, mjpeg):
    with Runner(mjpeg(fps=200).start().url, model=model, jsonl="/dev/full") as runner:
        stats, results = runner.stats[0], iter(runner)
        next(results)
        wait_for(lambda: stats.unread > 30 and runner.state().lost["--jsonl"])
        assert next(results).frame.number > 30


def test_a_full_disk_leaves_no_half_line_and_a_restart_appends(tmp_path):
    path, line = tmp_path / "found.jsonl", b'{"source": "0"}\n'
    path.write_bytes(line + line[:5])
    file, limits = LineFile(path, overwrite=False, resume=True), resource.getrlimit(resource.RLIMIT_FSIZE)
    file.write(line)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 5, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            file.write(line)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    file.write(line)
    file.close()
    assert path.read_bytes() == line + line[:5] + b"\n" + line * 2


@pytest.mark.parametrize(
    ("seconds_by_threads", "settled"),
    [
        ({4: 0.02}, (1, 4)),
        ({4: 0.04, 2: 0.05}, (2, 2)),
        ({4: 0.05, 2: 0.08, 1: 0.12}, (4, 1)),
        ({4: 0.2}, (1, 4)),
        ({4: 0.06, 2: 0.1, 1: 0.19}, (1, 4)),
    ],
)
def test_a_live_source_gets_the_lowest_latency_that_keeps_up(seconds_by_threads, settled):
    governor, late = Governor(choose_layouts(4, 1, None, None)), set()
    for tick in range(600):
        governor.observe(tick / 10, tick * 3, seconds_by_threads[governor.layout.threads])
        late |= {governor.layout} if tick > 200 else set()
    assert late == {settled}


def test_layouts_for_files_and_overrides():
    assert choose_layouts(4, 0, None, None) == [(4, 1)]
    assert choose_layouts(4, 1, 2, None) == choose_layouts(4, 0, None, 2) == [(2, 2)]


def test_rtsp_that_is_absent_stalled_and_restarted(model, tmp_path):
    server = RtspServer(tmp_path, PASSWORD)
    if not server.program:
        pytest.skip("needs mediamtx, which .ci/run installs")
    config = tmp_path / "run.toml"
    config.write_text(f'version = 1\njsonl = "-"\n[[sources]]\nsource = "rtsp://admin:${{DOOR}}@{server.address}/door"')
    with Service("--config", config, "--model", model, DOOR=PASSWORD, WATCHDOG_USEC="2000000") as service:
        wait_for(lambda: service.told("READY=1") and "refused" in service.status)
        server.start()
        try:
            service.wait_for_lines(20)
            server.process.send_signal(signal.SIGSTOP)
            time.sleep(1)
            lines, pings = len(service.lines), service.told("WATCHDOG=1")
            wait_for(lambda: "down" in service.status, seconds=9)
            assert len(service.lines) == lines
            assert service.told("WATCHDOG=1") > pings + 2
            server.stop()
            server.start()
            service.wait_for_lines()
            server.process.send_signal(signal.SIGSTOP)
            assert service.end(signal.SIGTERM) == 0
        finally:
            server.stop()
    assert service.told("STOPPING=1")
    assert {json.loads(line)["detections"][0]["label"] for line in service.lines} == {"red"}
    assert json.loads(service.lines[0])["source"] == f"rtsp://{server.address}/door"
    assert "hunter2" not in "".join(service.log + service.lines + service.messages)


def test_the_watchdog_follows_real_progress(model, mjpeg, tmp_path):
    url, hang = mjpeg().start().url.replace("//", "//admin:hunter2@"), tmp_path / "hang"
    prelude = HANG_ON_REQUEST.format(str(hang))
    with Service("--source", url, "--model", model, prelude=prelude, WATCHDOG_USEC="400000") as service:
        wait_for(lambda: service.told("WATCHDOG=1") > 3 and "fps" in service.status)
        assert "EXTEND_TIMEOUT_USEC" in service.messages[1]
        assert "READY" not in service.messages[1]
        hang.touch()
        wait_for(lambda: not any("WATCHDOG" in message for message in service.messages[-10:]))
        assert service.end(signal.SIGABRT) == -signal.SIGABRT
    assert "in detect" in "".join(service.log)
    assert "hunter2" not in "".join(service.log + service.messages)


def test_sigterm_finishes_the_video_although_nobody_reads_the_lines(model, mjpeg, tmp_path):
    arguments = "--model", model, "--jsonl", "-", "--save", tmp_path / "out.mp4"
    with Service("--source", mjpeg(fps=400).start().url, *arguments, read=False) as service:
        wait_for(lambda: "--jsonl lost" in service.status, seconds=60)
        assert service.end(signal.SIGTERM) == 0
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert sum(1 for _ in container.decode(video=0)) > 50


def test_sigterm_ends_a_long_model_load(model, mjpeg):
    prelude = "import time, edge.detection.detector\nedge.detection.detector.Detector.load = lambda *_: time.sleep(999)"
    with Service("--source", mjpeg().url, "--model", model, prelude=prelude) as service:
        wait_for(lambda: service.told("EXTEND_TIMEOUT_USEC") > 1)
        assert service.end(signal.SIGTERM) == 0
    assert not service.told("READY")


def test_a_decoder_that_falls_behind_skips_to_fresh_frames(mjpeg, monkeypatch):
    decode, decoded = network.decode_packet, []
    monkeypatch.setattr(
        network, "decode_packet", lambda packet: time.sleep(0.03) or decoded.append(packet.pts) or decode(packet)
    )
    monkeypatch.setattr(network, "_BACKLOG_SECONDS", 0.1)
    pictures = network.stream_pictures(Address(mjpeg(fps=200).start().url), SourceStats("door"))
    assert any(decoded[-1] - decoded[0] > 2 * len(decoded) for _ in islice(pictures, 200))
    pictures.close()


@pytest.mark.parametrize("scheme", ["rtsp", "rtmp", "https"])
def test_a_key_in_the_path_reaches_no_message(model, mjpeg, scheme):
    url = mjpeg().url.replace("http", scheme) + "/${KEY}"
    prelude = "import av\ndef fail(url, **_): raise RuntimeError(f'cannot open {url!r}')\nav.open = fail"
    with Service("--source", url, "--model", model, prelude=prelude, KEY="hunter2") as service:
        wait_for(lambda: "cannot open" in "".join(service.log))
    assert "hunter2" not in "".join(service.log + service.messages)
