import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import Detections, UserError
from edge.detection import nms
from edge.detection.boxes import box_iou
from edge.detection.decoding import Selection, decode_grid
from edge.detection.heads import AnchorHead
from edge.detection.images import ArrayPicture, list_images, read_image
from edge.detection.letterbox import GREY, Letterbox
from edge.detection.nms import suppress
from edge.detection.shapes import Size, best_size, input_sizes

seeded = settings(derandomize=True, deadline=None, max_examples=60)
sizes = st.builds(Size, st.integers(1, 900), st.integers(1, 900))


@pytest.mark.parametrize(
    ("frame", "expected"),
    [((1280, 720), "640x384"), ((640, 480), "640x480"), ((500, 500), "640x640"), ((1080, 1920), "384x640")],
)
def test_the_shape_follows_the_camera(frame, expected):
    assert str(best_size(Size(*frame), input_sizes("640"))) == expected


def test_a_fixed_size_is_width_by_height():
    assert input_sizes(" 640X384 ") == [Size(width=640, height=384)]


@pytest.mark.parametrize("text", ["", "0", "650", "640x", "640x360", "-640", "8192", "640,384"])
def test_bad_sizes_are_refused(text):
    with pytest.raises(UserError, match="size"):
        input_sizes(text)


@seeded
@given(sizes, st.sampled_from(input_sizes("128")))
def test_letterbox_puts_the_picture_where_its_boxes_say(source, canvas):
    letterbox = Letterbox(source, canvas)
    pixels = letterbox.apply(ArrayPicture(np.full((source.height, source.width, 3), 255, np.uint8)))
    whole = np.array([[0, 0, *source]], np.float32)
    left, top, width, height = cv2.boundingRect((pixels[..., 0] != GREY).astype(np.uint8))
    assert pixels.shape == (canvas.height, canvas.width, 3)
    np.testing.assert_allclose(letterbox.to_canvas(whole), [[left, top, left + width, top + height]], atol=1e-3)
    np.testing.assert_allclose(letterbox.to_source(letterbox.to_canvas(whole / 3)), whole / 3, atol=0.01)


def random_candidates(seed, count, reach):
    random = np.random.default_rng(seed)
    corners = random.uniform(-20, reach, (count, 2))
    xyxy = np.hstack([corners, corners + random.uniform(5, 60, (count, 2))]).astype(np.float32)
    return Detections(xyxy, (random.permutation(count) + 1).astype(np.float32) / count, random.integers(3, size=count))


def plain_nms(candidates, iou, limit):
    left, kept = np.argsort(-candidates.scores), []
    while len(left) and len(kept) < limit:
        kept.append(best := left[0])
        overlaps = box_iou(candidates.xyxy[[best]], candidates.xyxy[left])[0] > iou
        left = left[~(overlaps & (candidates.class_ids[left] == candidates.class_ids[best])) & (left != best)]
    return candidates.scores[kept].tolist()


@seeded
@given(st.integers(0, 999), st.sampled_from([0, 1, 2, 40, 3000]), st.sampled_from([10, 600]), st.floats(0.1, 0.9))
def test_nms_equals_the_plain_algorithm(seed, count, reach, iou):
    candidates = random_candidates(seed, count, reach)
    assert suppress(candidates, iou, 300).scores.tolist() == plain_nms(candidates, iou, 300)


def test_nms_keeps_a_dense_scene_whole_and_says_when_it_cannot(caplog):
    candidates = random_candidates(0, 2500, 2000)
    assert suppress(candidates, 0.45).scores.tolist() == plain_nms(candidates, 0.45, np.inf)
    assert not caplog.text
    nms._say_limit_reached.cache_clear()
    assert len(suppress(random_candidates(0, 6000, 20_000), 0.45)) == 5000
    assert "limit of 5000" in caplog.text


def logit(probability):
    return np.log(probability / (1 - probability))


def one_prediction(*probabilities):
    grid = np.full((2, 3, 2 * len(probabilities)), -20, np.float32)
    grid[1, 2, len(probabilities) :] = logit(np.array(probabilities))
    return grid


HEAD = AnchorHead("head", 8, "yolov5", ((1, 1), (10, 20)))


def test_decoding_worked_by_hand():
    found = decode_grid(HEAD, one_prediction(0.75, 0.25, 0.75, 0.5, 0.8, 0.5, 0.9), Selection())
    # centre ((1.5 - 0.5 + 2) * 8, (0.5 - 0.5 + 1) * 8); size (1.5 ** 2 * 10, 20)
    np.testing.assert_allclose(found.xyxy, [[24 - 11.25, -2, 24 + 11.25, 18]], atol=1e-4)
    assert (found.class_ids.tolist(), found.scores.tolist()) == ([1], [pytest.approx(0.72)])


def test_every_class_above_the_threshold_can_be_reported():
    found = decode_grid(HEAD, one_prediction(0.5, 0.5, 0.5, 0.5, 0.8, 0.5, 0.9), Selection(every_class=True))
    assert found.scores.tolist() == pytest.approx([0.4, 0.72])


def test_a_single_class_scores_its_objectness():
    found = decode_grid(HEAD, one_prediction(0.5, 0.5, 0.5, 0.5, 0.8, 0.1), Selection())
    assert found.scores.tolist() == pytest.approx([0.8])


def test_photos_are_turned_upright(data):
    upright, *turned = (read_image(path).astype(int) for path in list_images(data / "exif"))
    assert all(image.shape == upright.shape and np.abs(image - upright).mean() < 6 for image in turned)
