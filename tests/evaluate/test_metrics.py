import runpy
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from edge import Detections
from edge.data.dataset import Ignored, Sample
from edge.evaluation.metrics import agreement, score, scoring_selection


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


def test_a_dense_scene_is_scored_whole():
    boxes = [(x * 12, y * 12, x * 12 + 10, y * 12 + 10) for x in range(25) for y in range(20)]
    truth, perfect = labelled(*[(*box, 0) for box in boxes]), found(*[(*box, 0.9, 0) for box in boxes])
    assert (score([truth], [perfect]).map, agreement([perfect], [perfect])) == pytest.approx((1, 100))
    assert score([truth], [perfect[:250]]).map == pytest.approx(51 / 101)
    assert [scoring_selection([sample]).limit for sample in (labelled((0, 0, 9, 9, 0)), truth)] == [300, 1500]


def test_ordinary_sets_score_as_in_pycocotools_whose_cap_drops_the_faintest():
    random, truths, detections = np.random.default_rng(1), [], []
    for count in (3, 20, 60, 100):
        corners = random.uniform(0, 400, (count, 2))
        boxes = np.column_stack([corners, corners + random.uniform(20, 90, (count, 2)), np.arange(count) % 5 == 0])
        guesses = boxes[random.integers(count, size=300)]
        guesses[:, :4] += random.normal(0, 4, (300, 4))
        truths.append(labelled(*boxes))
        detections.append(found(*np.insert(guesses, 4, random.uniform(0.001, 1, 300), axis=1)))

    def records(images):
        return [
            {"image_id": n, "category_id": int(c), "bbox": [x, y, r - x, b - y], "area": 1, "iscrowd": 0, "score": s}
            for n, image in enumerate(images)
            for (x, y, r, b), c, s in zip(
                image.xyxy.tolist(), image.class_ids, getattr(image, "scores", image.class_ids), strict=True
            )
        ]

    coco = COCO()
    coco.dataset = {"info": {}, "images": [{"id": n} for n in range(4)], "categories": [{"id": 0}, {"id": 1}]}
    coco.dataset["annotations"] = [record | {"id": n} for n, record in enumerate(records(truths), 1)]
    coco.createIndex()
    peer = COCOeval(coco, coco.loadRes(records(detections)), "bbox")
    for step in (peer.evaluate, peer.accumulate, peer.summarize):
        step()
    ours = score(truths, detections)
    assert (ours.map, ours.map50) == pytest.approx(tuple(peer.stats[:2]), abs=1e-9)
