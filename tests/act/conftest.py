import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.act.browsing import FLAGS
from tests.act.rigs import NAMES
from tests.stream.conftest import mjpeg  # noqa: F401
from tests.toy import toy_bundle, toy_network


@pytest.fixture(scope="package")
def model(tmp_path_factory):
    return toy_bundle(tmp_path_factory.mktemp("toy") / "bundle", network=toy_network(NAMES))


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
