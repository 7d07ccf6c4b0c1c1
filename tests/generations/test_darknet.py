"""Importing Darknet's files."""

import contextlib
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
import uv
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.detection.heads.ops import NUMPY
from edge.model.checkpoint import load_checkpoint
from edge.model.importers.darknet_files import read_cfg
from edge.model.importers.darknet_layers import Translation
from edge.training.job import Job, origin_of
from targets.errors import UserError
from tests.conftest import SHARED
from tests.generations import cfgs

OPENCV_4 = "opencv-python-headless==4.12.0.88"
LAYOUTS = {
    "yolov2": "yolov2",
    "yolov2_tiny": "yolov2",
    "yolov3": "yolov3",
    "yolov3_tiny": "yolov3",
    "yolov4": "yolov4",
    "yolov4_tiny": "yolov4",
    "scaled_yolov4_tiny": "yolov5",
    "every_section": "yolov4",
    "mobile": "yolov3",
}  # with the rule that each must get
FASTEST = SHARED / "data/weights/yolo-fastest"
WIDTH, HEIGHT = 160, 96  # not the cfg's, since the order of reorg follows the size


def copy_with_darknets_epsilon(folder):
    """OpenCV adds 1e-6 to each variance where Darknet adds 1e-5, so its copy of the weights has the difference."""
    translation = Translation(read_cfg(folder / "net.cfg")[1:])
    numbers = np.fromfile(folder / "net.weights", "<f4")
    end = len(numbers)
    for layer in map(translation.net.layers.get, reversed(translation.convolutions)):
        end -= layer.channels * translation.net.channels(layer.sources[0]) // layer.groups * layer.kernel[0] ** 2
        if layer.norm:
            numbers[end - layer.channels : end] += 9e-6
        end -= layer.channels * (4 if layer.norm else 1)
    numbers.tofile(folder / "opencv.bin")


@pytest.fixture(scope="module")
def read_by_opencv(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in LAYOUTS}
    for name, folder in folders.items():
        getattr(cfgs, name)().save(folder, version=1 if name == "yolov2" else 2)
    if FASTEST.is_dir():
        folders["fastest"] = tmp_path_factory.mktemp("fastest")
        for path in FASTEST.glob("*.*"):
            shutil.copyfile(path, folders["fastest"] / f"net{path.suffix}")
        cfg = folders["fastest"] / "net.cfg"
        cfg.write_text(cfg.read_text().replace("[yolo]", "[yolo]\nthresh=0"))  # or OpenCV zeroes low scores
    for folder in folders.values():
        copy_with_darknets_epsilon(folder)
        np.save(folder / "input.npy", np.random.default_rng(0).random((1, 3, HEIGHT, WIDTH), np.float32))
    script = ["python", Path(__file__).with_name("opencv_reader.py"), *folders.values()]
    run = [uv.find_uv_bin(), "run", "--no-project", "--isolated", "--with", OPENCV_4]
    if subprocess.run([*run, "--offline", *script], capture_output=True).returncode:
        subprocess.run([*run, *script], check=True)
    return folders


@pytest.mark.parametrize("name", [*LAYOUTS, "fastest"])
def test_boxes_and_scores_match_opencv(read_by_opencv, name):
    if name not in read_by_opencv:
        pytest.skip("the real Darknet weights are absent")
    folder = read_by_opencv[name]
    network, expected = load_checkpoint(folder / "net.weights").network, np.load(folder / "output.npy")
    with torch.no_grad():
        grids = network(torch.from_numpy(np.load(folder / "input.npy")))
    heads, decoded = network.architecture.heads, []
    for head, grid in zip(heads, grids, strict=True):
        logits = grid[0].permute(1, 2, 0).numpy().reshape(grid[0, 0].numel() * head.predictions, -1)
        cells, slots = np.divmod(np.arange(len(logits)), head.predictions)
        decoded.append(head.decode(logits, head.priors(cells, grid.shape[3], slots), NUMPY))
    xyxy, found = map(np.concatenate, zip(*decoded, strict=True))
    low, high = np.split(xyxy, 2, axis=1)
    boxes = np.hstack([(low + high) / 2, high - low]) / ([WIDTH, HEIGHT] * 2)
    np.testing.assert_allclose(boxes, expected[:, :4], rtol=1e-3, atol=1e-5)
    scores = expected[:, 5:]
    kept = scores > 0  # OpenCV's [region] has an NMS of its own
    np.testing.assert_allclose(found[kept], scores[kept], atol=1e-4)
    assert kept.mean() > 0.1 and all(grid.std((2, 3)).mean() > 0.01 for grid in grids)  # the image still matters
    if name in LAYOUTS:
        assert {head.rule for head in heads} == {LAYOUTS[name]} and network.architecture.class_names == cfgs.NAMES


@pytest.mark.parametrize("name", ["yolov2", "yolov3", "yolov3_tiny", "yolov4", "yolov4_tiny"])
def test_the_built_networks_have_the_layers_of_the_cfgs(tmp_path, name):
    cfg = getattr(cfgs, name)()
    job = Job(data=tmp_path, weights=cfg.save(tmp_path), model=name.replace("_", "-"), width=1 / cfg.divisor)
    assert origin_of(job)[1].size == "96x64"
    with pytest.raises(UserError, match="is not a yolov5n"):
        origin_of(job.model_copy(update={"model": "yolov5n"}))


@pytest.fixture
def weights(tmp_path):
    (tmp_path / "darknet").mkdir()
    return cfgs.every_section().save(tmp_path / "darknet")


def move(weights, /, **places):
    for suffix, place in places.items():
        (weights.parent / place).parent.mkdir(exist_ok=True)
        weights.with_suffix(f".{suffix}").rename(weights.parent / place)


