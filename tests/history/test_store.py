import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest

from edge import UserError
from edge.act.settings import Line, Zone
from edge.act.tracker import Tracker
from edge.outputs.history.database import FILE_NAME
from edge.outputs.history.media import PICTURE, Media
from edge.outputs.history.periods import periods
from edge.outputs.history.queries import History
from tests.history.rigs import NOON, watching
from tests.stream.rigs import wait_for

HOUR, UTC = 3600, timezone.utc


def hours(folder, **chosen):
    return [((p.start - NOON) // HOUR, p.counts and p.counts["entered"]) for p in History(folder).counts(**chosen)]


def times(folder):
    return [event["time"] for event in History(folder).events(oldest_first=True)]


def test_events_come_back_whole_and_filtered(tmp_path, clocks):
    history = History(tmp_path)
    assert (history.events(), history.counts(), history.places(), history.picture(1)) == ([], [], [], None)
    with watching(tmp_path, clocks, zones=("yard", "x'); DROP TABLE events; --")) as camera:
        camera.visit(2)
        camera.visit(1)
        camera.visit(class_id=1)
    events = history.events(oldest_first=True)
    assert [event.pop("id") for event in events] == list(range(1, 13))
    assert events == [event.to_dict() | {"box": list(event.box)} for event in camera.events]
    assert [e["id"] for e in history.events(place="yard", label="person", limit=2, before=7)] == [5, 3]
    assert [e["id"] for e in history.events(since=events[8]["time"], until=events[10]["time"])] == [10, 9]
    assert history.events(source="other") == history.events(since=NOON + HOUR) == []
    assert history.clip(10**30) is history.picture(-1) is None
    (period,) = history.counts(place="yard", label="person")
    assert (period.counts, period.mean_stay, period.longest_stay) == ({"entered": 2, "left": 2}, 1.4, 1.9)


def test_totals_carry_on_and_what_stayed_is_not_counted_again(tmp_path, clocks):
    with watching(tmp_path, clocks) as camera:
        camera.visit()
        camera.see(1, class_id=1)
    clocks.wait(20)
    with watching(tmp_path, clocks):  # a start that fails before its first result
        pass
    with watching(tmp_path, clocks) as camera:
        assert camera.totals == {"present": 0, "entered": 2, "left": 1}
        assert camera.tracker.counters[0].since == pytest.approx(NOON, abs=1)
        camera.see(5, class_id=1)
        assert (camera.totals, camera.events) == ({"present": 1, "entered": 2, "left": 1}, [])
    clocks.wait(HOUR)  # by now it may be another car
    with watching(tmp_path, clocks) as camera:
        camera.visit(class_id=1)
    assert camera.totals == {"present": 0, "entered": 3, "left": 2}
    assert History(tmp_path).places()[0].totals["car"] == {"entered": 2, "left": 1}


@pytest.mark.parametrize(("down", "entered"), [(60, 1), (HOUR, 2)])
def test_a_source_that_is_down_for_a_whole_run_has_a_break_of_its_own(tmp_path, clocks, down, entered):
    with watching(tmp_path, clocks) as door:
        door.see(1, class_id=1)
    with watching(tmp_path, clocks, name="street") as street:
        street.see(down, step=10)
    with watching(tmp_path, clocks) as door:
        door.see(5, class_id=1)
    assert door.totals == {"present": 1, "entered": entered, "left": 0}


def test_a_time_that_was_not_watched_is_unknown(tmp_path, clocks):
    with watching(tmp_path, clocks) as camera:
        camera.visit()
        camera.see(2 * HOUR - 10, step=10)
        clocks.wait(1.5 * HOUR)  # the camera is down
        camera.see(HOUR / 2 - 20, step=10)
    clocks.wait(HOUR + 100)  # and now the runner
    assert hours(tmp_path) == [(0, 1), (1, 0), (2, None), (3, 0), (4, None), (5, None)]
    assert [p.watched for p in History(tmp_path).counts()] == pytest.approx([1, 1, 0, 0.5, 0, 0], abs=0.02)


def test_zones_that_come_and_go_while_it_runs(tmp_path, clocks):
    with watching(tmp_path, clocks) as camera:
        for name in ("gate", "yard", "yard"):
            camera.visit()
            camera.see(HOUR, step=10)
            camera.tracker = Tracker(["person"], zones=[Zone(name)], memory=0.1)
            camera.counters[camera.stats] = camera.tracker.counters
        camera.see(0.1)
        assert camera.totals["entered"] == 2
    assert hours(tmp_path, place="gate") == [(1, 1), (2, 0), (3, None)]


def test_a_line_that_takes_a_zones_name_has_its_own_totals(tmp_path, clocks):
    with watching(tmp_path, clocks) as camera:
        camera.visit()
        camera.visit()
        camera.tracker.rearrange(lines=[Line("yard", [(0.5, 0), (0.5, 1)])])
        camera.counters[camera.stats] = camera.tracker.counters
        camera.see(0.1)
        assert camera.totals == {"left": 0, "right": 0}
        for left in range(58, 0, -3):
            camera.see(0.1, 0, left=left)
    assert History(tmp_path).places()[0].totals == {"person": {"left": 1, "right": 0}}
    with watching(tmp_path, clocks) as camera:
        assert camera.totals == {"present": 0, "entered": 2, "left": 2}


@pytest.mark.parametrize("wrong", [NOON - HOUR, 30, NOON + 400 * 24 * HOUR])
def test_a_clock_that_is_set_after_the_start(tmp_path, clocks, wrong):
    with watching(tmp_path, clocks) as camera:
        camera.visit()
    clocks.wait(2 * HOUR)
    error, clocks.wall = clocks.wall - wrong, wrong
    with watching(tmp_path, clocks) as camera:
        camera.visit()
        wait_for(lambda: len(times(tmp_path)) == 4)
        assert times(tmp_path) == sorted(times(tmp_path))
        clocks.wall += error
        camera.visit()
    assert times(tmp_path)[::2] == pytest.approx([NOON, NOON + 2 * HOUR + 5, NOON + 2 * HOUR + 10], abs=1)
    assert hours(tmp_path, since=NOON - HOUR) == [(-1, None), (0, 1), (1, None), (2, 2)]


@pytest.mark.parametrize("step", [-NOON, -HOUR, 10**9])
def test_a_clock_that_jumps_and_comes_back(tmp_path, clocks, step):
    with watching(tmp_path, clocks) as camera:
        for count, change in enumerate((0, step, -step), 1):
            clocks.wall += change
            camera.visit()
            wait_for(lambda: len(times(tmp_path)) == 2 * count)  # noqa: B023
            assert times(tmp_path) == sorted(times(tmp_path))
    assert times(tmp_path)[::2] == pytest.approx([NOON, NOON + 5, NOON + 10], abs=1)
    assert hours(tmp_path) == [(0, 3)]
    assert History(tmp_path).places()[0].since == pytest.approx(NOON, abs=1)


@pytest.mark.parametrize(
    ("zone", "day", "length"),
    [
        ("Europe/Paris", "2027-03-28", 23),
        ("Europe/Paris", "2027-10-31", 25),
        ("Asia/Kathmandu", "2027-06-01", 24),
        ("Australia/Lord_Howe", "2027-04-04", 24.5),
        ("America/Havana", "2027-03-14", 23),  # it has no midnight
    ],
)
def test_days_and_hours_are_local(zone, day, length):
    zone = ZoneInfo(zone)
    noon = datetime.fromisoformat(f"{day} 12:00").replace(tzinfo=zone).timestamp()
    ((start, end),) = periods(noon, noon + 1, "day", zone)
    assert (end - start, str(datetime.fromtimestamp(start, zone).date())) == (length * HOUR, day)
    parts = list(periods(start, end, "hour", zone))
    assert [first for first, _ in parts] == [start, *(last for _, last in parts[:-1])]
    assert (len(parts), parts[-1][1]) == (-(-length // 1), end)


def test_the_cap_takes_pictures_then_events_and_keeps_counts(tmp_path, clocks):
    cap, history = 10**6, History(tmp_path)
    (own := tmp_path / "media" / "000000" / "mine.jpg").parent.mkdir(parents=True)
    own.write_text("not the runner's")
    with watching(tmp_path, clocks, zones=list(map(str, range(50))), cap=cap) as camera:
        media = camera.recorder.media
        for _ in range(40):
            camera.visit(1)
            media.write(media.take_number(), PICTURE, lambda path: path.write_bytes(bytes(50_000)))
            wait_for(lambda: not camera.recorder._entries)
    assert cap / 2 < sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) <= cap
    kept = sorted(int(path.stem) for path in tmp_path.glob("media/*/0*"))
    assert kept == list(range(kept[0], 41)) and kept[0] > 1 and own.exists()
    assert history.events()[0]["id"] == 4000 > 100 < history.events(oldest_first=True)[0]["id"]
    assert hours(tmp_path, place="7") == [(0, 40)]
    with watching(tmp_path, clocks) as camera:  # the cap is remembered, and numbers go on
        assert (camera.recorder.media.allowance < cap, camera.recorder.media.take_number()) == (True, 41)


def test_counts_go_last_and_then_read_as_unknown(tmp_path, clocks):
    with watching(tmp_path, clocks, zones=list(map(str, range(50))), cap=300_000) as camera:
        for _ in range(60):
            camera.visit(1)
            clocks.wait(HOUR - 4)
        wait_for(
            lambda: (
                not camera.recorder._entries
                and camera.recorder._store.size <= 150_000
                and hours(tmp_path, place="7")[0][1] is None
            )
        )
    counts = [count for _, count in hours(tmp_path, place="7")][:60]
    assert counts == sorted(counts, key=bool) and set(counts) == {None, 1}
    assert History(tmp_path).places()[0].totals["person"]["entered"] == 60


def test_a_full_disk_loses_nothing_once_there_is_room(tmp_path, clocks):
    with watching(tmp_path, clocks, zones=list(map(str, range(50)))) as camera:
        recorder, database = camera.recorder, camera.recorder._store._database
        recorder.media.write(1, PICTURE, lambda path: path.write_bytes(b"old"))
        database.execute("PRAGMA max_page_count = 1")
        camera.visit()
        wait_for(lambda: "full" in recorder.stopped and not list(tmp_path.glob("media/*/*")))
        database.execute("PRAGMA max_page_count = 100000")
        wait_for(lambda: not recorder.stopped)
    assert len(History(tmp_path).events(limit=1000)) == 100
    assert hours(tmp_path, place="7") == [(0, 1)]


def test_a_service_that_waits_for_the_folder_deletes_nothing_in_it(tmp_path, clocks, monkeypatch):
    folder = tmp_path / "disk is full"  # errors quote the path
    with watching(folder, clocks) as first:
        first.recorder.media.write(1, PICTURE, lambda path: path.write_bytes(b"kept"))
        monkeypatch.setenv("NOTIFY_SOCKET", "@unused")
        with watching(folder, clocks) as second:
            assert "another runner" in second.recorder.stopped
    assert [path.read_bytes() for path in folder.rglob("*.jpg")] == [b"kept"]


def test_a_nearly_full_disk_gets_no_fuller(tmp_path, monkeypatch):
    media = Media(tmp_path)
    media.allow(10**6)
    media.write(1, PICTURE, lambda path: path.write_bytes(b"old"))
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Disk", (), {"total": 10**10, "free": 10**6}))
    media.write(2, PICTURE, lambda path: path.write_bytes(b"new"))
    assert [path.read_bytes() for path in tmp_path.rglob("*.jpg")] == [b"new"]
    with pytest.raises(OSError, match="free some space"):
        media.write(3, PICTURE, lambda path: path.write_bytes(bytes(10_000)))


@pytest.mark.parametrize("part", ["header", "events"])
def test_a_damaged_database_is_set_aside(tmp_path, clocks, part):
    with watching(tmp_path, clocks) as camera:
        camera.visit()
    with closing(sqlite3.connect(path := tmp_path / FILE_NAME)) as database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'events'").fetchone()
    with path.open("r+b") as file:
        file.seek(0 if part == "header" else (page - 1) * 4096)
        file.write(b"\xff" * 4096)
    with pytest.raises(UserError, match="restore a copy"):
        History(tmp_path).events()
    with watching(tmp_path, clocks) as camera:
        camera.visit()
    count = 1 if part == "header" else 2
    assert (tmp_path / "history.damaged-1.sqlite").exists() and len(times(tmp_path)) == 2
    assert (hours(tmp_path), History(tmp_path).places()[0].totals["person"]["entered"]) == ([(0, count)], count)


@pytest.mark.parametrize(
    ("change", "message"), [("user_version = 2", "later release"), ("application_id = 1", "another")]
)
def test_a_database_that_is_not_this_releases_is_left_alone(tmp_path, clocks, change, message):
    with watching(tmp_path, clocks):
        pass
    with closing(sqlite3.connect(path := tmp_path / FILE_NAME)) as database:
        database.execute(f"PRAGMA {change}")
    before = path.read_bytes()
    with pytest.raises(UserError, match=message), watching(tmp_path, clocks):
        pass
    with pytest.raises(UserError, match=message):
        History(tmp_path).counts()
    assert path.read_bytes() == before


def test_one_runner_at_a_time_and_a_service_waits_its_turn(tmp_path, clocks, monkeypatch):
    with watching(tmp_path, clocks) as first:
        first.visit()
        with pytest.raises(UserError, match="another runner"), watching(tmp_path, clocks):
            pass
        monkeypatch.setenv("NOTIFY_SOCKET", "@unused")
        with watching(tmp_path, clocks) as second:
            second.visit()
            assert "another runner" in second.recorder.stopped
            first.recorder.close()
            wait_for(lambda: not second.recorder.stopped)
            second.see(0.1)
            assert second.totals["entered"] == 2
    assert len(times(tmp_path)) == 4
