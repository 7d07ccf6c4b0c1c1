import json

import cv2
import numpy as np
import pytest

from edge.act.settings import Line, Zone
from edge.stream.runner import Runner
from tests.act.rigs import MIDDLE, NAMES, RIGHT_HALF, box, events_of, play, run, write_crossing
from tests.toy import toy_bundle

PLACES = {"lines": [Line("gate", MIDDLE)], "zones": [Zone("half", RIGHT_HALF)]}


def walk(*waypoints, step=5, **options):
    legs = zip(waypoints, waypoints[1:], strict=False)  # noqa: RUF007
    path = np.vstack([np.linspace(a, b, int(np.hypot(*np.subtract(a, b)) / step)) for a, b in legs])
    return [[box(x, y, **options)] for x, y in path]


def crowd(seed, fps):
    """Forty walkers, each hidden for 0.6 s at the middle, among ghosts. Also returns how many go right."""
    random = np.random.default_rng(seed)
    frames = [[] for _ in range(45 * fps)]
    rightward = random.random(40) < 0.6
    for walker, right in enumerate(rightward):
        start, seconds, y = walker * 0.8, random.uniform(5, 9), random.uniform(50, 950)
        hidden_from = seconds * random.uniform(0.4, 0.55)  # at or near the line
        for number in range(int(seconds * fps)):
            x = 20 + 960 * number / fps / seconds
            if not 0 <= number / fps - hidden_from < 0.6 and random.random() > 0.05:
                jitter, score = random.normal(0, 1.5, 2), 0.15 if random.random() < 0.1 else 0.8
                frames[int(start * fps) + number].append(
                    box((x if right else 1000 - x) + jitter[0], y + jitter[1], score)
                )
    for frame in frames[::3]:
        frame.append(box(*random.uniform(0, 1000, 2), 0.5, 2))
    return frames, rightward.sum()


@pytest.mark.parametrize("fps", [5, 10, 30])
@pytest.mark.parametrize("seed", range(5))
def test_counts_are_exact_in_a_crowd_with_occlusions_and_flicker(seed, fps):
    frames, right = crowd(seed, fps)
    band = Zone("band", ((0.3, 0), (0.7, 0), (0.7, 1), (0.3, 1)))
    _, counts = play(frames, fps, lines=[Line("gate", MIDDLE)], zones=[band])
    assert counts["gate"] == {"right": right, "left": 40 - right}
    assert counts["band"] == {"present": 0, "entered": 40, "left": 40}


def test_events_come_in_order_with_their_direction():
    results, _ = play(walk((300, 500), (700, 500), (300, 500)), **PLACES)
    told = [(event.type, event.place, event.direction, event.track_id) for event in events_of(results)]
    assert told == [
        ("cross", "gate", "right", 1),
        ("enter", "half", None, 1),
        ("cross", "gate", "left", 1),
        ("leave", "half", None, 1),
    ]


@pytest.mark.parametrize("points", [((0, 0.5), (1, 0.6)), ((1, 0.6), (0, 0.5))])
def test_directions_do_not_depend_on_which_end_comes_first(points):
    _, counts = play(walk((500, 300), (500, 800)), lines=[Line("plain", points), Line("door", points, inward="up")])
    assert counts == {"plain": {"down": 1, "up": 0}, "door": {"in": 0, "out": 1}}


def test_going_round_the_end_of_a_line_is_no_crossing():
    frames = walk((300, 700), (700, 700), (700, 200), (300, 200))
    assert play(frames, lines=[Line("short", ((0.5, 0), (0.5, 0.4)))])[1] == {"short": {"left": 1, "right": 0}}


def test_an_object_that_is_seen_only_once_beyond_a_line_has_crossed():
    frames = [[box(x, 500)] for x in (420, 450, 480, 510)] + [[]] * 15
    assert play(frames, fps=5, **PLACES)[1]["gate"] == {"left": 0, "right": 1}


@pytest.mark.parametrize(
    "frames",
    [
        [[box(700, 500)]] * 4 + [[]] * 90,
        ([[box(700, 500)]] + [[]] * 3) * 30,
        [[box(485, 500)]] * 20 + [[box(510, 500)]] + [[box(485, 500)]] * 20,
        [[box(497 + 6 * (n % 2), 500)] for n in range(200)],
    ],
    ids=["a ghost", "a blinking ghost", "a jump", "jitter on the border"],
)
def test_a_flicker_raises_no_event(frames):
    assert not events_of(play(frames, **PLACES)[0])


