import json

import cv2
import numpy as np
import pytest

from edge import Runner, Tracker, UserError, Zone
from tests.act.rigs import events_of, write_crossing
from tests.toy import scene

FRAMES = [scene(256, 192, [("red", number % 8, 1)]) for number in range(24)]


def lefts(*sources, **settings):
    with Runner(*sources, **settings) as runner:
        return [(each.label, round(each.box[0] / 32)) for result in runner for each in result.detections]


def one_buffer():
    buffer = np.empty_like(FRAMES[0])
    for frame in FRAMES:
        buffer[:] = frame
        yield buffer


def test_arrays_come_out_in_order(model):
    wanted = [("red", number % 8) for number in range(24)]
    assert lefts(one_buffer(), model=model, workers=2) == wanted
    assert lefts(np.array(FRAMES)[..., ::-1], model=model, rgb=True, skip_still=True) == wanted
    assert lefts(FRAMES[3], model=model) == [("red", 3)]
    assert lefts([], model=model) == []


def test_arrays_are_timed_counted_and_saved_beside_a_video(model, tmp_path):
    video, frames = write_crossing(tmp_path / "clip.mp4"), [FRAMES[0]] * 12
    zones = [Zone("all", source="frames", delay=1)]
    with Runner(frames, video, FRAMES, model=model, fps=10, zones=zones, save=tmp_path / "out") as runner:
        (event,) = events_of(runner)
    assert (event.source, event.position) == ("frames", 1)
    assert {stats.name: stats.detected for stats in runner.stats} == {str(video): 80, "frames": 12, "frames #2": 24}
    assert isinstance(runner.trackers["frames"], Tracker) and runner.trackers["frames"].counts["all"]["present"] == 1
    assert cv2.VideoCapture(str(tmp_path / "out" / "frames.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 12


def test_an_error_in_the_programs_generator_reaches_its_loop(model):
    with pytest.raises(ZeroDivisionError):
        lefts((FRAMES[1 // number] for number in (1, 1, 0)), model=model)


@pytest.mark.parametrize(
    ("source", "settings", "cure"),
    [
        (FRAMES, {"zones": [Zone("all")]}, "fps"),
        ([None], {}, "not an image"),
        (None, {}, "not a source"),
        (0, {"fps": 5}, "Source"),
    ],
)
def test_a_mistake_names_its_cure(model, source, settings, cure):
    with pytest.raises(UserError, match=cure):
        lefts(source, model=model, **settings)


@pytest.mark.parametrize("settings", [{}, {"track": True, "skip_still": True}])
def test_a_result_is_its_json_line_and_can_be_drawn(model, tmp_path, settings):
    with Runner(write_crossing(tmp_path / "clip.mp4"), model=model, jsonl=tmp_path / "a.jsonl", **settings) as runner:
        results = list(runner)
    lines = [json.loads(line) | {"events": []} for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert [result.to_dict() for result in results] == lines
    np.testing.assert_array_equal(results[-1].plot(), runner.painter(results[-1]))
