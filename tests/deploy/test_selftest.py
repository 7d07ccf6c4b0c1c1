import shutil

import numpy as np
import pytest

from edge.detection.bundle import read_bundle
from edge.detection.selftest import run_selftest
from edge.detection.selftest_record import EXPECTED, INPUT, deviation
from targets.errors import UserError
from tests.toy import toy_bundle, toy_network


@pytest.mark.parametrize("target", ["onnx", "intel", "rpi"])
def test_a_sound_bundle_passes(bundles, target):
    assert run_selftest(read_bundle(bundles(target))) < 0.005


def test_an_int8_model_with_red_and_blue_swapped_fails(bundles, tmp_path):
    network = toy_network()
    network.conv("colour").conv.weight[:] = network.conv("colour").conv.weight.flip(1)
    toy_bundle(tmp_path, "intel", network=network)
    for name in (INPUT, EXPECTED):
        shutil.copy(bundles("intel") / name, tmp_path)
    with pytest.raises(UserError, match="fails its self-test on the intel runtime"):
        run_selftest(read_bundle(tmp_path))


def test_deviation_is_one_for_a_constant_output_and_infinite_for_nonsense():
    expected = np.random.default_rng(0).normal(-8, 1, (1, 20, 20, 3)).astype(np.float16)
    assert deviation(np.full(expected.shape, -8), expected) == pytest.approx(1, abs=0.02)
    assert deviation(expected * np.nan, expected) == deviation(expected[:, 1:], expected) == np.inf
