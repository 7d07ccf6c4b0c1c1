import pytest

from tests.act.rigs import NAMES
from tests.stream.conftest import mjpeg  # noqa: F401
from tests.toy import toy_bundle, toy_network


@pytest.fixture(scope="package")
def model(tmp_path_factory):
    return toy_bundle(tmp_path_factory.mktemp("toy") / "bundle", network=toy_network(NAMES))
