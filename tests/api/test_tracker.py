import numpy as np
import pytest

from edge import Detections, Line, Mask, Tracker, UserError, Zone
from tests.act.rigs import MIDDLE, RIGHT_HALF, box, events_of, play
from tests.act.test_counting import PLACES, crowd

SIZE = (1000, 1000)


def test_it_gives_what_the_runner_gives():
    frames, _ = crowd(0, 5)
    tracker = Tracker(["person", "car", "dog"], fps=5, conf=0.25, name="test", **PLACES)
    results, (wanted, counts) = [tracker.update(rows, size=SIZE) for rows in frames], play(frames, 5, **PLACES)
    assert [each.detections.to_dict() for each in results] == [each.detections.to_dict() for each in wanted]
    assert [event._replace(time=0, position=None) for event in events_of(results)] == events_of(wanted)
    assert tracker.counts == counts


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows,
        lambda rows: np.array(rows)[:, :4].astype(int),
        lambda rows: np.array(rows)[:, :5],
        lambda rows: Detections([row[:4] for row in rows], [0.5], [0]),
    ],
)
def test_it_takes_any_detectors_boxes(form):
    tracker, image = Tracker(lines=[Line("gate", MIDDLE)]), np.zeros((600, 1000), np.uint8)
    results = [tracker.update([] if x == 450 else form([box(x, 300)]), image) for x in range(400, 600, 10)]
    assert tracker.counts == {"gate": {"left": 0, "right": 1}}
    assert (results[-1].detections.label, results[-1].detections.track_id) == ("0", 1)
    assert [str(each).splitlines()[-1] for each in results if each.events] == ["0 #1: cross gate right"]


def test_there_is_an_id_for_each_box_in_its_order():
    tracker, rows = Tracker(), [box(100, 100, 0.05), box(500, 500, 0.6, 7), box(501, 500, 0.9, 2)]
    assert [tracker.update(rows, size=SIZE).track_ids.tolist() for _ in range(3)][-1] in ([1, -1, 2], [2, -1, 1])


def test_positions_time_a_stay():
    tracker = Tracker(["person"], zones=[Zone("half", RIGHT_HALF, classes=["person"], delay=1)])
    times = [0, 0.1, 0.5, 1.2, 1.3, 20, 21, 22, 24, 26, 28, 30]
    results = [tracker.update([box(700, 500)] * (time < 2), size=SIZE, position=time) for time in times]
    enter, leave = events_of(results)
    assert (enter.position, leave.duration) == (1.2, 1.3)
    with pytest.raises(UserError, match="new Tracker"):
        tracker.update([], size=SIZE, position=0)


def test_plot_adds_the_places():
    tracker = Tracker(lines=[Line("gate", MIDDLE)], masks=[Mask(((0.8, 0), (1, 0), (1, 1)))])
    result = tracker.update([box(50, 100)], np.zeros((200, 400, 3), np.uint8))
    plain, full = result.plot(), tracker.plot(result)
    assert plain[100, 30].any() and full[100, 30].any()
    assert not plain[100, 200].any() and full[100, 200].tolist() == [0, 215, 255]
    np.testing.assert_array_equal(tracker.plot(result, rgb=True), full[..., ::-1])


@pytest.mark.parametrize(
    ("settings", "boxes", "size", "cure"),
    [
        ({}, [1, 2, 3, 4], SIZE, "give rows"),
        ({}, None, SIZE, "give rows"),
        ({}, [[1, 2, 3, 4], [1]], SIZE, "give rows"),
        ({}, Detections([[1, 2, 3, 4]], None, None), SIZE, "finite"),
        ({}, [[100, 100, 20, 20]], SIZE, "not its width"),
        ({}, [[0, 0, np.nan, 20]], SIZE, "finite"),
        ({}, [[0, 0, 9, 9, 3, 0.5]], SIZE, "reorder"),
        ({"class_names": ["a"]}, [box(9, 9, class_id=1)], SIZE, "from 0 to 0"),
        ({}, [], None, "size="),
        ({}, [], (480, 640, 3), "width and height"),
        ({"zones": [Zone("all")]}, [], SIZE, "fps"),
        ({"fps": 0}, [], SIZE, "fps"),
        ({"lines": [Line("gate", MIDDLE, classes=["car"])]}, [], SIZE, "class_names"),
        ({"lines": [Line("gate", MIDDLE)] * 2}, [], SIZE, "same name"),
    ],
)
def test_a_mistake_names_its_cure(settings, boxes, size, cure):
    with pytest.raises(UserError, match=cure):
        Tracker(**settings).update(boxes, size=size)


def test_a_lone_class_name_is_not_read_as_letters():
    with pytest.raises(UserError, match=r"\['car'\]"):
        Zone("bay", classes="car")


def test_shapes_that_are_refused_change_nothing():
    tracker = Tracker(["person"], zones=[Zone("yard")], fps=10)
    with pytest.raises(UserError, match="no class 'cat'"):
        tracker.rearrange([Zone("yard", [(0.5, 0), (1, 0), (1, 1)], classes=["cat"])])
    for _ in range(10):
        tracker.update([[10, 10, 30, 50]], size=(100, 100))
    assert tracker.counts["yard"]["present"] == 1
