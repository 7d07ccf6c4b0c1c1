import av
import numpy as np
import pytest

from edge import Runner
from edge.act.settings import Line
from edge.config.choices import Clips
from edge.outputs.history import clips
from edge.outputs.history.mp4 import write_mp4
from edge.outputs.history.queries import History
from edge.sources import packets
from edge.sources.packets import Packet, PacketBuffer
from edge.sources.video import video_pictures
from tests.act.rigs import ALL_THREE, EMPTY, MIDDLE, events_of, running, wait_for_more, write_crossing
from tests.stream import rigs
from tests.stream.rigs import RED_SQUARE, RtspServer, consuming, wait_for, write_video


def packets_of(path):
    with av.open(str(path)) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        return [bytes(packet) for packet in container.demux() if packet.size]


def clips_of(folder):
    history = History(folder)
    return [history.clip(event["id"]) for event in history.events(oldest_first=True)]


def test_a_clip_is_a_copy_from_the_keyframe_before(model, tmp_path):
    video, settings = write_crossing(tmp_path / "v.mp4"), {"history": tmp_path, "clips": Clips(0.5, 0.5)}
    with Runner(video, model=model, lines=[Line("gate", MIDDLE)], **settings) as runner:
        first, last = events_of(runner)
    (clip,) = set(clips_of(tmp_path))  # the two crossings share it
    start = (first.frame - 15) // 5 * 5
    assert packets_of(clip) == packets_of(video)[start : start + len(packets_of(clip))]
    assert len(list(video_pictures(clip))) == pytest.approx(last.frame + 16 - start, abs=1)
    assert History(tmp_path).events()[-1]["clip_position"] == pytest.approx((first.frame - start) / 30, abs=0.01)


def test_only_chosen_events_get_one_and_a_busy_scene_is_split(model, tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "JOIN_SECONDS", 1.5)
    video = write_video(tmp_path / "v.mp4", ([ALL_THREE] * 15 + [EMPTY] * 15) * 4)
    chosen = Clips(0.2, 1.2, types=["enter"], classes=["Blue"])
    with Runner(video, model=model, history=tmp_path, clips=chosen, track_memory=0.1) as runner:
        events = events_of(runner)
    files = clips_of(tmp_path)
    assert [bool(file) for file in files] == [(event.type, event.label) == ("enter", "blue") for event in events]
    a, b, c, d = filter(None, files)
    assert a == b != c == d and len(packets_of(a)) > 2.4 * 30


def test_frames_without_packets_are_encoded(model, tmp_path):
    frames = [EMPTY] * 60 + [RED_SQUARE] * 90
    with Runner(frames, fps=30, model=model, history=tmp_path, clips=Clips(1, 1)) as runner:
        list(runner)
    pictures = list(video_pictures(clips_of(tmp_path)[0]))
    assert pictures[-1].position == pytest.approx(2, abs=0.2)
    for picture, expected in ((pictures[0], EMPTY), (pictures[-1], RED_SQUARE)):
        assert np.abs(picture.bgr().astype(int) - expected).mean() < 3


def test_a_camera_that_goes_down_ends_its_clip(model, mjpeg, tmp_path):
    camera = mjpeg().start()
    with running(camera.url, model=model, history=tmp_path, clips=Clips(after=30)) as (_, results):
        wait_for(lambda: events_of(results))
        wait_for_more(results)
        camera.close()
        assert len(packets_of(wait_for(lambda: next(iter(clips_of(tmp_path)), None)))) > 2


def test_rtsp_is_copied_across_a_reconnect(model, tmp_path, monkeypatch):
    server = RtspServer(tmp_path, "secret")
    if not server.program:
        pytest.skip("needs mediamtx, which .ci/run installs")
    settings = {"history": tmp_path, "clips": Clips(1, 0.5, types=["enter"])}
    with consuming(Runner(f"rtsp://admin:secret@{server.address}/door", model=model, **settings)):
        for count in (1, 2):
            server.start()
            try:
                wait_for(lambda: len(set(filter(None, clips_of(tmp_path)))) >= count)  # noqa: B023
            finally:
                server.stop()
            monkeypatch.setattr(rigs, "RED_SQUARE", ALL_THREE)
    for clip in filter(None, clips_of(tmp_path)):
        pictures = list(video_pictures(clip))
        assert len(pictures) == len(packets_of(clip)) >= 10
        assert min(np.abs(pictures[0].bgr().astype(int) - scene).mean() for scene in (RED_SQUARE, ALL_THREE)) < 3
        assert pictures[-1].position == pytest.approx(len(pictures) / 30, rel=0.3)
    assert not any(b"secret" in path.read_bytes() for path in tmp_path.glob("history.*"))


def test_time_stamps_that_are_missing_or_jump(tmp_path):
    buffer = PacketBuffer()
    list(video_pictures(write_video(tmp_path / "v.mp4", [RED_SQUARE] * 6), packets=buffer))
    stamps = None, 5, 5, 1, 10**6, None
    odd = [each._replace(dts=at, pts=at) for each, at in zip(buffer.packets(buffer.stream), stamps, strict=True)]
    write_mp4(odd, (256, 192), tmp_path / "clip.mp4")
    assert [p.position for p in video_pictures(tmp_path / "clip.mp4")] == pytest.approx(np.arange(6) / 30, abs=0.01)


def test_memory_is_bounded_even_without_keyframes(monkeypatch):
    monkeypatch.setattr(packets, "MAX_BYTES", 100_000)
    buffer, sizes = PacketBuffer(), []
    for number in range(1000):
        buffer.add(Packet(number, bytes(1000), is_keyframe=number in (3, 500, 990)))
        sizes.append(sum(len(packet.data) for packet in buffer.packets(None)))
    assert 50_000 < max(sizes) <= 100_000
    assert [packet.position for packet in buffer.packets(None)] == list(range(990, 1000))
