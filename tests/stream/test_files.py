import functools
import http.server
import json
import random
import shutil
import struct
import subprocess
import sys
import threading
import time

import av
import cv2
import numpy as np
import pytest

from edge import Detections, Detector, UserError
from edge.detection import drawing
from edge.sources.rotation import mp4_rotation
from edge.sources.video import video_pictures
from edge.stream.runner import Runner
from tests.stream.rigs import RED_BOX, RED_SQUARE, ROOT, assert_red_square, write_video
from tests.toy import scene


@pytest.fixture
def video(tmp_path):
    images = [scene(256, 192, [("red", number % 8, number // 8)]) for number in range(40)]
    return write_video(tmp_path / "12:30 clip.mp4", images, movflags="faststart")


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos" / "inner").mkdir(parents=True)
    for name in ("a.png", "b.JPG", "inner/a.png"):
        cv2.imwrite(str(tmp_path / "photos" / name), RED_SQUARE)
    return tmp_path / "photos"


def command(*arguments):
    program = [sys.executable, "-m", "edge.run", *map(str, arguments)]
    return subprocess.run(program, cwd=ROOT, capture_output=True, text=True, timeout=60)


def test_the_command_writes_a_line_for_each_frame(model, video):
    done = command("--source", video, "--model", model, "--jsonl", "-", "--classes", "red,blue")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert [line["frame"] for line in lines] == list(range(40))
    red = {"class_id": 0, "label": "red", "score": pytest.approx(0.95, abs=0.05), "box": RED_BOX}
    now = pytest.approx(time.time(), abs=60)
    assert lines[13] == {
        "source": str(video),
        "frame": 13,
        "position": 0.433,
        "time": now,
        "width": 256,
        "height": 192,
        "detections": [red],
    }


def test_a_mistake_is_one_line_and_status_2_but_a_full_disk_is_1(model, video, tmp_path):
    (tmp_path / "broken.mp4").write_bytes(b"not a video" * 99)
    mistake = command("--source", tmp_path / "broken.mp4", "--model", model)
    assert (mistake.returncode, mistake.stderr.count("\n")) == (2, 1)
    assert "not a video" in mistake.stderr
    full = command("--source", video, "--model", model, "--jsonl", "/dev/full")
    assert (full.returncode, full.stderr.count("\n")) == (1, 1)
    assert "No space" in full.stderr


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_uneven_workers_keep_order_and_drop_nothing(model, video, workers, monkeypatch):
    detect, dice = Detector.detect, random.Random(0)
    monkeypatch.setattr(Detector, "detect", lambda *both: time.sleep(dice.random() / 200) or detect(*both))
    corners = [result.detections.xyxy[0, :2].round().tolist() for result in Runner(video, model=model, workers=workers)]
    assert corners == [[number % 8 * 32, number // 8 * 32] for number in range(40)]


def test_a_waiting_consumer_bounds_the_read_ahead_and_leaves_no_thread(model, video):
    threads = set(threading.enumerate())
    with Runner(video, model=model, workers=2) as runner:
        next(iter(runner))
        time.sleep(0.3)
        assert runner.stats[0].captured <= 9
    assert set(threading.enumerate()) <= threads


def test_several_files_take_turns(model, video, photos):
    sources = [result.frame.source for result in Runner(video, photos, model=model)]
    assert sources[:4] == [str(video), str(photos / "a.png"), str(video), str(photos / "b.JPG")]
    assert len(sources) == 43


@pytest.mark.parametrize(
    "image", [RED_SQUARE, cv2.cvtColor(RED_SQUARE, cv2.COLOR_BGR2BGRA), RED_SQUARE.astype(np.uint16) * 257]
)
def test_images_arrays_and_videos_give_the_same_boxes(model, tmp_path, image):
    cv2.imwrite(str(tmp_path / "a.png"), image)
    results = list(Runner(tmp_path / "a.png", write_video(tmp_path / "a.mp4", [RED_SQUARE]), model=model))
    assert len(results) == 2
    for found in (Detector(model)(image), *(result.detections for result in results)):
        assert_red_square(found)


def test_grey_and_exif_rotated_images(model, data, tmp_path):
    cv2.imwrite(str(tmp_path / "grey.png"), RED_SQUARE[..., 2])
    grey, *photos = (result.frame.picture.bgr() for result in Runner(tmp_path / "grey.png", data / "exif", model=model))
    assert (grey == RED_SQUARE[..., 2:]).all()
    assert len(photos) == 4
    assert all(cv2.absdiff(photo, photos[0]).mean() < 5 for photo in photos)


def test_padded_rows_do_not_shift_a_video(tmp_path):
    image = scene(250, 190, [("red", 5, 1), ("blue", 1, 4)])
    (picture,) = video_pictures(write_video(tmp_path / "a.mp4", [image]))
    wrong = cv2.absdiff(picture.bgr(), image).max(axis=2) > 8
    assert wrong.sum() <= 2 * 2 * 4 * 32  # chroma blurs a pixel to each side of the squares' edges


@pytest.mark.parametrize(("turns", "cosine", "sine"), [(-1, 0, 1), (2, -1, 0), (1, 0, -1)])
def test_a_phone_video_is_turned_upright(model, tmp_path, turns, cosine, sine):
    path = write_video(tmp_path / "phone.mp4", [np.ascontiguousarray(np.rot90(RED_SQUARE, -turns))] * 2)
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, *(n << 16 for n in (cosine, sine, 0, -sine, cosine)))
    path.write_bytes(data)
    assert mp4_rotation(path) % 360 == turns * 90 % 360
    _, second = Runner(path, model=model)
    assert second.frame.picture.size == (256, 192)
    assert_red_square(second.detections)


def test_damage_costs_only_itself_and_ends_in_an_error(model, video, photos):
    (photos / "aa.png").write_bytes(b"junk")
    video.write_bytes(video.read_bytes()[:-300])
    for source, counts, message in ((photos, [3], r"aa\.png is damaged"), (video, range(20, 40), "cut short")):
        runner = Runner(source, model=model)
        with pytest.raises(UserError, match=message):
            list(runner)
        assert runner.stats[0].detected in counts


def test_a_video_over_http_is_a_recording(model, video):
    shutil.copy(video, video.with_name("clip.mp4"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=video.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        runner = Runner(f"http://127.0.0.1:{server.server_port}/clip.mp4", model=model)
        numbers = [result.frame.number for result, _ in zip(runner, range(99), strict=False)]
        server.shutdown()
    assert numbers == list(range(40))


@pytest.mark.parametrize(("name", "codec"), [("out.mp4", "h264"), ("out.webm", "vp9"), ("out.mkv", "h264")])
def test_annotated_video_is_in_a_form_that_browsers_play(model, video, tmp_path, name, codec):
    list(Runner(video, model=model, save=tmp_path / name))
    with av.open(str(tmp_path / name)) as container:
        frames = list(container.decode(video=0))
        assert (container.streams.video[0].codec.canonical_name, frames[0].format.name) == (codec, "yuv420p")
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 30, abs=0.002)
    shown = frames[13].to_ndarray(format="bgr24").astype(int)
    assert np.abs(shown[48, 176] - (0, 0, 255)).max() < 25
    assert np.abs(np.median(shown[20:30, 162:200], axis=(0, 1)) - drawing.class_colour(0)).max() < 60


def test_earlier_output_is_kept_unless_overwriting(model, photos, tmp_path):
    lines, out = tmp_path / "found.jsonl", tmp_path / "out"
    lines.write_text("mine")
    for overwrite in (False, False, True):
        list(Runner(photos, model=model, jsonl=lines, save=out, overwrite=overwrite))
    assert (tmp_path / "found.1.jsonl").read_text() == "mine"
    assert len(lines.read_text().splitlines()) == 3
    assert sorted(path.name for path in out.rglob("a*")) == ["a.1.png", "a.1.png", "a.png", "a.png"]


def test_outputs_never_replace_inputs(model, video, photos, tmp_path):
    (tmp_path / "link.mp4").hardlink_to(video)
    for source, outputs in (
        (video, {"save": video}),
        (video, {"save": tmp_path}),
        (video, {"jsonl": tmp_path / "link.mp4"}),
        (video, {"jsonl": model / "manifest.json"}),
        (video, {"jsonl": tmp_path / "x.mp4", "save": tmp_path / "x.mp4"}),
        (photos, {"save": photos / "out"}),
        (photos / "a.png", {"save": photos}),
    ):
        with pytest.raises(UserError, match=r"overwritten|inside"):
            Runner(source, model=model, overwrite=True, **outputs)


def test_the_default_bundle(model, video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="edge-yolo convert"):
        Runner(video)
    shutil.copytree(model, "build/one")
    assert Runner(video).bundle.folder.name == "one"
    shutil.copytree(model, "build/two")
    with pytest.raises(UserError, match=r"build/one .* build/two"):
        Runner(video)


@pytest.mark.parametrize("name", ["café", "猫", "a\nb\0", "\udcff", "", "x" * 99])
@pytest.mark.parametrize("unicode_font", [False, drawing._DRAWS_UNICODE])
def test_any_class_name_can_be_drawn(name, unicode_font, monkeypatch):
    monkeypatch.setattr(drawing, "_DRAWS_UNICODE", unicode_font)
    drawing._drawable.cache_clear()
    found = Detections(np.array([RED_BOX], np.float32), np.ones(1, np.float32), np.zeros(1, np.int64))
    drawn = drawing.draw_detections(RED_SQUARE, found, [name])
    assert tuple(drawn[48, 160]) == drawing.class_colour(0) != tuple(RED_SQUARE[48, 160])


def test_the_first_worker_does_not_wait_for_the_others_to_load(model, video, monkeypatch):
    load, go = Detector.load, threading.Event()

    def held_load(*both):
        assert threading.current_thread() is threading.main_thread() or go.wait(20)
        return load(*both)

    monkeypatch.setattr(Detector, "load", held_load)
    with Runner(video, model=model, workers=3) as runner:
        assert len(list(zip(range(40), runner, strict=False))) == 40
        assert all(worker.loading for worker in runner.workers[1:2])
        go.set()
