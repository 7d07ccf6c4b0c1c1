import pytest

from benchmarks.mjpeg_server import MjpegServer
from tests.stream.rigs import RED_SQUARE
from tests.toy import toy_bundle


@pytest.fixture(scope="package")
def model(tmp_path_factory):
    return toy_bundle(tmp_path_factory.mktemp("toy") / "bundle")


@pytest.fixture
def mjpeg():
    """Makes loopback cameras that are not started yet."""
    servers = []

    def make(image=RED_SQUARE, **options):
        servers.append(MjpegServer(image, **options))
        return servers[-1]

    yield make
    for server in servers:
        server.close()