def test_an_object_that_rests_on_the_border_or_blinks_stays_inside():
    resting = [[box(498 if n // 20 % 2 else 502, 500)] * (n % 50 < 35) for n in range(300)]
    assert play(walk((600, 500), (502, 500)) + resting, **PLACES)[1]["half"] == {"present": 1, "entered": 1, "left": 0}


def test_one_pass_that_is_reused_neither_brings_nor_removes_an_object():
    ghost = [[]] * 3 + [[box(700, 500)]] * 150 + [[]] * 3
    assert not events_of(play(ghost, reused=range(4, 153), **PLACES)[0])
    missed = [[box(700, 500)]] * 20 + [[]] * 150 + [[box(700, 500)]]
    assert [event.type for event in events_of(play(missed, reused=range(21, 170), **PLACES)[0])] == ["enter"]


def test_class_anchor_and_delay():
    floor = ((0, 0.52), (1, 0.52), (1, 1), (0, 1))
    zones = [Zone("feet", floor, anchor="bottom"), Zone("middles", floor), Zone("cars", classes=["car"])]
    zones += [Zone("loitering", delay=2), Zone("camping", delay=4)]
    _, counts = play([[box(500, 500)]] * 90, zones=zones)
    assert [name for name, totals in counts.items() if totals["present"]] == ["feet", "loitering"]


@pytest.mark.parametrize("flags", [[], ["--skip-still"]])
def test_the_command_counts_a_video(model, tmp_path, flags):
    config, out = tmp_path / "edge.toml", tmp_path / "out"
    config.write_text('version = 1\n[[lines]]\nname = "gate"\npoints = [[0.5, 0], [0.5, 1]]\ninward = "right"\n')
    outputs = ["--jsonl", out / "all.jsonl", "--events", "-", "--snapshots", out / "shots", "--save", out / "v.mp4"]
    done = run("--config", config, "--model", model, "--source", write_crossing(tmp_path / "v.mp4"), *outputs, *flags)
    assert "gate: 1 in, 1 out" in done.stderr
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert {event["label"]: event["direction"] for event in events} == {NAMES[0]: "in", NAMES[1]: "out"}
    assert all(cv2.imread(str(out / "shots" / event["snapshot"])).shape == (192, 256, 3) for event in events)
    lines = [json.loads(line) for line in (out / "all.jsonl").read_text().splitlines()]
    assert [found["track_id"] for line in lines[:2] for found in line["detections"]] == [None] * 4
    assert len({(found["label"], found["track_id"]) for line in lines[30:] for found in line["detections"]}) == 2
    step = lines[-1]["position"] / 79
    assert step > 0 and [line["position"] for line in lines] == pytest.approx(np.arange(80) * step, abs=0.002)
    assert all(event["position"] == lines[event["frame"]]["position"] for event in events)
    assert sum(len(line["detections"]) for line in lines) == 150
    assert (sum(line.get("reused", False) for line in lines) > 40) == bool(flags)


def test_the_cars_of_a_real_clip_are_counted(coco_network, data, tmp_path):
    """The frames show two cars going up and two going down (model-labelled)."""
    bundle = toy_bundle(tmp_path / "bundle", size="640x384", network=coco_network)
    line = Line("middle", ((0, 0.5), (1, 0.5)))
    with Runner(data / "video" / "car-detection.mp4", model=bundle, lines=[line], skip_still=True) as runner:
        events = events_of(runner)
    assert [event.direction for event in events] == ["up", "down", "up", "down"]
    np.testing.assert_allclose([event.frame for event in events], [80, 207, 212, 333], atol=4)
    assert runner.stats[0].reused > 180


def test_features_that_are_off_are_not_imported(model, tmp_path):
    done = run("--model", model, "--source", write_crossing(tmp_path / "v.mp4"), python=["-X", "importtime"])
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    ours = ("edge.act.tracking", "edge.act.counters", "edge.watch.server", "edge.watch.window", "edge.stream.regions")
    ours += ("lap", "pydantic", "paho", "prometheus", "http.server", "tkinter")
    assert "edge.stream.runner" in modules
    assert not [name for name in modules if name.startswith(ours)]
