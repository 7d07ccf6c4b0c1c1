import numpy as np
import pytest
import torch

from edge.data.synthetic import CLASS_NAMES, write_dataset
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE, Builder
from edge.model.checkpoint import Checkpoint, save_checkpoint
from edge.training.assignment import Targets
from edge.training.batches import Batch
from edge.training.start import new_network


def small_network(class_names=CLASS_NAMES, seed=0):
    net, source = Builder(), IMAGE
    for number, (channels, stride) in enumerate([(8, 2), (16, 2), (32, 2), (32, 1)]):
        source = net.conv(f"layer{number}", source, channels, 3, stride)
    net.anchor_head(source, [(10, 10), (16, 16)], len(class_names))
    return new_network(net.finish("small", class_names), seed)


def targets(*rows):
    """From rows of image, class, x1, y1, x2, y2."""
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Targets(table[:, 0].astype(np.int64), table[:, 2:], table[:, 1].astype(np.int64))


def noise_batch(seed, images=2):
    pixels = np.random.default_rng(seed).integers(0, 256, (images, 32, 32, 3), np.uint8)
    return Batch(pixels, targets((0, 1, 3, 4, 15, 18)))


@pytest.fixture(autouse=True)
def one_thread():
    """These networks are too small to gain from a second, which a busy machine would make them wait for."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("scenes"), 24, 8, Size(96, 64))


@pytest.fixture(scope="session")
def small_weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "small.safetensors"
    save_checkpoint(Checkpoint(small_network(), licence="MIT"), path)
    return path
