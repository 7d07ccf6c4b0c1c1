import logging
import re
import shutil
import socket
from hashlib import sha256
from pathlib import Path

import pytest

from converters.inputs import gather
from edge import UserError
from edge.model.checkpoint import load_checkpoint
from edge.model.downloads import coco128, official_weights
from edge.model.locations import locate_weights
from edge.model.releases import COCO_NAMES, FILES
from targets import FLOAT, RPI
from targets.cache import cache_folder
from tests.data.exports import squares_dataset


@pytest.fixture
def publish(monkeypatch):
    """Makes a file of the test's own the official one of its name."""

    def pin(path):
        monkeypatch.setitem(FILES, path.name, FILES[path.name]._replace(sha256=sha256(path.read_bytes()).hexdigest()))

    return pin


def write_coco128(folder, scratch):
    squares_dataset(scratch / "coco128", 8).unlink()
    return Path(shutil.make_archive(folder / "coco128", "zip", scratch))


def test_with_no_training_run_the_official_files_are_downloaded_once(data, mirror, tmp_path, caplog, publish):
    folder, asked = mirror
    shutil.copy(data / "weights" / "yolo26n.pt", folder)
    publish(write_coco128(folder, tmp_path))
    caplog.set_level(logging.INFO, "converters")
    assert gather(FLOAT, None, None, None, None).images == ([], [])
    assert asked == ["/yolo26n.pt"]
    for weights in (None, Path("yolo26n")):
        inputs = gather(RPI, weights, None, None, None)
        assert (len(inputs.images.calibration), len(inputs.images.held_out), max(inputs.sizes)) == (7, 1, (640, 640))
    assert asked == ["/yolo26n.pt", "/coco128.zip"]
    assert all(text in caplog.text for text in ("the official YOLO26n", "AGPL-3.0", "coco128"))


def test_offline_the_error_says_what_to_fetch_and_where_to_put_it(monkeypatch, tmp_path, publish):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("EDGE_YOLO_MIRROR", address := f"http://127.0.0.1:{refusing.getsockname()[1]}")
        with pytest.raises(
            UserError, match=re.escape(f"fetch {address}/coco128.zip and put it at {cache_folder()}/coco128.zip")
        ):
            coco128()
        publish(write_coco128(cache_folder(), tmp_path))
        assert len(list(coco128().rglob("*.png"))) == 8


@pytest.mark.parametrize("fault", ["missing", "cut short", "flipped byte", "sign-in page"])
def test_a_bad_download_is_not_cached(fault, mirror, publish):
    (path := mirror[0] / "yolov5s.pt").write_bytes(whole := b"0123456789" * 100)
    publish(path)
    path.unlink()
    served = {"cut short": whole[:500], "flipped byte": whole.replace(b"9", b"8", 50), "sign-in page": b"<html>"}
    if fault in served:
        path.write_bytes(served[fault])
    with pytest.raises(UserError, match=r"cannot download yolov5s.pt"):
        official_weights("yolov5s")
    assert list(cache_folder().iterdir()) == []
    path.write_bytes(whole)
    assert official_weights("yolov5s").read_bytes() == whole


def test_a_cached_file_is_checked_too(mirror):
    (cache_folder() / "yolo11n.pt").write_bytes(b"another file")
    with pytest.raises(UserError, match=r"is not the official yolo11n\.pt.*delete it"):
        official_weights("yolo11n")
    assert mirror[1] == []


def test_a_file_with_no_known_hash_is_left_to_the_user(mirror, monkeypatch):
    monkeypatch.setitem(FILES, "yolov5su.pt", FILES["yolov5su.pt"]._replace(sha256=None))
    with pytest.raises(UserError, match=r"no hash.*fetch http.*/yolov5su\.pt and put it at"):
        locate_weights(Path("yolov5su"))
    (path := cache_folder() / "yolov5su.pt").write_bytes(b"fetched by hand")
    assert locate_weights(Path("yolov5su")) == (path, True) and mirror[1] == []


def test_the_pins_are_hashes_and_fit_the_files_at_hand(data):
    pins = [published.sha256 for published in FILES.values() if published.sha256]
    assert all(re.fullmatch("[0-9a-f]{64}", pin) for pin in pins) and len(set(pins)) == len(pins)
    for name in ("yolov5n.pt", "yolov8n.pt", "yolo26n.pt"):
        assert sha256((data / "weights" / name).read_bytes()).hexdigest() == FILES[name].sha256


def test_yolox_comes_by_name_with_cocos_names(data, mirror, publish, coco_network):
    publish(Path(shutil.copy(data / "weights/yolox_nano.onnx", mirror[0])))
    (path,) = {locate_weights(Path(name))[0] for name in ("yolox_nano", "YOLOX-Nano", "yolox_nano.onnx")}
    checkpoint = load_checkpoint(path)
    assert checkpoint.network.architecture.class_names == COCO_NAMES == coco_network.architecture.class_names
    assert (checkpoint.licence, checkpoint.notes, mirror[1]) == ("Apache-2.0", (), ["/yolox_nano.onnx"])
    assert locate_weights(Path("yolo26n.onnx")) == (Path("yolo26n.onnx"), False)
