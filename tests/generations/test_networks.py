"""The six networks, and their way through training, conversion and running."""

import json

import numpy as np
import pytest
import torch

from calibration.plan import MISH_GAIN, MISH_SHIFT, MISH_SLOPE
from converters.writers.write import write_model
from edge import Detector, train
from edge.detection.bundle import read_bundle, write_bundle
from edge.detection.decoding import Selection
from edge.detection.heads import DenseHead
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE, Builder, Layer
from edge.model.catalogue import MODELS
from edge.model.checkpoint import load_checkpoint
from edge.model.network import Network, apply_weightless
from edge.model.predictor import Predictor
from edge.training.start import new_network, with_classes
from targets.errors import UserError
from tests.generations import cfgs
from tests.training.conftest import inherit_by_name

WEIGHTS_FILE_BYTES = {  # of the published COCO weights, less their header
    "yolov2": 203_934_260 - 16,
    "yolov3": 248_007_048 - 20,
    "yolov3-tiny": 35_434_956 - 20,
    "yolov4": 257_717_640 - 20,
    "yolov4-tiny": 24_251_276 - 20,
}


def empty_network(name, classes):
    with torch.device("meta"):
        return Network(MODELS[name]("x" * classes))


@pytest.mark.parametrize("name", WEIGHTS_FILE_BYTES)
def test_parameters_fill_the_published_weights_file(name):
    tensors = empty_network(name, 80).state_dict().values()
    assert 4 * sum(tensor.numel() for tensor in tensors if tensor.ndim) == WEIGHTS_FILE_BYTES[name]


def test_yolov1_has_the_parameters_of_the_paper():
    network = empty_network("yolov1", 20)  # the paper has biases where this has batch norm
    assert sum(tensor.numel() for conv in network.convs.values() for tensor in conv.folded()) == 271_703_550
    assert len(network.convs) == 24 + 2 and network.architecture.fixed_size == (448, 448)


def test_space_to_depth_keeps_each_block_in_its_place():
    layer = Layer("layer", "space_to_depth", (IMAGE,), 8)
    blocks = apply_weightless(layer, [torch.arange(16.0).reshape(1, 2, 2, 4)])
    assert blocks[0, :, 0].T.tolist() == [[0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]]


def test_the_integer_form_of_mish_is_close():
    x = torch.linspace(-20, 20, 4001)
    gate = torch.nn.functional.leaky_relu(MISH_GAIN * x + MISH_SHIFT, MISH_SLOPE).sigmoid()
    assert (x * gate - torch.nn.functional.mish(x)).abs().max() < 0.009


def dense_network(class_names="abc"):
    net = Builder("leaky")
    blocks = net.rearrange("layer1", net.conv("layer0", IMAGE, 8, 7, 4), "space_to_depth")
    features = net.conv("layer2", blocks, 16, 3, 2)
    dense = net.append(Layer("layer3", "conv", (features,), 64, (4, 6), activation="leaky", norm=True))
    net.head(DenseHead, [dense], len(class_names), rule="yolov1", anchors=((96, 64),) * 2, centre_span=1.0)
    return new_network(net.finish("dense", class_names), 0).eval()


def test_a_dense_head_shares_classes_and_keeps_them_by_name():
    trained = dense_network()
    trained.conv("head0").conv.weight.data.zero_()
    trained.conv("head0").conv.bias.data = torch.arange(24 * 13.0)
    network = new_network(with_classes(trained.architecture, "cz"), 0).eval()
    assert inherit_by_name(network, trained) == ["c"]
    (grid,) = network(torch.zeros(1, 3, 64, 96))
    assert grid[0, :, 0, 3].tolist() == [39, 40, 41, 42, 43, 51, 0.5, 44, 45, 46, 47, 48, 51, 0.5]


def test_dense_layers_start_with_every_cell_alike():
    network = dense_network()
    features = torch.randn(1, 16, 1, 1).expand(1, 16, 4, 6).clone()
    features[..., 2, 5] += 1
    cells = network.conv("head0")(network.conv("layer3")(features)).view(24, 13)
    assert ((cells - cells[0]).abs().amax(1) > 1e-5).nonzero().tolist() == [[2 * 6 + 5]]


def test_sizes_follow_the_layers(tmp_path):
    dense = MODELS["yolov1"]("ab").sized_for("192x128")
    assert dense.input_sizes("192") == dense.input_sizes("192x128") == [Size(192, 128)]
    with pytest.raises(UserError, match="take 192x128 alone"):
        dense.input_sizes("448")
    imported = load_checkpoint(cfgs.every_section().save(tmp_path)).network.architecture
    assert imported.input_sizes("416") == [Size(416, 416)]
    assert len(MODELS["yolov2"]("ab").input_sizes("416")) == 5


