import runpy
from pathlib import Path

import numpy as np
import pytest

from edge import Detections
from edge.data.dataset import Ignored, Sample
from edge.evaluation.metrics import agreement, score


def found(*rows):
    """Rows of left, top, right, bottom, score and class."""
    rows = np.array(rows, np.float32).reshape(-1, 6)
    rows = rows[np.argsort(-rows[:, 4])]
    return Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64))


def labelled(*rows, ignored=()):
    boxes = found(*[(*row[:4], 1, row[4]) for row in rows])
    return Sample(Path("a.jpg"), (500, 500), boxes.xyxy, boxes.class_ids, ignored=ignored)


def test_a_case_worked_out_by_hand():
    truth = labelled((0, 0, 10, 10, 0), (20, 0, 30, 10, 0), (0, 50, 100, 150, 2))
    # Class 0 is a hit, a false alarm, then a hit below the deployed threshold. Class 2 overlaps by 0.72.
    rows = (0, 0, 10, 10, 0.9, 0), (40, 0, 50, 10, 0.8, 0), (20, 0, 30, 10, 0.1, 0), (0, 50, 100, 122, 0.7, 2)
    scores = score([truth], [found(*rows)])
    first, second = scores.classes
    assert (first.class_id, first.boxes, second.class_id) == (0, 2, 2)
    assert first.precisions == pytest.approx([1] * 51 + [2 / 3] * 50)
    assert (first.ap, second.ap, second.ap50) == pytest.approx(((51 + 50 * 2 / 3) / 101, 0.5, 1))
    assert (scores.map, scores.recall, scores.precision) == pytest.approx(((first.ap + 0.5) / 2, 2 / 3, 2 / 3))


def test_recall_shows_a_drop_in_scores_that_map_hides():
    scores = score([labelled((0, 0, 10, 10, 0))], [found((0, 0, 10, 10, 0.2, 0))])
    assert (scores.map, scores.recall) == pytest.approx((1, 0))


@pytest.mark.parametrize(
    ("crowd", "box", "expected"),
    [(True, (110, 110, 130, 130), 1), (False, (100, 100, 200, 200), 1), (False, (110, 110, 130, 130), 0.5)],
)
def test_crowds_excuse_what_is_inside_and_difficult_objects_what_matches(crowd, box, expected):
    truth = labelled((0, 0, 10, 10, 0), ignored=[Ignored(0, (100, 100, 200, 200), crowd)])
    scores = score([truth], [found((*box, 0.9, 0), (0, 0, 10, 10, 0.8, 0))])
    assert (scores.map, scores.precision, scores.recall) == pytest.approx((expected, expected, 1))


def test_empty_inputs():
    one = found((0, 0, 10, 10, 0.9, 0))
    assert [agreement([], []), agreement([found()], [found()])] == [100, 100]
    assert [agreement([one], [found()]), agreement([found()], [one])] == [0, 0]
    assert [score([], []).map, score([labelled()], [one]).map, score([one], [found()]).recall] == [0, 0, 0]


def test_agreement_equals_its_definition(shared):
    random = np.random.default_rng(0)
    reference, converted = [], []
    for count in random.integers(12, size=40):
        corners = random.uniform(0, 300, (count, 2))
        sides, scores = random.uniform(5, 200, (count, 2)), random.uniform(0.25, 1, count)
        rows = np.column_stack([corners, corners + sides, scores, random.integers(5, size=count)])
        noisy = np.repeat(rows, random.integers(3, size=count), axis=0)
        noisy[:, :5] += random.normal(0, (2, 2, 2, 2, 0.05), (len(noisy), 5))
        reference.append(found(*rows))
        converted.append(found(*noisy, (1, 1, 9, 9, 0.06, 7)))
    as_rows = [[np.column_stack([d.xyxy, d.scores, d.class_ids]) for d in side] for side in (reference, converted)]
    expected = runpy.run_path(str(shared / "tools" / "agreement.py"))["agreement"](*as_rows)
    assert 20 < expected < 80
    assert agreement(reference, converted) == pytest.approx(expected, abs=1e-9)
