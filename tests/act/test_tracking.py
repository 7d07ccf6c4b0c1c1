from itertools import permutations

import numpy as np
import pytest

from edge.act.matching import best_pairs, overlaps
from edge.act.settings import Mask, Threshold
from edge.detection.boxes import box_iou
from edge.detection.drawing import draw_detections
from tests.act.rigs import RIGHT_HALF, box, play


def ids(frames, **settings):
    return [result.track_ids.tolist() for result in play(frames, track=True, **settings)[0]]


@pytest.mark.parametrize("least", [0.2, 0.85])
def test_the_sweep_finds_every_overlap(least):
    random = np.random.default_rng(0)
    corners = random.uniform(0, 100, (150, 2))
    firsts = np.hstack([corners, corners + random.uniform(0, 90, (150, 2))])
    seconds = firsts + random.uniform(0, 2, (150, 4)) * (-1, -1, 1, 1)
    iou = box_iou(firsts, seconds)
    expected = {(row, column): iou[row, column] for row, column in np.argwhere(iou >= least).tolist()}
    found = {(row, column): value for row, column, value in overlaps(firsts.tolist(), seconds.tolist(), least)}
    assert len(expected) > 50
    assert found == pytest.approx(expected)


def test_the_pairing_is_the_best_there_is():
    random = np.random.default_rng(0)
    for _ in range(200):
        gains = random.random((5, 5)).round(1) * (random.random((5, 5)) < random.random())
        pairs = best_pairs([(row, column, gains[row, column]) for row, column in np.argwhere(gains).tolist()])
        assert len(set(pairs.values())) == len(pairs)
        best = gains[range(5), list(permutations(range(5)))].sum(axis=1).max()
        assert sum(gains[row, column] for column, row in pairs.items()) == pytest.approx(best)


def test_objects_that_pass_through_each_other_keep_their_ids():
    frames = [[box(300 + 5 * n, 500), box(700 - 5 * n, 505)][: 1 if 36 < n < 44 else 2] for n in range(80)]
    assert ids(frames)[-1] == [1, 2]


def test_a_weak_box_continues_a_track_but_is_not_reported_and_starts_none():
    frames = [[box(100 + n, 500, 0.9 if n < 5 or n > 95 else 0.15), box(800, 200, 0.2)] for n in range(100)]
    assert ids(frames) == [[-1]] * 2 + [[1]] * 3 + [[]] * 91 + [[1]] * 4


def test_a_track_ends_when_its_memory_runs_out():
    frames = [[box(500, 500)]] * 5 + [[]] * 75 + [[box(500, 500)]] * 3
    assert ids(frames)[-1] == [2]
    assert ids(frames, track_memory=3)[-1] == [1]


def test_only_confirmed_tracks_get_ids_and_no_detection_is_lost():
    ghosts = [[box(100 * n, 100)] * (n < 8) for n in range(10)]
    frames = [ghosts[n // 2] + [box(500, 500)] * (n > 9) for n in range(20)]
    assert ids(frames) == [[-1]] * 10 + [[-1, -1]] * 2 + [[-1, 1]] * 4 + [[1]] * 4


def test_an_id_is_drawn_only_once_it_is_confirmed():
    (result,), _ = play([[box(100, 100)]], track=True)
    plain, pending, confirmed = (
        draw_detections(result.frame.picture.bgr(), result.detections, ["person"], track_ids=each)
        for each in (None, result.track_ids, np.array([1]))
    )
    assert (plain == pending).all() and (plain != confirmed).any()


@pytest.mark.parametrize(("stood", "hidden", "last_id"), [(2, 9, 1), (2, 11, 2), (40, 35, 1), (200, 61, 2)])
def test_a_parked_object_is_remembered_for_longer(stood, hidden, last_id):
    frames = [[box(500, 500)]] * 5 * stood + [[]] * 5 * hidden + [[box(500, 500)]] * 3
    assert ids(frames, fps=5)[-1] == [last_id]


def test_a_hidden_parked_object_does_not_take_a_passer_by():
    passing = [[box(300 + 6 * n, 500)] for n in range(60)]
    found = ids([[box(500, 500)]] * 20 + [[]] * 10 + passing + [[box(500, 500)]], fps=10)
    assert found[32:] == [[2]] * 58 + [[1]]


def test_a_fast_object_at_a_low_frame_rate_keeps_its_id():
    assert ids([[box(50 + 45 * n, 500)] for n in range(20)], fps=3) == [[-1]] * 2 + [[1]] * 18


def test_an_object_with_a_wavering_class_is_one_track():
    frames = [[box(100 + n, 500, 0.6, n % 2), box(101 + n, 500, 0.5, 1 - n % 2)] for n in range(10)]
    assert ids(frames) == [[-1]] * 2 + [[1]] * 8


def test_a_person_does_not_take_the_track_of_a_car_behind():
    frames = [[box(500, 500, class_id=1, width=100, height=100)]] * 5 + [[box(500, 500)]] * 3
    assert ids(frames)[-1] == [2]


def test_boxes_without_area_are_tracked_without_error():
    assert all(len(each) == 2 for each in ids([[box(0, 0, width=0, height=0), box(0, 0, class_id=1, width=0)]] * 4))


@pytest.mark.parametrize("track", [False, True])
def test_thresholds_and_masks(track):
    thresholds = [Threshold(["car"], conf=0.6, max_area=0.01), Threshold(["dog"], 0.05), Threshold(min_area=0.001)]
    kept = [box(100, 100, 0.3), box(200, 100, 0.7, 1), box(300, 100, 0.07, 2), box(700, 100, 0.9, 1)]
    gone = [box(100, 300, 0.2), box(200, 300, 0.5, 1), box(300, 300, width=10), box(700, 300)]
    gone += [box(200, 600, 0.9, 1, width=200)]
    (result,), _ = play([gone + kept], thresholds=thresholds, masks=[Mask(RIGHT_HALF, classes=[0])], track=track)
    np.testing.assert_array_equal(result.detections.xyxy, np.array(kept)[:, :4])
