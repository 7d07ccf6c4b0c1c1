import numpy as np
import pytest

from converters.comparison import fidelity_of
from converters.pictures import place_labels
from edge import Detections
from edge.detection.boxes import box_iou
from edge.detection.shapes import Size


def row_of(scores, class_id=0, shift=0):
    """A box for each score, side by side. A score of 0 leaves its place empty."""
    scores = np.array(scores, np.float32)
    xyxy = np.array([[100 * n + shift, 0, 100 * n + 50 + shift, 50] for n in range(len(scores))], np.float32)
    found = Detections(xyxy.reshape(-1, 4), scores, np.full(len(scores), class_id))
    return found[scores > 0]


def verdict(reference, converted, second_reading=(), output_error=0.1):
    readings = Detections.join([reference, *second_reading])
    return fidelity_of([reference], [readings], [converted], lambda: output_error).verdict()


@pytest.mark.parametrize(
    ("float_scores", "int8_scores", "failure"),
    [
        ([0.9] * 40, [0.9] * 36 + [0.1] * 4, None),
        ([0.9] * 40, [0.9] * 35 + [0.1] * 5, "loses 5 of float's 40 confident"),
        ([0.9] * 40, [0.9] * 14 + [0.2] * 26, "loses 26 of float's 40 confident"),
        ([0.9] * 40, [0.2] * 40, "loses 40 of"),  # every score dropped, and their order did not
        ([0.9] * 10 + [0.26] * 30, [0.9] * 10 + [0.23] * 30, None),
        ([0.26] * 30, [0.23] * 30, None),
        ([0.35] * 30, [0.35] * 10 + [0.1] * 20, "loses 20 of all float's 30 boxes"),
        ([0.9] * 3, [0.9, 0.9, 0], None),
        ([0.9] * 3, [0.9, 0, 0], "loses 2 of float's 3 confident"),
        ([0.9], [0], "agreement with float is 0.0"),
        ([0.9] * 20, [0.9] * 20 + [0.3] * 10, None),
        ([0.9] * 20, [0.9] * 20 + [0.6] * 10, "adds 10 confident boxes"),
        ([], [0.3] * 90, "reports 90 boxes"),
        ([], [], None),
    ],
)
def test_what_passes(float_scores, int8_scores, failure):
    check = verdict(row_of(float_scores), row_of(int8_scores))
    assert check.passed == (failure is None) and (failure or "") in check.reason


def test_a_box_in_the_wrong_place_or_of_the_wrong_class_is_lost():
    reference = row_of([0.9] * 20)
    assert verdict(reference, row_of([0.9] * 20, shift=2)).passed
    for wrong in (row_of([0.9] * 20, shift=30), row_of([0.9] * 20, class_id=1)):
        assert "loses 20 of float's 20 confident" in verdict(reference, wrong).reason


def test_a_box_that_float_nearly_reports_is_not_invented():
    assert verdict(row_of([0.9] * 10), row_of([0.9] * 10 + [0.5] * 5), [row_of([0] * 10 + [0.2] * 5)]).passed


def test_either_class_will_do_where_float_hesitates():
    reference, trucks = row_of([0.5] * 20), [0] * 15 + [0.49] * 5
    converted = Detections.join([row_of([0.5] * 15), row_of(trucks, class_id=1)])
    assert verdict(reference, converted, [row_of(trucks, class_id=1)]).passed
    assert not verdict(reference, converted).passed


@pytest.mark.parametrize(("boxes", "passed"), [(0, False), (9, False), (10, True)])
def test_raw_outputs_count_where_confident_boxes_are_few(boxes, passed):
    assert verdict(row_of([0.9] * boxes), row_of([0.9] * boxes), output_error=0.6).passed == passed


@pytest.mark.parametrize("size", [Size(640, 360), Size(96, 640), Size(64, 64)])
@pytest.mark.parametrize("count", [4, 300])
def test_labels_stay_apart_inside_the_picture_and_touch_their_boxes(size, count):
    corners = np.sort(np.random.default_rng(count).random((count, 2, 2)) * size, axis=1)
    boxes = corners.reshape(-1, 4).astype(np.float32)
    places = place_labels(boxes.tolist(), ["person 0.50", "青 0.31"] * (count // 2), size)
    shown = np.array([place is not None for place in places])
    labels = np.array([place for place in places if place], np.float32)
    assert shown[:4].all()
    assert not np.triu(box_iou(labels, labels), 1).any()
    assert (labels >= 0).all() and (labels[:, 2:] <= np.add(size, 0.01)).all()
    assert box_iou(labels + np.float32([-1, -1, 1, 1]), boxes[shown]).diagonal().all()
