from functools import cache

import pytest

from edge.detection.bundle import read_bundle, write_bundle
from edge.detection.selftest import write_selftest
from tests.toy import toy_bundle


def add_selftest(folder):
    bundle = read_bundle(folder)
    write_bundle(bundle, write_selftest(bundle))
    return folder


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    """Gives each target's toy bundle, with its self-test. Copy one before changing it."""
    return cache(lambda target: add_selftest(toy_bundle(tmp_path_factory.mktemp(target), target)))
