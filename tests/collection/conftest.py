import pytest

from tests.stream.conftest import mjpeg  # noqa: F401
from tests.stream.rigs import write_video
from tests.stream.test_cameras import pi, plug  # noqa: F401
from tests.toy import COLOURS, scene, toy_bundle

STEPS, REPEATS = 40, 3


def step(number):
    """A square that walks over the grid, changing colour, and is away at every fourth step."""
    return scene(256, 192, [] if number % 4 == 3 else [(list(COLOURS)[number % 4], number % 8, number // 8)])


@pytest.fixture(scope="package")
def walk(tmp_path_factory):
    """It has 31 different frames."""
    images = [step(number) for number in range(STEPS) for _ in range(REPEATS)]
    return write_video(tmp_path_factory.mktemp("videos") / "a walk.mp4", images)


@pytest.fixture(scope="package")
def model(tmp_path_factory):
    return toy_bundle(tmp_path_factory.mktemp("toy") / "bundle")
