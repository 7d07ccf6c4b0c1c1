import numpy as np
import pytest

from edge.act.settings import Zone
from tests.act.rigs import RIGHT_HALF, box, events_of, play

HALVES = [Zone("left", ((0, 0), (0.5, 0), (0.5, 1), (0, 1))), Zone("right", RIGHT_HALF)]


def told(frames, fps=10, **settings):
    return [(event.type, event.place) for event in events_of(play(frames, fps, **settings)[0])]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("covering", [[], [30, 22, 14, 8]], ids=["at once", "from one side"])
def test_a_parked_object_that_was_hidden_is_the_same_one(covering, seed):
    random = np.random.default_rng(seed)
    parked = [[box(*random.normal((700, 500), 1))] for _ in range(20)]
    going = [[box(680 + width / 2, 500, width=width)] for width in covering]
    coming = [[box(720 - width / 2, 500, width=width)] for width in covering[::-1]]
    results, counts = play(parked + going + [[]] * 40 + coming + parked, 10, zones=HALVES)
    assert counts["right"] == {"present": 1, "entered": 1, "left": 0}
    assert results[-1].track_ids == [1]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("rest", [500, 501, 503, 520])
def test_an_object_that_stops_just_over_a_shared_border_is_in_the_new_zone_alone(rest, order):
    frames = [[box(min(x, rest), 500)] for x in range(400, 700, 5)]
    assert told(frames, zones=HALVES[::order]) == [("enter", "left"), ("leave", "left"), ("enter", "right")]


@pytest.mark.parametrize("delay", [0, 0.25, 3])
@pytest.mark.parametrize("seed", range(5))
def test_an_object_that_wavers_on_a_shared_border_is_never_in_both_and_seldom_changes(seed, delay):
    random, present = np.random.default_rng(seed), 0
    frames = [[box(min(x, 500) + random.normal(0, 1), 500)] for x in range(450, 1450, 5)]
    events = told(frames, zones=[Zone(zone.name, zone.points, delay=delay) for zone in HALVES])
    for kind, _ in events:
        assert (present := present + (1 if kind == "enter" else -1)) <= 1
    assert present == 1 and len(events) <= 3


def test_an_object_is_in_each_of_two_zones_that_overlap():
    frames = [[box(x, 500)] for x in range(400, 600, 5)]
    assert told(frames, zones=[Zone("all"), HALVES[1]]) == [("enter", "all"), ("enter", "right")]


def test_an_object_that_stops_just_outside_has_left():
    frames = [[box(max(x, 498), 500)] for x in range(600, 300, -5)]
    assert told(frames, zones=HALVES[1:]) == [("enter", "right"), ("leave", "right")]


@pytest.mark.parametrize("score", [0.3, 0.9])
@pytest.mark.parametrize("fps", [10, 30])
def test_the_delay_is_time_in_the_zone_seen_or_not(fps, score):
    frames = [[box(700, 500, score)] * (n * 5 // fps % 2 == 0) for n in range(9 * fps)]
    (event,) = events_of(play(frames, fps, zones=[Zone("five", delay=5), Zone("ten", delay=10)])[0])
    assert event.place == "five" and 5 <= event.frame / fps <= 5.2


def test_jitter_over_the_border_does_not_restart_the_delay():
    frames = [[box(499 if n % 10 == 9 else 502, 500)] for n in range(60)]
    assert told(frames, zones=[Zone("half", RIGHT_HALF, delay=5)]) == [("enter", "half")]


@pytest.mark.parametrize(("score", "events"), [(0.3, []), (0.9, [("enter", "stay")])])
def test_a_faint_flicker_is_no_stay_but_a_mostly_hidden_object_is(score, events):
    assert told(([[box(700, 500, score)]] * 3 + [[]] * 10) * 9, zones=[Zone("stay", delay=5)]) == events


@pytest.mark.parametrize("ending", [[[]] * 150, [[box(x, 500)] for x in range(495, 400, -10)]], ids=["lost", "walks"])
def test_a_leave_has_the_length_of_the_stay(ending):
    results, _ = play([[]] * 7 + [[box(510, 500)]] * 71 + ending, 10, zones=[Zone("half", RIGHT_HALF, delay=2)])
    enter, leave = events_of(results)
    assert (enter.duration, leave.duration) == (None, 7)
    assert '"duration": 7.0' in leave.to_json() and "position" not in leave.to_json()