def blotches(count, seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (count, 8, 12, 3), np.uint8)
    return list(coarse.repeat(8, axis=1).repeat(8, axis=2))


@pytest.fixture(scope="module", params=["dense", "darknet"])
def network(request, tmp_path_factory):
    """Between them, these hold every primitive that YOLOv5 lacks."""
    if request.param == "darknet":
        return load_checkpoint(cfgs.every_section().save(tmp_path_factory.mktemp("darknet"))).network
    network = dense_network()
    with torch.no_grad():
        network.conv("head0").conv.weight *= 5
        network.conv("head0").conv.bias[4::13] = 0.5  # objectness
        for _ in range(200):  # for batch norm's statistics
            network.train()(network.prepare(torch.from_numpy(np.stack(blotches(8, 0)))))
    return network.eval()


def bundle_of(network, target, folder):
    written = write_model(target, network, [Size(96, 64)], blotches(32, 0), folder)
    write_bundle(written.bundle)
    assert not written.undelegated_operators and (target == "onnx" or written.int8_share > 0.2)
    return read_bundle(folder)


def test_a_float_bundle_detects_what_torch_does(network, tmp_path):
    (image,), bundle = blotches(1, 1), bundle_of(network, "onnx", tmp_path)
    expected, found = Predictor(network, bundle.sizes, Selection(0.05))(image), Detector(bundle, conf=0.05)(image)
    assert len(expected) > 2 and found.class_ids.tolist() == expected.class_ids.tolist()
    np.testing.assert_allclose(found.xyxy, expected.xyxy, atol=0.05)


@pytest.mark.parametrize("target", ["rpi", "intel", "jetson"])
def test_int8_follows_float(network, target, tmp_path):
    bundle, images = bundle_of(network, target, tmp_path), blotches(8, 1)
    detector, (thin,) = Detector(bundle, runtime="onnx" if target == "jetson" else None, threads=1), bundle.heads
    found = np.stack([thin.logits(detector.infer(image)).ravel() for image in images])
    with torch.no_grad():
        (grid,) = network(network.prepare(torch.from_numpy(np.stack(images))))
    expected = grid.permute(0, 2, 3, 1).flatten(1).numpy()
    assert np.linalg.norm(found - expected) < 0.15 * np.linalg.norm(expected - expected.mean(0))


def run_training(scenes, out, *options):
    train.main([f"--data={scenes}", f"--out={out}", "--epochs=1", "--batch=8", "--device=cpu", *options])
    return load_checkpoint(out / "best.safetensors")


@pytest.mark.parametrize(("name", "size"), [("yolov1", "128x128"), ("yolov3-tiny", "128")])
def test_the_command_trains_a_generation(scenes, tmp_path, name, size):
    checkpoint = run_training(scenes, tmp_path / "run", f"--model={name}", "--width=0.05", "--size=128")
    assert (checkpoint.network.architecture.name, checkpoint.size) == (name, size)
    assert checkpoint.network.architecture.layers[0].channels == 8


def test_darknet_weights_are_fine_tuned_and_converted(scenes, tmp_path):
    from converters.convert import convert

    weights = cfgs.every_section().save(tmp_path)
    tuned = run_training(scenes, tmp_path / "run", f"--weights={weights}", "--size=96", "--freeze=1")
    first_kernels = (each.network.conv("layer0").conv.weight for each in (tuned, load_checkpoint(weights)))
    assert torch.equal(*first_kernels) and tuned.size == "96x96"
    (tmp_path / "tall.cfg").write_text((tmp_path / "net.cfg").read_text().replace("height=64", "height=128"))
    manifest = json.loads(
        (convert("onnx", tmp_path / "tall.cfg", out=tmp_path / "b").folder / "manifest.json").read_bytes()
    )
    assert manifest["origin"]["weights"] == "net.weights" and manifest["input"]["sizes"] == [[96, 128]]
    assert manifest["heads"][0]["decoding"]["centre_span"] == 1.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--size=96"], "multiples of 64"),
        (["--size=64", "--batch=1"], "dense layers need"),
        (["--width=0"], "0.01 to 2"),
    ],
)
def test_options_that_yolov1_cannot_take(scenes, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        run_training(scenes, tmp_path / "run", "--model=yolov1", "--width=0.05", *options)
