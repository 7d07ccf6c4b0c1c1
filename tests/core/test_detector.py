import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edge import Detector, UserError
from edge.detection.classes import class_ids_of, renumbering
from targets.engine_cache import EngineCache
from tests.toy import random_scenes, scene, toy_bundle

IMAGE = scene(256, 192, [("red", 1, 2), ("blue", 5, 3)])


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return toy_bundle(tmp_path_factory.mktemp("bundle"))


@pytest.fixture
def copy(bundle, tmp_path):
    return shutil.copytree(bundle, tmp_path / "copy")


def boxes(found):
    return dict(zip(found.class_ids.tolist(), found.xyxy.round().tolist(), strict=True))


@pytest.mark.parametrize(
    "image",
    [IMAGE, IMAGE.astype(np.uint16) * 257, np.dstack([IMAGE, IMAGE[..., 0]]), IMAGE[..., ::-1].copy()[..., ::-1]],
    ids=["bytes", "16 bits", "alpha", "a strided view"],
)
def test_each_kind_of_array_gives_the_same_boxes(bundle, image):
    assert boxes(Detector(bundle)(image)) == {0: [32, 64, 64, 96], 2: [160, 96, 192, 128]}


def test_an_empty_result_keeps_its_shapes(bundle):
    found = Detector(bundle)(IMAGE[..., 1])
    assert (found.xyxy.shape, found.scores.shape, found.class_ids.shape) == ((0, 4), (0,), (0,))


@pytest.mark.parametrize("image", [IMAGE / 255, IMAGE[None], IMAGE[:0], IMAGE.transpose(2, 0, 1)])
def test_what_is_no_image_is_refused(bundle, image):
    with pytest.raises(UserError, match="an image must be"):
        Detector(bundle)(image)


@pytest.mark.parametrize("classes", [["blue"], ["BLUE"], [2], ["2"], "blue"])
def test_classes_are_chosen_by_name_or_number(bundle, classes):
    assert list(boxes(Detector(bundle, classes=classes)(IMAGE))) == [2]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"classes": ["cat"]}, "no class 'cat'"), ({"conf": 25}, "conf is 25"), ({"runtime": "rpi"}, "cannot run on")],
)
def test_bad_options_are_named(bundle, options, message):
    with pytest.raises(UserError, match=message):
        Detector(bundle, **options)


def test_threads_may_share_a_detector(tmp_path):
    detector, images = Detector(toy_bundle(tmp_path, "intel")), random_scenes(40)
    with ThreadPoolExecutor(4) as pool:
        assert list(map(boxes, pool.map(detector, images))) == [boxes(detector(image)) for image in images]


@pytest.mark.parametrize("name", ["manifest.json", "model.onnx", "heads.npz"])
@pytest.mark.parametrize("damage", ["truncated", "missing"])
def test_a_damaged_bundle_gets_one_line(copy, name, damage):
    path = copy / name
    path.unlink() if damage == "missing" else path.write_bytes(path.read_bytes()[:100])
    command = [sys.executable, "-m", "edge.run", "--model", copy, "--source", copy]
    finished = subprocess.run(command, capture_output=True, text=True)
    (line,) = finished.stderr.splitlines()
    assert finished.returncode == 2 and ("is damaged" in line or "not a bundle" in line)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "upgrade edge-yolo"),
        ({"class_names": ["one"]}, "do not fit"),
        ({"model": "../model.onnx"}, "is missing"),
        ({"heads": None}, "damaged"),
        ({"heads": [{"decoding": {"name": "h", "stride": 32.5, "rule": "yolox"}}]}, "stride is 32.5"),
        ({"heads": [{"decoding": {"name": "h", "stride": 32, "rule": "distance", "bins": 0}}]}, "bins is 0"),
        ({"input": {"sizes": [[256, 256]], "resizable": "false"}}, "not true or false"),
        (
            {"heads": [{"decoding": {"name": "h", "stride": 32, "rule": "yolov5", "anchors": [[float("nan"), 1]]}}]},
            "anchors",
        ),
    ],
)
def test_a_wrong_manifest_is_refused(copy, change, message):
    manifest = copy / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(UserError, match=message):
        Detector(copy)


def test_a_stride_that_was_saved_as_a_float_gives_whole_sizes(copy):
    manifest = copy / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text(), parse_int=float)))
    assert str(Detector(copy, input_size=128).bundle.sizes[-1]) == "128x128"


def test_a_slip_in_an_edited_manifest_is_named_with_its_line(copy):
    manifest = copy / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"blue"', '"bleu",'))
    with pytest.raises(UserError, match=r"manifest\.json is damaged, as it is not JSON .*line \d"):
        Detector(copy)


def test_a_manifest_saved_on_windows_still_opens(copy):
    manifest = copy / "manifest.json"
    manifest.write_text(manifest.read_text().replace("red", "rouge"), encoding="utf-8-sig", newline="\r\n")
    assert Detector(copy).class_names == ("rouge", "green", "blue")


def test_a_damaged_compiled_model_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_YOLO_CACHE", str(tmp_path / "cache"))
    bundle = toy_bundle(tmp_path / "bundle", "intel")
    first = boxes(Detector(bundle)(IMAGE))
    (blob,) = (tmp_path / "cache" / "openvino").iterdir()
    assert boxes(Detector(bundle)(IMAGE)) == first
    blob.write_bytes(blob.read_bytes()[:200])
    assert boxes(Detector(bundle)(IMAGE)) == first and len(first) == 2
    assert blob.stat().st_size > 200


def test_bench_reports_every_figure(bundle):
    command = [sys.executable, "-m", "edge.bench", "--model", bundle, "--seconds", "1", "--json"]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert {"fps", "latency_p99_ms", "inference_ms", "start_up_s", "peak_memory_mb"} < figures.keys()
    assert all(value > 0 for value in figures.values())
    assert figures["latency_median_ms"] <= figures["latency_p99_ms"]


def test_a_cached_model_that_will_not_load_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_YOLO_CACHE", str(tmp_path / "cache"))
    bundle, image = toy_bundle(tmp_path / "bundle", "intel"), scene(256, 256, [("red", 1, 2)])
    Detector(bundle)(image)
    cache = EngineCache("openvino")
    (name,) = (path.name for path in cache.folder.iterdir())
    cache.write(name, b"whole, but not a model")
    assert Detector(bundle)(image).class_ids.tolist() == [0]
    assert len(cache.read(name)) > 1000


def test_class_names_match_by_one_rule():
    names = ["Traffic light", "cat", "Cat", "cat"]
    assert class_ids_of(["traffic_light", "Cat", 1], names) == (0, 2, 1)
    assert renumbering(["dog", "cat", "TRAFFIC-LIGHT"], names) == [-1, 1, 0]
