import json
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest

import edge
from edge import Detections, UserError
from tests.stream.rigs import ROOT

FOUND = Detections(
    np.array([[10, 20, 110.04, 220], [5, 6, 7, 8]], np.float32),
    np.array([0.9, 0.45], np.float32),
    np.array([1, 0]),
    ("cat", "traffic light"),
)
TRACKED = replace(FOUND, track_ids=np.array([12, -1]))


@pytest.mark.parametrize("chosen", [1, -1, np.int64(1), [1], slice(1, 2), np.array([False, True])])
def test_any_index_gives_detections(chosen):
    one = TRACKED[chosen]
    assert (len(one), one.xyxy.shape) == (1, (1, 4))
    assert (one.label, one.class_id, one.box, one.track_id) == ("cat", 0, (5, 6, 7, 8), None)
    assert one.score == pytest.approx(0.45)


def test_iteration_and_the_ends_of_the_range():
    assert [(each.label, each.track_id) for each in TRACKED] == [("traffic light", 12), ("cat", None)]
    assert not FOUND[[]] and not list(Detections.empty())
    assert replace(FOUND, class_names=()).labels == ["1", "0"]
    with pytest.raises(IndexError):
        FOUND[2]
    with pytest.raises(UserError, match="2 detections"):
        _ = FOUND.label


def test_detections_print_as_a_table():
    assert str(TRACKED).splitlines() == [
        "label          score  x1  y1   x2   y2  track",
        "traffic light   0.90  10  20  110  220     12",
        "cat             0.45   5   6    7    8      -",
    ]
    assert "track" not in repr(FOUND)
    assert str(FOUND[:0]) == "no detections"


def test_to_dict_is_ready_for_json():
    row = {"class_id": 1, "label": "traffic light", "score": 0.9, "box": [10, 20, 110, 220]}
    assert json.loads(json.dumps(FOUND[0].to_dict())) == {"detections": [row]}
    assert [each["track_id"] for each in TRACKED.to_dict()["detections"]] == [12, None]


def test_plot_draws_on_a_copy_in_the_order_of_channels_that_it_is_given():
    image = np.full((240, 320, 3), (10, 20, 30), np.uint8)
    drawn = FOUND.plot(image)
    assert (image == (10, 20, 30)).all() and (drawn[100, 10] != image[100, 10]).any()
    np.testing.assert_array_equal(FOUND.plot(image[..., ::-1], rgb=True), drawn[..., ::-1])
    with pytest.raises(UserError, match=r"plot\(image\)"):
        FOUND.plot()


def test_the_package_is_typed_and_its_names_load_on_first_use():
    assert files("edge").joinpath("py.typed").is_file()
    assert all(getattr(edge, name).__name__ == name in dir(edge) for name in edge.__all__)
    script = "import sys; from edge import Zone, Line; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
