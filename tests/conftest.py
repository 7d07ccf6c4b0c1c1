import signal
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real weights, data and baseline tools that lies beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the weights and data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def coco_network(data):
    from edge.model.checkpoint import load_checkpoint

    return load_checkpoint(data / "weights" / "yolov5n.pt").network


@pytest.fixture(scope="session", autouse=True)
def _own_state_folder(tmp_path_factory):
    """Shapes that the developer has saved on a page must not reach a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("STATE_DIRECTORY", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _usual_signals():
    """A shell's `&` and nohup ignore these, and so would every command that a test then tries to stop."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
