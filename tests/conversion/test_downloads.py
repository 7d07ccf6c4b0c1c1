import logging
import re
import shutil
import socket
import zipfile
from pathlib import Path

import pytest

from converters.inputs import gather
from edge import UserError
from edge.model.downloads import coco128, official_weights
from targets import FLOAT, RPI
from targets.cache import cache_folder
from tests.data.exports import squares_dataset


def write_coco128(folder, scratch):
    squares_dataset(scratch / "coco128", 8).unlink()
    return Path(shutil.make_archive(folder / "coco128", "zip", scratch))


def test_with_no_training_run_the_official_files_are_downloaded_once(data, mirror, tmp_path, caplog):
    folder, asked = mirror
    shutil.copy(data / "weights" / "yolov5n.pt", folder)
    write_coco128(folder, tmp_path)
    caplog.set_level(logging.INFO, "converters")
    assert gather(FLOAT, None, None, None, None).images == ([], [])
    assert asked == ["/yolov5n.pt"]
    for weights in (None, Path("yolov5n")):
        inputs = gather(RPI, weights, None, None, None)
        assert (len(inputs.images.calibration), len(inputs.images.held_out), max(inputs.sizes)) == (7, 1, (640, 640))
    assert asked == ["/yolov5n.pt", "/coco128.zip"]
    assert all(text in caplog.text for text in ("the official YOLOv5n", "AGPL-3.0", "coco128"))


def test_offline_the_error_says_what_to_fetch_and_where_to_put_it(monkeypatch, tmp_path):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("EDGE_YOLO_MIRROR", address := f"http://127.0.0.1:{refusing.getsockname()[1]}")
        with pytest.raises(
            UserError, match=re.escape(f"fetch {address}/coco128.zip and put it at {cache_folder()}/coco128.zip")
        ):
            coco128()
        write_coco128(cache_folder(), tmp_path)
        assert len(list(coco128().rglob("*.png"))) == 8


@pytest.mark.parametrize("fault", ["missing", "cut short", "flipped byte", "sign-in page"])
def test_a_bad_download_is_not_cached(fault, mirror):
    with zipfile.ZipFile(path := mirror[0] / "yolov5s.pt", "w") as archive:
        archive.writestr("weights", "0123456789" * 100)
    whole = path.read_bytes()
    path.unlink()
    served = {"cut short": whole[:500], "flipped byte": whole.replace(b"9", b"8", 50), "sign-in page": b"<html>"}
    if fault in served:
        path.write_bytes(served[fault])
    with pytest.raises(UserError, match=r"cannot download yolov5s.pt"):
        official_weights("yolov5s")
    assert list(cache_folder().iterdir()) == []
    path.write_bytes(whole)
    assert official_weights("yolov5s").read_bytes() == whole
