import cv2
import numpy as np
import pytest

from edge.act.settings import Zone
from edge.detection.images import ArrayPicture
from edge.sources.frames import Frame
from edge.sources.pictures import CameraPicture
from edge.stream.runner import Runner
from edge.stream.still import StillFilter
from targets.cameras import Shot
from targets.errors import UserError
from tests.act.rigs import ALL_THREE, EMPTY, events_of, running, write_crossing
from tests.stream.rigs import wait_for

_RANDOM = np.random.default_rng(0)
ROOM = cv2.resize(_RANDOM.uniform(60, 160, (9, 16, 3)), (640, 360), interpolation=cv2.INTER_NEAREST).astype(np.float32)
NOISE = _RANDOM.standard_normal((460, 640, 3), np.float32)
START = [0, 1, 2]  # a first result is confirmed


def passes(images, noise=3, interval=60, as_picture=ArrayPicture):
    """The frames, at 10 a second, that the gate sends to the model."""
    gate, numbers = StillFilter(640, interval), []
    for number, image in enumerate(images):
        picture = as_picture(cv2.convertScaleAbs(image + noise * NOISE[number : number + 360]))
        numbers += [number] * (not gate.screen(Frame("", number, 0, number / 10, picture, None)).reused)
    return numbers


def with_square(left, side, change):
    image = ROOM.copy()
    image[131 : 131 + side, left : left + side] += change
    return image


def from_usb(image):
    return CameraPicture(Shot(0, (640, 360), 30, cv2.imencode(".jpg", image)[1].ravel()))


@pytest.mark.parametrize("noise", [0, 5, 20])
def test_noise_does_not_wake_it(noise):
    assert passes([ROOM] * 30, noise) == START


def test_slow_changes_of_light_do_not_wake_it():
    assert passes(ROOM * (1 + n / 200) for n in range(40)) == START
    shadow = np.linspace(0, 1, 640, dtype=np.float32)[:, None]
    assert passes(ROOM * (1 - shadow * n / 200) for n in range(40)) == START


def test_a_light_that_goes_off_wakes_it():
    assert 8 in passes([ROOM] * 8 + [ROOM * 0.3])


@pytest.mark.parametrize("as_picture", [ArrayPicture, from_usb])
@pytest.mark.parametrize("change", [(30, 30, 30), (0, -30, 59)], ids=["faint", "as bright as its background"])
def test_a_small_object_wakes_it_at_once(change, as_picture):
    assert passes([ROOM] * 8 + [with_square(301, 10, change)], as_picture=as_picture) == [*START, 8]


def test_a_slow_object_is_never_left_more_than_three_pixels_behind():
    numbers = passes(with_square(290 + n // 5, 16, 60) for n in range(60))
    assert max(np.diff([*numbers, 60])) <= 15


def test_a_pass_is_forced_at_the_interval():
    assert passes([ROOM] * 45, interval=1.95) == [*START, 22, 42]


def test_a_moving_camera_gets_every_pass_and_rests_when_it_stops():
    numbers = passes(np.roll(ROOM, 6 * min(n, 30), axis=1) for n in range(50))
    assert numbers == list(range(len(numbers)))
    assert 31 <= len(numbers) <= 38


def test_results_equal_a_full_run_with_any_number_of_workers(model, tmp_path):
    video = write_crossing(tmp_path / "v.mp4")
    full, one, three = (list(Runner(video, model=model, workers=n or 1, skip_still=bool(n))) for n in (0, 1, 3))
    assert [result.frame.reused for result in one] == [result.frame.reused for result in three]
    assert sum(result.frame.reused for result in three) > 40
    for expected, result in zip(full, three, strict=True):
        np.testing.assert_allclose(np.sort(result.detections.xyxy, 0), np.sort(expected.detections.xyxy, 0), atol=1)


def test_images_of_other_sizes_and_damaged_ones(model, tmp_path):
    for number in range(9):
        cv2.imwrite(str(tmp_path / f"{number}.png"), EMPTY if number < 4 else cv2.resize(EMPTY, (512, 384)))
    (tmp_path / "8.png").write_text("damaged")
    reused = []
    with pytest.raises(UserError, match=r"8\.png is damaged"):
        reused.extend(result.frame.reused for result in Runner(tmp_path, model=model, skip_still=True))
    assert reused == [False, False, False, True] * 2


def test_zones_work_on_a_live_source_that_is_still(model, mjpeg):
    camera = mjpeg(EMPTY).start()
    with running(camera.url, model=model, skip_still=True, still_interval=600, zones=[Zone("all")]) as (_, results):
        for image, count in ((ALL_THREE, 3), (EMPTY, 6)):
            wait_for(lambda: results[-1].frame.reused)
            camera.show(image)
            wait_for(lambda count=count: len(events_of(list(results))) == count)
    assert [event.type for event in events_of(results)] == ["enter"] * 3 + ["leave"] * 3
    assert sum(not result.frame.reused for result in results) == 9
