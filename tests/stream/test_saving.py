"""A live recording survives, stays in bounds, and is written by one runner."""

import json
import resource
import shutil
import signal
import time
from contextlib import closing
from types import SimpleNamespace

import av
import numpy as np
import pytest

from edge import UserError
from edge.outputs import segments
from edge.outputs.jsonl import open_lines
from edge.outputs.segments import Segments
from edge.stream.runner import Runner
from tests.stream.rigs import RED_SQUARE, Service, consuming, wait_for, write_video

SUFFIXES = [".mp4", ".mov", ".mkv", ".webm"]
NOISE = np.random.default_rng(0).integers(0, 255, (7, 96, 128, 3), np.uint8)


def times(path):
    found = []
    with av.open(str(path)) as container:
        try:
            found.extend(frame.time for frame in container.decode(video=0))
        except av.InvalidDataError:  # the piece that was being written
            return found
    return found


def record(writer, count, start=0):
    for number in range(start, start + count):
        writer.write(NOISE[number % len(NOISE)], number / 10)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_file_is_never_over_a_second_behind(tmp_path, suffix):
    with closing(Segments(path := tmp_path / f"a{suffix}", None, overwrite=False)) as writer:
        for number in range(50):
            writer.write(RED_SQUARE, number / 10)
            assert number < 10 or times(path)[-1] > number / 10 - 1


def test_sigkill_leaves_a_still_scene_playable(model, mjpeg, tmp_path):
    arguments = "--model", model, "--jsonl", "-", "--save", tmp_path / "a.mp4"
    with Service("--source", mjpeg().start().url, *arguments) as service:
        service.wait_for_lines(100)
        service.end(signal.SIGKILL)
    first, last = (json.loads(service.lines[index])["time"] for index in (0, -1))
    assert times(tmp_path / "a.mp4")[-1] > last - first - 2


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_disk_that_fills_up_costs_a_second_and_recording_resumes(tmp_path, suffix):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(Segments(path := tmp_path / f"a{suffix}", None, overwrite=True)) as writer:
        record(writer, 30)
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 100, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                record(writer, 10, 30)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        record(writer, 5, 40)
    earlier, newest = sorted(tmp_path.iterdir())
    assert len(times(earlier)) >= 20
    assert len(times(newest)) == 5


def test_segments_hold_every_frame_and_none_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_SECONDS", 0.95)
    with closing(Segments(tmp_path / "a.mp4", None, overwrite=True)) as writer:
        record(writer, 35)
        writer.write(RED_SQUARE, 3.5)  # of another size
    assert [len(times(path)) for path in sorted(tmp_path.iterdir())] == [10, 10, 10, 5, 1]


def test_a_cap_holds_across_restarts_and_deletes_only_segments(tmp_path):
    mine = write_video(tmp_path / "a.mp4", NOISE).read_bytes()
    for _ in range(8):
        with closing(Segments(tmp_path / "a.mp4", 1_000_000, overwrite=False)) as writer:
            record(writer, 50)
    assert (tmp_path / "a.1.mp4").read_bytes() == mine
    assert not (tmp_path / "a.2.mp4").exists()
    assert 500_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) - len(mine) <= 1_000_000


def test_recording_stops_visibly_before_the_disk_is_full(model, mjpeg, tmp_path, monkeypatch):
    disk = SimpleNamespace(total=32e9, free=1e9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    runner = Runner(mjpeg().start().url, model=model, save=tmp_path / "a.mp4")
    with consuming(runner) as results:
        wait_for(lambda: len(results) > 5 and (tmp_path / "a.mp4").exists())
        disk.free = 4e8
        wait_for(lambda: any("--save has stopped: the disk" in problem for problem in runner.state().problems))
        size, count = (tmp_path / "a.mp4").stat().st_size, len(results)
        time.sleep(1.2)
        assert [path.stat().st_size for path in tmp_path.iterdir()] == [size]
        assert len(results) > count
        assert not runner.state().hangs
        disk.free = 1e9
        wait_for(lambda: not runner.state().problems)
    assert [bool(times(path)) for path in tmp_path.iterdir()] == [True, True]


@pytest.mark.parametrize("overwrite", [True, False])
@pytest.mark.parametrize(("key", "name"), [("jsonl", "a.jsonl"), ("save", "a.mp4")])
def test_a_second_runner_leaves_an_output_alone(model, tmp_path, overwrite, key, name):
    video = write_video(tmp_path / "in.mp4", [RED_SQUARE] * 9)
    settings = {"model": model, key: tmp_path / name, "overwrite": overwrite}
    first, together = Runner(video, **settings), Runner(video, **settings)
    next(iter(first))
    with pytest.raises(UserError, match="another runner"):
        Runner(video, **settings)
    with pytest.raises(UserError, match="another runner"):
        list(together)
    list(first)
    path = tmp_path / name
    assert len(times(path) if key == "save" else path.read_text().splitlines()) == 9
    assert len(list(tmp_path.iterdir())) == 2
    assert len(list(Runner(video, **settings))) == 9


def test_live_outputs_stay_locked_from_one_part_to_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_SECONDS", 0.2)
    for make, write in (
        (lambda: Segments(tmp_path / "a.mp4", 10**6, overwrite=False), lambda each: record(each, 5)),
        (
            lambda: open_lines(tmp_path / "a.jsonl", 10**5, overwrite=False, resume=True),
            lambda each: [each.write(b'{"source": "%s"}\n' % (b"x" * 9000)) for _ in range(3)],
        ),
    ):
        with closing(make()) as first, closing(make()) as second:
            write(first)
            with pytest.raises(UserError, match="another runner"):
                write(second)


def test_a_batch_of_videos_is_not_held_open_until_its_end(model, tmp_path):
    video, out = write_video(tmp_path / "in.mp4", [RED_SQUARE] * 3), tmp_path / "out"
    for result in (runner := Runner(*[video] * 24, model=model, save=out, workers=1)):
        if result.frame.stats is runner.stats[-1]:
            assert len(times(out / "in.mp4")) == 3
    assert [len(times(path)) for path in out.iterdir()] == [3] * 24


def test_nor_is_a_video_that_fails_part_way(model, tmp_path):
    cut, out = write_video(tmp_path / "cut.mkv", NOISE), tmp_path / "out"
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    runner = Runner(cut, *[write_video(tmp_path / "in.mp4", [RED_SQUARE] * 9)] * 8, model=model, save=out, workers=1)
    with pytest.raises(UserError, match="cut short"):
        for result in runner:
            if result.frame.stats is runner.stats[-1]:
                assert len(times(*out.glob("cut.*"))) == runner.stats[0].captured > 0
    assert {stats.state for stats in runner.stats} == {"ended"}
