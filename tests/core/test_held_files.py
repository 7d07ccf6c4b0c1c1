import gc
import os
import shutil

import pytest

from converters.publishing import publishing
from edge import Detector, UserError
from tests.toy import scene, toy_bundle, toy_network

WIDE, TALL = scene(256, 160, [("red", 1, 2)]), scene(160, 256, [("red", 1, 2)])


def red_and_blue_swapped():
    network = toy_network()
    network.conv("colour").conv.weight[:] = network.conv("colour").conv.weight.flip(1)
    return network


@pytest.mark.parametrize("target", ["onnx", "intel"])
def test_a_detector_keeps_its_model_when_the_folder_is_converted_into_again(tmp_path, monkeypatch, target):
    monkeypatch.setenv("EDGE_YOLO_CACHE", str(tmp_path / "cache"))
    folder = toy_bundle(tmp_path / "bundle", target)
    detector = Detector(folder)
    with publishing(folder) as new:
        toy_bundle(new, target, network=red_and_blue_swapped())
    assert (detector(WIDE).class_ids.tolist(), Detector(folder)(WIDE).class_ids.tolist()) == ([0], [2])
    shutil.rmtree(folder)
    assert detector(TALL).class_ids.tolist() == [0]


def test_a_model_file_overwritten_in_place_is_never_run(tmp_path):
    detector = Detector(toy_bundle(tmp_path))
    toy_bundle(tmp_path, network=red_and_blue_swapped())
    with pytest.raises(UserError, match="was overwritten while it was in use"):
        detector(WIDE)


def test_files_close_with_their_detector(tmp_path):
    toy_bundle(tmp_path)
    gc.collect()
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    for _ in range(20):
        Detector(tmp_path)
    assert len(os.listdir("/dev/fd")) < before + 20  # noqa: PTH208
