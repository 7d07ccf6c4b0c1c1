"""What a video records about itself: the shape of its pixels, its length, its clock and its codec."""

import socket
import struct
import threading
from contextlib import suppress
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from calibration.images import open_source
from edge import UserError
from edge.detection.images import as_bgr
from edge.detection.shapes import Size
from edge.sources.video import video_pictures
from edge.stream.runner import Runner
from tests.stream.rigs import RED_BOX, RED_SQUARE

NOISE = np.random.default_rng(0).integers(0, 255, (20, 48, 64, 3), np.uint8)


def encode(path, images, codec="libx264", aspect=1, ticks=None, sound=0, **options):
    """Ten frames a second. `ticks` are tenths of a second, and `sound` is seconds of silence."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 10, options={"crf": "10"} if codec == "libx264" else {})
        stream.height, stream.width = images[0].shape[:2]
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        audio = container.add_stream("aac", 8000, layout="mono") if sound else None
        for tick, image in zip(ticks or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*audio.encode(silence), *audio.encode(None)])
    return path


def squeezed(across, down):
    return cv2.resize(RED_SQUARE, (256 // across, 192 // down), interpolation=cv2.INTER_AREA)


def assert_stored_pixels(result, across, down):
    assert result.frame.picture.size == (256 // across, 192 // down)
    np.testing.assert_allclose(result.detections.xyxy * [across, down, across, down], [RED_BOX], atol=1)


@pytest.mark.parametrize(("name", "across", "down"), [("a.mp4", 2, 1), ("a.mkv", 1, 2), ("a.ts", 2, 1)])
def test_a_squeezed_video_is_seen_and_saved_in_its_true_shape(model, tmp_path, name, across, down):
    path = encode(tmp_path / name, [squeezed(across, down)] * 3, aspect=Fraction(across, down))
    runner = Runner(path, model=model, save=tmp_path / "out.mp4")
    *_, last = runner
    assert_stored_pixels(last, across, down)
    saved = next(video_pictures(tmp_path / "out.mp4"))
    assert saved.size == saved.true_size == (256, 192)
    shown = runner.painter(last, 128)
    assert shown.shape == (96, 128, 3)
    assert shown[28, 80, 1] > 150 > shown[28, 88, 1]  # the box's left edge, and the red inside it
    assert next(open_source(path).read(1, (Size(256, 256),))).shape == RED_SQUARE.shape


def test_a_squeezed_video_that_is_also_turned(model, tmp_path):
    path = encode(tmp_path / "a.mp4", [np.rot90(squeezed(1, 2))] * 2, aspect=2)
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, *(n << 16 for n in (0, 1, 0, -1, 0)))
    path.write_bytes(data)
    assert_stored_pixels(list(Runner(path, model=model))[-1], 1, 2)


def test_a_squeezed_stream(model, tmp_path):
    data = encode(tmp_path / "a.ts", [squeezed(2, 1)] * 30, aspect=2).read_bytes()

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    client.sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        with Runner(f"tcp://127.0.0.1:{listener.getsockname()[1]}", model=model) as runner:
            assert_stored_pixels(next(iter(runner)), 2, 1)
        listener.shutdown(socket.SHUT_RDWR)


def test_the_aspect_may_change_in_mid_stream(tmp_path):
    parts = [encode(tmp_path / "a.ts", NOISE, aspect=aspect).read_bytes() for aspect in (1, 2)]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert [picture.true_size.width for picture in video_pictures(tmp_path / "a.ts")] == [64] * 20 + [128] * 20


@pytest.mark.parametrize("kept", [0.4, 0.63, 0.9])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", {}),
        ("a.mkv", {"live": "1", "cluster_time_limit": "300"}),
        ("a.webm", {"codec": "libvpx"}),
        ("a.mp4", {}),
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mp4", {"movflags": "frag_every_frame+empty_moov"}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.flv", {}),
        ("a.ts", {}),
        ("a.m2ts", {}),
        ("a.wmv", {"codec": "wmv2"}),
    ],
)
def test_a_video_that_is_cut_short_ends_in_an_error(tmp_path, name, options, kept):
    path = encode(tmp_path / name, NOISE, **options)
    assert len(list(video_pictures(path))) == 20
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept) | 1])
    with pytest.raises(UserError, match="cut short"):
        list(video_pictures(path))


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.flv"])
def test_longer_sound_and_a_trailer_are_no_cut(tmp_path, name):
    path = encode(tmp_path / name, NOISE, sound=5)
    path.write_bytes(path.read_bytes() + b"a maker's own trailer" * (name != "a.flv"))
    assert len(list(video_pictures(path))) == 20


@pytest.mark.parametrize("starts", [(0, 0, 0), (500, 20, 495), (0, 36000, 72000)])
def test_a_clock_that_jumps_does_not_move_the_position(model, tmp_path, starts):
    parts = [encode(tmp_path / "a.ts", NOISE[:7], ticks=range(n + 9, n + 16)).read_bytes() for n in starts]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    results = Runner(tmp_path / "a.ts", model=model, save=tmp_path / "out.mp4")
    assert [result.frame.position for result in results] == pytest.approx(np.arange(21) / 10)
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert [frame.time for frame in container.decode(video=0)] == pytest.approx(np.arange(21) / 10)


def test_a_true_gap_is_kept(tmp_path):
    path = encode(tmp_path / "a.mkv", NOISE[:4], ticks=[0, 1, 6000, 6001])
    assert [picture.position for picture in video_pictures(path)] == pytest.approx([0, 0.1, 600, 600.1])


def test_a_valid_video_of_another_kind_is_named(tmp_path):
    path = encode(tmp_path / "a.avi", NOISE, codec="mpeg4")
    path.write_bytes(path.read_bytes().replace(b"FMP4", b"ZZZ9"))
    with pytest.raises(UserError, match=r"is AVI .* no decoder .* H\.264"):
        list(video_pictures(path))
    keys = {"encryption_scheme": "cenc-aes-ctr", "encryption_key": "ab" * 16, "encryption_kid": "cd" * 16}
    with pytest.raises(UserError, match="h264 video that is encrypted"):
        list(video_pictures(encode(tmp_path / "a.mp4", NOISE, **keys)))


def test_a_hole_in_a_transport_stream_is_damage(tmp_path):
    data = encode(tmp_path / "a.ts", NOISE).read_bytes()
    middle = len(data) // 376 * 188 + 8 * 188  # inside a frame, past the tables between frames
    (tmp_path / "a.ts").write_bytes(data[:middle] + data[middle + 3 * 188 :])
    with pytest.raises(UserError, match="damaged"):
        list(video_pictures(tmp_path / "a.ts"))


@pytest.mark.parametrize(
    ("layout", "low", "high"),
    [
        ("gray16le", 7000, 7400),  # a thermal camera's band
        ("gray16le", 0, 4095),  # a 12-bit sensor
        ("gray12le", 20000, 22000),
        ("yuv420p10le", 20000, 24000),
        ("gbrp16le", 0, 1023),
        ("yuv420p10le", 0, 65535),
    ],
)
def test_deep_video_fills_eight_bits_as_a_still_image_does(tmp_path, layout, low, high):
    ramp = np.tile(np.linspace(low, high, 64).astype(np.uint16), (48, 1))
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 10)
        stream.width, stream.height, stream.pix_fmt = 64, 48, layout
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(ramp, "gray16le")), *stream.encode(None)])
    (picture,) = video_pictures(tmp_path / "a.mkv")
    np.testing.assert_allclose(picture.bgr(), as_bgr(ramp), atol=8)
    assert np.ptp(picture.bgr(Size(32, 24))) > 240
