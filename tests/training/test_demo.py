import re

import av
import numpy as np
import pytest

from converters import demo
from edge.data import load_dataset
from edge.data.synthetic import CLASS_NAMES
from edge.detection.images import read_image
from targets.errors import UserError


def test_generated_labels_lie_on_their_shapes(scenes):
    dataset = load_dataset(scenes)
    assert dataset.class_names == CLASS_NAMES and not dataset.problems
    for sample in dataset.splits["train"]:
        brightness = read_image(sample.image).max(axis=2)
        for outline, (left, top, right, bottom) in zip(sample.outlines, sample.xyxy, strict=True):
            x, y = outline.mean(axis=0)
            assert left < x < right and top < y < bottom
            assert brightness[int(y), int(x)] > np.median(brightness)


def test_the_demo_goes_from_nothing_to_an_annotated_video(tmp_path, monkeypatch, capsys):
    for name, value in {
        "TRAINING_IMAGES": 6,
        "VALIDATION_IMAGES": 2,
        "FRAMES": 5,
        "SIZE": "64x32",
        "EPOCHS": 1,
    }.items():
        monkeypatch.setattr(demo, name, value)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["demo"])
    demo.main()
    printed = dict(re.findall(r"^  (.+?)  +(.+)$", capsys.readouterr().out, re.MULTILINE))
    assert "mAP50" in printed["mAP, INT8"] and "frames per second" in printed["Frame rate"]
    assert (tmp_path / printed["Report"]).is_file()
    with av.open(printed["Annotated video"]) as video:
        assert len(list(video.decode(video=0))) == 5
    monkeypatch.setattr("sys.argv", ["demo", "--out", "build/demo"])
    with pytest.raises(UserError, match="not empty"):
        demo.main()
