import errno
import json
import shutil
from pathlib import Path

import pytest

from edge.act.settings import Zone
from edge.outputs.jsonl import open_lines
from edge.outputs.retention import Retention
from edge.stream.runner import Runner
from tests.act.rigs import ALL_THREE, EMPTY, events_of, running, wait_for_more, write_crossing
from tests.stream.rigs import wait_for

CAP = 100_000


def write_lines(path, numbers):
    lines = open_lines(path, CAP, overwrite=False, resume=True)
    for number in numbers:
        lines.write(b'{"source": "%s", "frame": %d}\n' % (b"x" * 200, number))
    lines.close()


def test_lines_stay_under_the_cap_across_restarts_and_the_newest_are_kept(tmp_path):
    for start in range(0, 3000, 300):
        write_lines(tmp_path / "results.jsonl", range(start, start + 300))
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= CAP
    numbers = [
        json.loads(line)["frame"] for path in sorted(tmp_path.iterdir()) for line in path.read_text().splitlines()
    ]
    assert numbers == list(range(numbers[0], 3000))
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) > CAP / 2


def test_the_cap_deletes_only_what_this_output_wrote(tmp_path):
    folder, path = tmp_path / "here", tmp_path / "here" / "results.jsonl"
    write_lines(tmp_path / "there" / "results.jsonl", range(100))
    write_lines(folder / "other.jsonl", range(100))
    shutil.copy(next((tmp_path / "there").glob("results.2*")), folder)
    (folder / "results.20200101T000000.000Z.0123abcd.jsonl").write_text("mine")
    (folder / "results.1.jsonl").write_text("mine")
    others = {each: each.read_bytes() for each in folder.iterdir()}
    path.write_bytes(uncapped := b'{"source": "from a run without a cap"}\n' * CAP)
    for _ in range(2):
        write_lines(path, range(1000))
    assert all(each.read_bytes() == content for each, content in others.items())
    assert (folder / "results.2.jsonl").read_bytes() == uncapped


def test_a_file_that_can_never_fit_costs_no_other(tmp_path):
    shelf = Retention(tmp_path, "test", 8192)
    (tmp_path / shelf.name("old", ".jpg")).write_text("x")
    assert not shelf.make_room(10_000)
    assert shelf.make_room(4096)
    assert any(tmp_path.iterdir())


def test_snapshots_make_room_for_themselves(model, tmp_path):
    folder = tmp_path / "shots"
    folder.mkdir()
    (folder / "holiday.jpg").write_bytes(bytes(2_000_000))
    old = folder / Retention(folder, "snapshots", None).name("earlier", ".jpg")
    old.write_bytes(bytes(995_000))
    zones = [Zone("../../up")]
    with Runner(write_crossing(tmp_path / "v.mp4"), model=model, snapshots=folder, disk_mb=1, zones=zones) as runner:
        names = {event.snapshot for event in events_of(runner)}
    assert names
    assert {path.name for path in folder.iterdir()} == {"holiday.jpg", *names}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_costs_only_the_output(model, mjpeg, tmp_path, monkeypatch):
    def fill_up(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    camera = mjpeg(ALL_THREE).start()
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with running(camera.url, model=model, events="/dev/full", snapshots=tmp_path, track_memory=0.1) as (
        runner,
        results,
    ):
        wait_for(lambda: all(runner.state().lost.values()))
        wait_for_more(results)
        assert not any(tmp_path.iterdir())
        monkeypatch.undo()
        camera.show(EMPTY)
        wait_for(lambda: any(tmp_path.iterdir()))
