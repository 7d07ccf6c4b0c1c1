import json
from pathlib import Path

import numpy as np
import pytest

from edge import UserError
from edge.data import Sample
from edge.data.dataset import Ignored
from edge.detection.boxes import Detections
from edge.detection.images import read_image
from edge.detection.nms import suppress
from edge.detection.shapes import Size
from edge.evaluate import evaluate
from edge.evaluation.confusion import confusion_matrix
from edge.evaluation.metrics import FALSE_ALARM, match
from edge.evaluation.mistakes import FALSE_ALARM_COLOUR, HIT_COLOUR, MISS_COLOUR
from edge.evaluation.results import as_table
from edge.evaluation.thresholds import curves, match_all
from tests.data.exports import write, write_image, yolo_text
from tests.toy import scene, toy_bundle


def boxes(places):
    return np.array([[20 * place, 0, 20 * place + 10, 10] for place in places], np.float32).reshape(-1, 4)


def test_the_best_threshold_overall_and_by_class():
    crowd = Ignored(0, (200, 0, 210, 10), True)
    sample = Sample(Path("a"), Size(400, 10), boxes(range(5)), np.array([0, 0, 1, 1, 2]), ignored=[crowd])
    rows = [(10, 0, 0.95), (0, 0, 0.9), (1, 0, 0.805), (6, 0, 0.605), (7, 0, 0.5), (8, 0, 0.4), (9, 0, 0.35)]
    rows += [(11, 0, 0.3), (12, 0, 0.3), (13, 0, 0.3), (2, 1, 0.2), (3, 1, 0.115)]
    places, class_ids, scores = zip(*rows, strict=True)
    found = Detections(boxes(places), np.array(scores, np.float32), np.array(class_ids))
    overall, by_class = curves(match_all([sample], [found]))
    assert overall.at(0.25) == pytest.approx((0.25, 2 / 9, 2 / 5, 4 / 14))
    assert overall.best() == pytest.approx((0.71, 1, 2 / 5, 4 / 7))
    assert [by_class[index].best() for index in range(3)] == [(0.71, 1, 1, 1), (0.06, 1, 1, 1), None]


@pytest.mark.parametrize("seed", range(5))
def test_one_pass_gives_what_each_threshold_would(seed):
    random = np.random.default_rng(seed)
    corners = np.sort(random.uniform(0, 30, (120, 2, 2)), axis=1).reshape(-1, 4).astype(np.float32)
    class_ids = random.integers(0, 2, 120)
    sample = Sample(Path("a"), Size(30, 30), corners[:20], class_ids[:20])
    found = Detections(corners[20:], np.sort(random.random(100, np.float32))[::-1], class_ids[20:])
    overall, _ = curves(match_all([sample], [suppress(found, 0.45)]))
    for conf in (0.05, 0.3, 0.7):
        labels = match(sample, suppress(found[found.scores > conf], 0.45))
        assert overall.at(conf)[1:3] == pytest.approx(((labels != FALSE_ALARM).mean(), (labels >= 0).sum() / 20))


def test_confusion_by_hand():
    difficult = Ignored(0, (80, 0, 90, 10), False)
    sample = Sample(Path("a"), Size(100, 10), boxes(range(3)), np.array([0, 0, 1]), ignored=[difficult])
    # Right; of the wrong class; on nothing; on the difficult object; right, but below the threshold.
    scores = np.array([0.9, 0.8, 0.7, 0.6, 0.1], np.float32)
    found = Detections(boxes([0, 1, 3, 4, 2]), scores, np.array([0, 1, 0, 0, 1]))
    assert confusion_matrix([sample], [found], [0, 1]).tolist() == [[1, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_conf_and_pictures_of_the_worst_images(tmp_path):
    red, green, nothing = (0, 32, 32, 64, 64), (1, 160, 96, 192, 128), (2, 96, 192, 128, 224)
    for name, labels in {"right": [red, green], "bad": [red], "worst": [red, nothing]}.items():
        write_image(tmp_path / f"set/images/{name}.png", scene(256, 256, [("red", 1, 1), ("green", 5, 3)]))
        write(tmp_path / f"set/labels/{name}.txt", yolo_text(labels, 256, 256))
    data = write(tmp_path / "set/data.yaml", "train: images\nnames: [red, green, blue]")
    bundle, folder = toy_bundle(tmp_path / "bundle"), tmp_path / "pictures"

    result = json.loads(json.dumps(evaluate(bundle, data, pictures=folder)))
    assert [result[key] for key in ("precision", "recall")] == pytest.approx([4 / 6, 4 / 5])
    listed = [(entry["picture"], entry["misses"], entry["false_alarms"]) for entry in result["worst"]]
    assert listed == [("001-worst.jpg", 1, 1), ("002-bad.jpg", 0, 1)]
    picture = read_image(folder / "001-worst.jpg").astype(int)
    for (_, left, _, right, bottom), colour in {nothing: MISS_COLOUR, green: FALSE_ALARM_COLOUR}.items():
        assert np.abs(picture[5 * bottom, 5 * (left + right) // 2] - colour).max() < 70
    assert picture[5 * 64, 5 * 48].argmax() == np.argmax(HIT_COLOUR)
    assert f"best F1 is with --conf {result['best']['conf']}" in as_table(result)

    (folder / "mine.jpg").write_text("mine")
    strict = evaluate(bundle, data, conf=1, pictures=folder, worst=1)
    assert (strict["recall"], strict["map"], strict["best"]) == (0, result["map"], result["best"])
    assert {path.name for path in folder.iterdir()} == {"mine.jpg", "worst.json", strict["worst"][0]["picture"]}
    with pytest.raises(UserError, match="a new folder"):
        evaluate(bundle, data, pictures=tmp_path / "set/images")
    with pytest.raises(UserError, match="conf"):
        evaluate(bundle, data, conf=25)
