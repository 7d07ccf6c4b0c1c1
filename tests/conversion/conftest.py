import pytest

from edge.model.checkpoint import Checkpoint, save_checkpoint
from tests.conversion.web import serving
from tests.data.exports import squares_dataset
from tests.toy import toy_network


@pytest.fixture(autouse=True)
def mirror(tmp_path_factory, monkeypatch):
    """An empty working folder and cache, and a loopback server in place of the real downloads."""
    folder = tmp_path_factory.mktemp("mirror")
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))
    monkeypatch.setenv("EDGE_YOLO_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(folder) as (address, asked):
        monkeypatch.setenv("EDGE_YOLO_MIRROR", address)
        yield folder, asked


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    return squares_dataset(tmp_path_factory.mktemp("squares"), 30)


@pytest.fixture(scope="session")
def toy_weights(tmp_path_factory):
    save_checkpoint(Checkpoint(toy_network(), "256"), path := tmp_path_factory.mktemp("weights") / "toy.safetensors")
    return path
