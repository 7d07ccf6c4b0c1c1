import csv
import json

import pytest

from tests.history.rigs import NOON, command, watching

NAMES = ("=1+1", "007", "a;=b\n\x1b[2J", "Tür")
SPAN = "--since", "2027-01-15", "--until", "2027-01-15T14:30Z"


@pytest.fixture
def folder(tmp_path, clocks):
    clocks.wall = NOON
    with watching(tmp_path / "a ?#%b", clocks, name="caf\udce9", zones=NAMES) as camera:
        camera.visit()
        clocks.wait(7200)
        camera.visit(class_id=1)
    return tmp_path / "a ?#%b"


def test_counts_in_each_form(folder):
    rows = [json.loads(line) for line in command(folder, *SPAN, "--json", "--place", "tür").stdout.splitlines()]
    once = {"entered": 1, "left": 1}
    assert [(row["start"] - NOON, row["counts"]) for row in rows] == [(0, once), (3600, None), (7200, once)]
    table = command(folder, *SPAN).stdout
    assert table.count("unknown  unknown") == 4 and "\x1b" not in table and len(table.splitlines()) == 13
    text = command(folder, *SPAN, "--csv", "--by", "day", "--timezone", "Asia/Kolkata", "--class", "Car").stdout
    days = list(csv.DictReader(text.splitlines(keepends=True)))
    assert [day["place"] for day in days] == ["'007", "'=1+1", "Tür", NAMES[2]]
    assert {(day["start"], day["entered"], day["mean_stay"]) for day in days} == {
        ("2027-01-15 00:00+05:30", "1", "1.9")
    }


def test_events_and_totals(folder):
    lines = command(folder, "--events", "--since", "all", "--json").stdout.splitlines()
    assert [json.loads(line)["id"] for line in lines] == list(range(1, 17))
    assert "2027-01-15 13:00:00+01:00" in command(folder, "--events", *SPAN, TZ="Europe/Paris").stdout
    assert command(folder, "--events", "--until", "2001-01-01").returncode == 0  # the latest have no --since
    assert command(folder, "--totals", "--place", "007").stdout.split()[-4:] == ["caf\\udce9", "007", "2", "2"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--since", "soon"], "not understood"),
        (["--until", "2001-01-01"], "not before"),
        (["--totals", "--since", "7d"], "use --by day"),
        (["--timezone", "../x"], "no time zone"),
        (["--class", "dog"], "choose from: car, person"),
    ],
)
def test_mistakes(folder, flags, message):
    done = command(folder, *flags)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1) and message in done.stderr


def test_a_folder_without_a_history_is_not_made(tmp_path):
    assert "there is no history" in command(tmp_path / "typo").stderr
    assert not list(tmp_path.iterdir())
