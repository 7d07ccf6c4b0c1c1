"""What makes the model look."""

from itertools import cycle

import cv2
import numpy as np
import pytest

from edge import Runner
from edge.act.settings import Mask
from edge.detection.detector import letterbox_for
from edge.detection.images import ArrayPicture
from edge.detection.shapes import Size
from edge.sources.pictures import CameraPicture
from edge.stream.regions.changes import Changes, Thumbnail
from edge.stream.regions.merging import Known
from edge.stream.regions.packing import Packer
from edge.stream.regions.planner import Planner
from targets.cameras import Shot
from tests.regions.scenes import ROOM, boxes_of, room_with

NOISE = np.random.default_rng(1).standard_normal((460, 640, 3), np.float32)
START = [0, 1, 2]  # a first result is confirmed
SMALL, NOTHING = [Size(128, 128)], Known()
LETTERBOX = letterbox_for(Size(640, 360), (Size(640, 384),))


def plans(images, noise=3, interval=60, as_picture=ArrayPicture, sizes=SMALL, known=NOTHING):
    """For each frame, at 10 a second, in which the model runs."""
    planner, found = Planner(Packer(sizes), interval, list, (0, 0, 1, 1)), {}
    for number, image in enumerate(images):
        picture = as_picture(cv2.convertScaleAbs(image + noise * NOISE[number : number + 360]))
        plan = planner.plan(LETTERBOX, number / 10, lambda p=picture: Thumbnail(p, LETTERBOX), lambda: known)
        found |= {} if plan.canvases == [] else {number: plan.canvases or "whole"}
    return found


def with_square(left, side, change):
    image = ROOM.astype(np.float32)
    image[131 : 131 + side, left : left + side] += change
    return image


def from_usb(image):
    return CameraPicture(Shot(0, (640, 360), 30, cv2.imencode(".jpg", image)[1].ravel()))


@pytest.mark.parametrize("noise", [0, 5, 20])
def test_noise_does_not_wake_it(noise):
    assert list(plans([ROOM] * 30, noise)) == START


def test_slow_changes_of_light_do_not_wake_it():
    assert list(plans(ROOM * (1 + n / 300) for n in range(40))) == START
    shadow = np.linspace(0, 1, 640, dtype=np.float32)[:, None]
    assert list(plans(ROOM * (1 - shadow * n / 200) for n in range(40))) == START


def test_a_slight_shake_does_not_wake_it():
    assert list(plans([ROOM, np.hstack([ROOM[:, :1], ROOM[:, :-1]])] * 10)) == START


def test_a_light_that_goes_off_gets_whole_frames():
    assert plans([ROOM] * 8 + [ROOM * 0.3] * 8) == dict.fromkeys([*START, 8, 9, 10], "whole")


@pytest.mark.parametrize("as_picture", [ArrayPicture, from_usb])
@pytest.mark.parametrize("change", [(30, 30, 30), (0, -30, 59)], ids=["faint", "as bright as its background"])
def test_a_small_object_gets_a_region_at_once(change, as_picture):
    found = plans([ROOM] * 8 + [with_square(301, 10, change)], as_picture=as_picture)
    assert list(found) == [*START, 8]
    (((_, ((region, _, _),)),),) = [found[8]]
    assert region[0] < 301 < 311 < region[2] and region[1] < 143 < 153 < region[3]


def test_a_slow_object_is_never_left_more_than_three_pixels_behind():
    known = Known(boxes=[(290, 143, 318, 159)])
    assert max(np.diff([*plans((with_square(290 + n // 5, 16, 60) for n in range(60)), known=known), 60])) <= 15


def test_a_speck_that_grows_is_not_taken_for_flicker():
    speck, grown = with_square(301, 3, 40), with_square(301, 7, 40)
    assert list(plans([ROOM] * 4 + [speck] * 20 + [grown], noise=0)) == [*START, 24]


def test_a_whole_frame_is_forced_at_the_interval():
    assert plans([ROOM] * 45, interval=1.95) == dict.fromkeys([*START, 22, 42], "whole")


def test_a_moving_camera_gets_whole_frames_and_rests_when_it_stops():
    found = plans(np.roll(ROOM, 6 * min(n, 30), axis=1) for n in range(60))
    assert [found[number] for number in range(31)] == ["whole"] * 31
    assert max(found) <= 42


@pytest.mark.parametrize("step", [5, 20])
def test_a_pan_over_fine_detail_is_not_taken_for_noise_or_shake(step):
    detail = cv2.resize(np.random.default_rng(2).integers(90, 170, (36, 104, 3), np.uint8), (1040, 360))
    assert plans(detail[:, step * n :][:, :640] for n in range(20)) == dict.fromkeys(range(20), "whole")


def test_without_canvases_a_frame_is_whole_or_reused():
    assert plans([ROOM] * 8 + [with_square(301, 30, 80)] * 8, sizes=()) == dict.fromkeys([*START, 8, 9, 10], "whole")


def test_regions_that_cost_as_much_as_whole_frames_are_given_up():
    assert set(plans((with_square(9 * n, 30, 80) for n in range(20)), known=Known(cost=1)).values()) == {"whole"}


def test_a_scene_that_seldom_fits_a_canvas_is_seldom_compared(monkeypatch):
    heights, compared = cycle([200, 200, 40]), []

    def take(*_):
        compared.append(height := next(heights))
        return [(300, 100, 320, 100 + height)]

    monkeypatch.setattr(Changes, "take", take)
    assert len(plans([ROOM] * 90)) == 90
    assert 40 in compared and len(compared) < 30


def test_a_printed_clock_is_soon_ignored_but_not_what_passes_it(blobs):
    def clock(number):
        image = room_with((8, 8, 130, 30), colour=0)
        return cv2.putText(image, f"12:00:00.{number % 10}", (10, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 2)

    results = list(Runner([*map(clock, range(40)), room_with((90, 4, 120, 60), image=clock(40))], **blobs))
    assert all(result.frame.reused for result in results[20:40])
    assert boxes_of(results)[40] == [[90, 4, 120, 60]]


def test_a_stream_of_small_objects_is_not_taken_for_flicker(blobs):
    frames = [room_with(*[(x, 100, x + 20, 114) for x in range(8 * n % 96 - 20, 300, 96)]) for n in range(80)]
    assert boxes_of(Runner(frames, **blobs)) == boxes_of(Runner(frames, **blobs | {"skip_still": False}))


@pytest.mark.parametrize(("classes", "reused"), [(None, 9), (("green",), 0)])
def test_a_mask_for_every_class_is_not_compared(blobs, classes, reused):
    frames = [room_with((20 + 9 * n, 100, 60 + 9 * n, 180)) for n in range(12)]
    mask = Mask(((0, 0), (0.5, 0), (0.5, 1), (0, 1)), classes=classes)
    assert sum(result.frame.reused for result in Runner(frames, masks=[mask], **blobs)) == reused
