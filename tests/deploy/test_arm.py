import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from converters.writers.write import write_model
from edge.detection.bundle import write_bundle
from edge.detection.selftest import write_selftest
from edge.detection.shapes import input_sizes
from tests.deploy.arm import run_python

# One process does it all, since imports are most of an emulated run.
ON_THE_BOARD = """
import platform, runpy, sys, cv2, numpy, pathlib
from edge.detection.bundle import read_bundle
from edge.detection.selftest import run_selftest
print(platform.machine(), platform.python_version(), numpy.__version__, cv2.__version__)
print(run_selftest(read_bundle(pathlib.Path(sys.argv[2]))), flush=True)
runpy.run_module("edge.run", run_name="__main__")
"""


@pytest.mark.skipif(not shutil.which("qemu-aarch64-static"), reason="needs qemu-user-static")
def test_an_rpi_bundle_detects_the_same_on_bookworm_aarch64(coco_network, data, tmp_path):
    photos = [cv2.imread(str(path)) for path in sorted((data / "coco-train" / "images").rglob("*.jpg"))[:8]]
    (tmp_path / "images").mkdir()
    for index, photo in enumerate(photos[:4]):
        cv2.imwrite(str(tmp_path / "images" / f"{index}.png"), photo)
    bundle = write_model("rpi", coco_network, input_sizes("320x256"), photos, tmp_path).bundle
    write_bundle(bundle, write_selftest(bundle))

    arguments = ["--model", tmp_path, "--source", tmp_path / "images", "--jsonl", "-"]
    here = subprocess.check_output([sys.executable, "-m", "edge.run", *arguments], text=True).splitlines()
    versions, deviation, *there = run_python("-c", ON_THE_BOARD, *arguments).splitlines()
    assert versions == "aarch64 3.11.2 1.24.2 4.6.0"
    assert float(deviation) < 0.01
    x86, arm = ([found for line in lines for found in json.loads(line)["detections"]] for lines in (here, there))
    assert len(x86) >= 4
    assert [found["label"] for found in arm] == [found["label"] for found in x86]
    for key, tolerance in (("score", 0.002), ("box", 0.2)):
        np.testing.assert_allclose([found[key] for found in arm], [found[key] for found in x86], atol=tolerance)
