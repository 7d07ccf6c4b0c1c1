"""Lines that are so near an edge that an object is over them before it can be recognised."""

import numpy as np
import pytest

from edge.act.settings import Line
from tests.act.rigs import box, events_of, play

GONE = [[]] * 120


def lines(axis, **options):
    return [
        Line(str(at), [point[:: 1 - 2 * axis] for point in ((at, 0), (at, 1))], **options) for at in (0.02, 0.5, 0.98)
    ]


def cut(x, y, size=160):
    """What a model sees of a square: the part in the picture, if that is at least half."""
    corners = np.clip(box(x, y, width=size, height=size)[:4], 0, 1000)
    return [[*corners, 0.9, 0]] if np.prod(corners[2:] - corners[:2]) >= size * size / 2 else []


def crossings(frames, places):
    return [(event.place, event.direction) for event in events_of(play(frames, 10, lines=places)[0])]


@pytest.mark.parametrize("anchor", ["centre", "bottom"])
@pytest.mark.parametrize("step", [4, 25, 110])
@pytest.mark.parametrize(("axis", "sign", "heading"), [(0, 1, "right"), (0, -1, "left"), (1, 1, "down"), (1, -1, "up")])
def test_an_object_that_passes_through_crosses_each_line_once(axis, sign, heading, step, anchor):
    frames = [cut(*(along, 400)[:: 1 - 2 * axis]) for along in range(-230, 1200, step)][::sign]
    assert crossings(frames + GONE, lines(axis, anchor=anchor)) == [
        (at, heading) for at in ("0.02", "0.5", "0.98")[::sign]
    ]


@pytest.mark.parametrize(
    "frames",
    [
        [[]] + [cut(400 + n % 3, 30 + n % 4) for n in range(50)],
        [[]] + [cut(x, 30) for x in range(200, 800, 10)],
        [cut(400, y) for y in range(30, 300, 10)],
        [[]] + [cut(400, y) for y in range(150, 300, 10)],
        [[]] + [cut(x, 30) for x in range(-100, 1100, 10)],
    ],
    ids=["stands there", "walks along it", "is there from the start", "appears further in", "comes from the side"],
)
def test_no_crossing_is_made_up_at_an_edge(frames):
    assert not crossings(frames + GONE, lines(1))


def test_an_object_that_comes_in_beside_a_line_has_not_crossed_it():
    frames = [cut(700, y) for y in range(-100, 300, 10)]
    assert not crossings(frames, [Line("door", ((0.1, 0.02), (0.4, 0.02)))])


def test_an_object_that_comes_in_and_turns_back_crosses_both_ways():
    frames = [cut(700, y) for y in range(-100, 300, 10)]
    assert crossings(frames + frames[::-1] + GONE, lines(1)) == [("0.02", "down"), ("0.02", "up")]


def test_an_object_whose_box_falls_apart_as_it_goes_out_has_crossed():
    walking = [[[x, 100, min(x + 200, 1000), 700, 0.9, 0]] for x in range(600, 880, 40)]
    last = [[[880 + n, top, 1000, 700, 0.9, 0]] for n, top in enumerate((200, 380, 500))]
    assert crossings(walking + last + GONE, lines(0)) == [("0.98", "right")]