@pytest.mark.parametrize("start", ["weights", "cfg"])
@pytest.mark.parametrize(
    "places",
    [
        {"weights": "backup/obj_best.weights", "cfg": "cfg/obj.cfg", "names": "data/labels.names"},
        {"weights": "a.v2.WEIGHTS", "cfg": "b.cfg", "names": "coco.names"},
    ],
)
def test_the_other_files_are_found(weights, places, start):
    move(weights, **places)
    (weights.parent / "voc.names").write_text("too\nfew\n")
    assert load_checkpoint(weights.parent / places[start]).network.architecture.class_names == cfgs.NAMES


@pytest.mark.parametrize(("start", "missing"), [(".weights", ".cfg"), (".cfg", ".weights")])
def test_a_missing_file_is_named(weights, start, missing):
    weights.with_suffix(missing).unlink()
    with pytest.raises(UserError, match=f"has no {missing} file.* as net{missing}"):
        load_checkpoint(weights.with_suffix(start))


def test_classes_are_numbers_until_they_are_named(weights, tmp_path):
    names = weights.with_suffix(".names").rename(tmp_path / "labels.txt")
    unnamed = load_checkpoint(weights)
    assert unnamed.network.architecture.class_names == ("0", "1", "2") and "--names" in unnamed.notes[0]
    weights.with_suffix(".names").write_text("of\nanother model\n")
    assert load_checkpoint(weights, names).network.architecture.class_names == cfgs.NAMES


def test_a_shortcut_may_have_several_sources(tmp_path):
    grids = []
    for shortcuts in ([{"from": "0,1"}], [{"from": 0}, {"from": 1}]):
        cfg = cfgs.Cfg(divisor=1)
        cfg.conv(8, 3, 2), cfg.conv(4), cfg.conv(8)
        for options in shortcuts:
            cfg.section("shortcut", **options)
        cfg.conv(8)
        cfg.yolo("0,1,2")
        grids.append(load_checkpoint(cfg.save(tmp_path)).network(torch.ones(1, 3, 8, 8))[0])
    torch.testing.assert_close(*grids)


def test_a_choice_between_files_is_left_to_the_user(weights):
    move(weights, names="one.names")
    (weights.parent / "two.names").write_text("a\nb\nc\n")
    with pytest.raises(UserError, match=r"any of one\.names, two\.names"):
        load_checkpoint(weights)
    weights.with_suffix(".names").write_text("a\nb\n")
    with pytest.raises(UserError, match=r"has 2 names, and net\.cfg has 3 classes"):
        load_checkpoint(weights)


@pytest.mark.parametrize("change", [-4, 4, 1, -(10**9)])
def test_weights_of_the_wrong_length_are_refused(weights, change):
    content = weights.read_bytes()
    weights.write_bytes(content[:change] if change < 0 else content + bytes(change))
    with pytest.raises(UserError, match=rf"has {weights.stat().st_size:,} bytes, and net\.cfg needs"):
        load_checkpoint(weights)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[maxpool]", "[sam]", r"net.cfg:18: \[sam\] is not supported"),
        ("[yolo]", "[Gaussian_yolo]", r"\[gaussian_yolo\] is not supported"),
        ("[yolo]", "[region]\ntree=9k.tree", "a tree of classes"),
        ("groups = 1", "groups = 16", "groups=16, which must divide"),
        ("group_id = 1", "group_id = 2", "a group_id among them"),
        ("pad = 1", "pad = 1\nantialiasing=1", "with antialiasing=1 is not supported"),
        ("pad = 1", "pad = 0", "without pad=1"),
        ("mish", "selu", "activation=selu is not supported"),
        ("channels=3", "channels=1", "channels=1 is not supported"),
        ("classes = 3", "classes = 2", "needs filters=21"),
        ("mask = 0,1,2", "mask = 0,1,9", "a mask among them"),
        ("from = -3", "from = 70", "does not come before it"),
        ("from = -3", "from = 0", "on an input of this shape"),
        ("filters = 16", "filters = many", "filters=many, which is not the number"),
        ("filters = 16", "filters = 999999", "needs [0-9,]{11}"),
        ("[net]", "", r"is not a \[section\]"),
    ],
)
def test_a_cfg_that_cannot_be_run_says_why(weights, old, new, message):
    cfg = weights.with_suffix(".cfg")
    cfg.write_text(cfg.read_text().replace(old, new, 1))
    with pytest.raises(UserError, match=message):
        load_checkpoint(weights)


def test_files_saved_on_windows_read_the_same(weights):
    clean = load_checkpoint(weights).network.architecture
    for path, ending in ((weights.with_suffix(".cfg"), " # é\r\n"), (weights.with_suffix(".names"), " \r\n\r\n")):
        path.write_bytes(path.read_text(encoding="utf-8").replace("\n", ending).encode("utf-8-sig"))
    assert load_checkpoint(weights).network.architecture == clean


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    path = cfgs.every_section().save(tmp_path_factory.mktemp("damaged"))
    return path, path.with_suffix(".cfg").read_text().splitlines()


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([None, "", "0", "-1", "1", "2", "3", "5", "-2,1", "nan", "1e9"]))
def test_a_damaged_cfg_is_refused_or_runs(intact, position, value):
    path, lines = intact[0], list(intact[1])
    key = lines.pop(position := position % len(lines)).partition("=")[0]
    if value is not None:
        lines.insert(position, f"{key}={value}")
    path.with_suffix(".cfg").write_text("\n".join(lines))
    with contextlib.suppress(UserError), torch.no_grad():
        network = load_checkpoint(path).network
        side = 2 * network.architecture.size_multiple
        assert network(torch.zeros(1, 3, side, side))[0].shape[2:] == (2, 2)
