"""A bundle runs at sizes that it was not converted for."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from converters.convert import convert
from edge import Detector, Runner, UserError
from edge.bench import best_size
from edge.config import read_config
from edge.config.flags import configure
from edge.detection.bundle import read_bundle
from edge.model.checkpoint import Checkpoint, save_checkpoint
from tests.data.exports import squares_dataset
from tests.stream.rigs import write_video
from tests.toy import scene, toy_network

STORED = Path(__file__).with_name("format1")
WIDE = scene(512, 288, [("green", 5, 3)])  # at the bundles' own 256, the square is too small to be found


@pytest.mark.parametrize("target", ["onnx", "intel", "rpi"])
@pytest.mark.parametrize("size", [512, "512", "512x288"])
def test_a_larger_input_finds_a_smaller_object(target, size):
    assert not Detector(STORED / target)(WIDE)
    found = Detector(STORED / target, input_size=size)(WIDE)
    np.testing.assert_allclose(found.xyxy, [[160, 96, 192, 128]], atol=0.1)


def test_the_runner_takes_it_from_a_flag_or_the_file(tmp_path):
    (tmp_path / "run.toml").write_text("version = 1\ninput_size = 512\n")
    for config in (read_config(tmp_path / "run.toml"), configure(["--input-size", "512x288"])):
        (result,) = Runner([WIDE], config=config, model=STORED / "onnx")
        assert result.detections.labels == ["green"]


@pytest.mark.parametrize(
    ("size", "message"),
    [("1920x1080", "such as 1920x1088"), (0, "such as 32"), (8192, "such as 4096"), ("big", "not understood")],
)
def test_a_size_that_does_not_fit_is_refused_with_one_that_does(size, message):
    with pytest.raises(UserError, match=message):
        Detector(STORED / "onnx", input_size=size)


@pytest.mark.parametrize(("rule", "stated", "resizable"), [("yolov5", None, 1), ("yolov2", None, 0), ("yolov5", 0, 0)])
def test_a_model_of_one_size_refuses_others(tmp_path, rule, stated, resizable):
    folder = shutil.copytree(STORED / "onnx", tmp_path / "bundle")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["input"] |= {"sizes": [[256, 256]]} | ({} if stated is None else {"resizable": False})
    manifest["heads"][0]["decoding"]["rule"] = rule
    (folder / "manifest.json").write_text(json.dumps(manifest))
    bundle = read_bundle(folder)
    assert (256, 256) in bundle.at_size(256).sizes
    if resizable:
        assert bundle.at_size("512x288").sizes == ((512, 288),)
    else:
        with pytest.raises(UserError, match="takes 256x256 alone"):
            bundle.at_size(512)


def test_the_figures_of_a_conversion_reach_the_bench_without_its_report(tmp_path):
    save_checkpoint(Checkpoint(toy_network(), "256"), weights := tmp_path / "toy.safetensors")
    report = convert("onnx", weights, val=squares_dataset(tmp_path / "data"), out=tmp_path / "bundle")
    assert [each.input_size for each in report.by_size] == ["128", "160", "192", "256"]
    assert report.by_size[0].map < report.by_size[-1].map == 100 * report.models["float"].scores["map"]
    assert all(row.title in report.summary() and row.title in report.page.read_text() for row in report.size_rows())
    for path in report.folder.glob("report.*"):
        path.unlink()
    video = write_video(tmp_path / "v.mp4", [scene(256, 192, [])] * 30)
    flags = "--model", report.folder, "--source", video, "--input-sizes", "256,64", "--min-fps", "0.1"
    lines = subprocess.check_output([sys.executable, "-m", "edge.bench", *flags], text=True).splitlines()
    small, own = (line.split() for line in lines[1:3])
    assert (small[0], *small[4:]) == ("64", "-", "-")
    assert (own[0], *own[4:]) == ("256", "100.0", f"{report.by_size[-1].map:.1f}")
    assert lines[-1].endswith("--input-size 256")


def test_a_conversion_scores_each_size_once(tmp_path, monkeypatch):
    titles = []
    monkeypatch.setattr("converters.other_sizes.MOST_SCORED", 2)
    monkeypatch.setattr("edge.evaluation.scoring.tqdm", lambda each, *title, **_: titles.append(title) or each)
    save_checkpoint(Checkpoint(toy_network(), "256"), weights := tmp_path / "toy.safetensors")
    report = convert("onnx", weights, val=squares_dataset(tmp_path / "data", 5), out=tmp_path / "bundle")
    assert [count for title, count in titles if "Scoring" in title] == [5, 2, 2, 2]
    assert report.by_size[-1] == ("256", 100, pytest.approx(100))


def test_the_best_size_is_the_most_accurate_that_is_fast_enough():
    figures = [("320", 40, 30), ("416", 25, 35), ("512", 16, 34), ("640", 9, 39)]
    rows = [{"input_size": size, "fps": fps, "map": score, "agreement": None} for size, fps, score in figures]
    assert [best_size(rows, fps) for fps in (5, 15, 30, 50)] == ["640", "416", "320", None]
    assert best_size([row | {"map": None} for row in rows], 15) == "512"
