"""Importing ONNX files."""

import contextlib
import hashlib
import random

import onnx
import pytest
import torch
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import nn

from converters.convert import convert
from converters.export.export import export as export_for_others
from edge.data import load_dataset
from edge.detection.heads import AnchorHead, DistanceHead, YoloxHead
from edge.evaluate import evaluate
from edge.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from targets.errors import UserError
from tests.core.exported import ANCHORS, CLASSES, Anchored, Distance, Yolox, export
from tests.data.exports import squares_dataset
from tests.toy import toy_network

NAMES = {"names": "{0: 'ball', 1: \"baker's tray\", 2: 'grün'}"}


@torch.no_grad()
def assert_same_logits(network, model, branches, tolerance=1e-4):
    """At a size that is not the export's."""
    images = torch.rand(1, 3, 40, 72) * network.architecture.preprocessing.white
    for ours, theirs in zip(network(images), model.logits(images), strict=True):
        torch.testing.assert_close(ours, torch.cat(theirs[:branches], 1), atol=tolerance, rtol=tolerance)
        assert ours.std((2, 3)).mean() > 0.01  # the picture matters


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    return export(Distance(), tmp_path_factory.mktemp("onnx") / "intact.onnx", NAMES)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ONNX"


def changed(intact, path, change):
    change(model := onnx.load(intact))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    "options",
    [{"opset_version": 11}, {"opset_version": 20, "batch": 2}, {"dynamic": True}, {"do_constant_folding": False}],
    ids=str,
)
@pytest.mark.parametrize(("family", "head"), [(Distance, DistanceHead), (Anchored, AnchorHead), (Yolox, YoloxHead)])
def test_each_family_computes_what_was_exported(path, family, head, options):
    loaded = load_checkpoint(export(model := family(), path, NAMES, **options))
    architecture = loaded.network.architecture
    assert_same_logits(loaded.network, model, 3)
    assert [(type(each), each.stride) for each in architecture.heads] == [(head, 4), (head, 8)]
    assert (architecture.class_names, loaded.notes) == (("ball", "baker's tray", "grün"), ())
    assert loaded.size == (None if "dynamic" in options else "96")
    expected = (("BGR", 255), "Apache-2.0") if family is Yolox else (("RGB", 1), "AGPL-3.0")
    assert (architecture.preprocessing, loaded.licence) == expected
    assert architecture.layers[0].kernel == (6, 6)  # Focus
    assert [layer.kernel for layer in architecture.layers if layer.kind == "pool"] == [(5, 5)] * 3
    if family is Anchored:
        assert tuple(each.anchors for each in architecture.heads) == ANCHORS


@pytest.mark.parametrize(
    ("options", "note"),
    [({"bins": 1, "best": 10}, ""), ({"bins": 1, "classes": 4, "keypoints": [4]}, "pose"), ({"classes": 16}, "")],
    ids=str,
)
def test_branches_are_told_apart_even_at_equal_widths(path, options, note):
    loaded = load_checkpoint(export(model := Distance(**options), path))
    assert_same_logits(loaded.network, model, 2)
    assert ("pose model" in loaded.notes[0]) == bool(note)


def test_a_yolox_that_expects_normalised_pixels_is_refused(data, path):
    def scale_stem(model):
        name = next(node for node in model.graph.node if node.op_type == "Conv").input[1]
        (weight,) = (tensor for tensor in model.graph.initializer if tensor.name == name)
        weight.CopyFrom(
            onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight) * 58, name)
        )  # ImageNet's spread

    with pytest.raises(UserError, match="expect normalised pixels"):
        load_checkpoint(changed(data / "weights/yolox_nano.onnx", path, scale_stem))


def test_mask_coefficients_are_not_classes(path):
    loaded = load_checkpoint(export(Anchored(masks=4), path))
    assert len(loaded.network.architecture.class_names) == CLASSES and "segmentation model" in loaded.notes[0]


@pytest.mark.parametrize("activation", [nn.ReLU(), nn.LeakyReLU(0.1), nn.Hardswish(), nn.Mish()], ids=str)
@pytest.mark.parametrize("opset", [12, 18])
def test_activations(path, activation, opset):
    model = Distance()
    model.merge.act = activation
    assert_same_logits(load_checkpoint(export(model, path, opset_version=opset)).network, model, 2)


@pytest.mark.parametrize("keep_io_types", [True, False])
def test_half_precision(intact, path, keep_io_types):
    onnx.save(convert_float_to_float16(onnx.load(intact), keep_io_types=keep_io_types), path)
    assert_same_logits(load_checkpoint(path).network, Distance().eval(), 2, tolerance=0.02)


def test_node_names_do_not_matter(intact, path):
    def anonymise(model):
        for node in model.graph.node:
            node.name = ""
            for names in (node.input, node.output):
                names[:] = [str(abs(hash(name))) if name.startswith("/") else name for name in names]

    renamed = load_checkpoint(changed(intact, path, anonymise)).network
    assert renamed.architecture == load_checkpoint(intact).network.architecture


@pytest.mark.parametrize(
    ("part", "module", "message"),
    [
        ("act", nn.ELU(), "the Elu operator .* is not supported"),
        ("act", nn.LeakyReLU(0.3), "the LeakyRelu operator .* computes something other"),
        ("conv", nn.Conv2d(32, 16, 3, padding=2, dilation=2), "the Conv operator .* is dilated"),
        ("up", nn.Upsample(scale_factor=2, mode="bilinear"), "the Resize operator .* not a nearest"),
    ],
)
def test_what_is_unknown_or_differs_is_named(path, part, module, message):
    model = Distance()
    setattr(model if part == "up" else model.merge, part, module)
    with pytest.raises(UserError, match=message):
        load_checkpoint(export(model, path))


@pytest.mark.parametrize("family", [Distance, Anchored, Yolox])
@pytest.mark.parametrize("column", [0, 5], ids=["boxes", "scores"])
def test_another_decoding_is_refused(path, family, column):
    model, gains = family(), torch.ones(4 + CLASSES + (family is not Distance))
    gains[column] = 0.9
    model.decode = lambda *parts: family.decode(model, *parts) * gains
    with pytest.raises(UserError, match="ends a decoding of boxes that is not YOLO's"):
        load_checkpoint(export(model, path))


@pytest.mark.parametrize("names", ["__import__('pathlib').Path('ran').touch()", "['a', 'b']", "(" * 9999, "7"], ids=len)
def test_unusable_names_give_numbers_until_a_file_names_them(intact, path, names, monkeypatch):
    monkeypatch.chdir(path.parent)
    changed(intact, path, lambda model: onnx.helper.set_model_props(model, {"names": names, "license": "MIT"}))
    loaded = load_checkpoint(path)
    assert (loaded.network.architecture.class_names, loaded.licence) == (("0", "1", "2"), "MIT")
    assert "--names" in loaded.notes[0] and not path.with_name("ran").exists()
    (listing := path.with_name("names.txt")).write_bytes("a\r\nb c\r\né\r\n\r\n".encode("utf-8-sig"))
    assert load_checkpoint(path, listing).network.architecture.class_names == ("a", "b c", "é")
    listing.write_text("a\n")
    with pytest.raises(UserError, match=r"has 1 names, and .* has 3 classes"):
        load_checkpoint(path, listing)


def test_weights_in_a_file_beside_it(intact, tmp_path):
    (path := tmp_path / "export/model.onnx").parent.mkdir()
    onnx.save(onnx.load(intact), path, save_as_external_data=True, location="model.data", size_threshold=100)
    assert_same_logits(load_checkpoint(path).network, Distance().eval(), 2)
    whole = hashlib.sha256(path.read_bytes() + path.with_suffix(".data").read_bytes())
    assert convert("onnx", path, size="64x64", out=tmp_path / "bundle").origin["sha256"] == whole.hexdigest()
    outside = path.with_suffix(".data").rename(tmp_path / "model.data")
    with pytest.raises(UserError, match=r"its weights in model\.data, which is missing"):
        load_checkpoint(path)
    path.with_suffix(".data").write_bytes(outside.read_bytes()[:100])
    with pytest.raises(UserError, match="cannot be read"):
        load_checkpoint(path)
    model = onnx.load(path, load_external_data=False)
    for entry in (entry for tensor in model.graph.initializer for entry in tensor.external_data):
        entry.value = entry.value.replace("model.data", "../model.data")
    path.write_bytes(model.SerializeToString())
    with pytest.raises(UserError, match="cannot be read"):
        load_checkpoint(path)


@pytest.mark.parametrize(
    ("axis", "side", "message"),
    [(3, 100_000, "4096 at most"), (0, 10**6, "has over 536,870,912 elements"), (1, 1, "a colour picture")],
)
def test_absurd_inputs_are_refused(intact, path, axis, side, message):
    def resize(model):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_value = side

    with pytest.raises(UserError, match=message):
        load_checkpoint(changed(intact, path, resize))


@pytest.mark.parametrize("length", [0, 10, 5000])
def test_a_cut_file_is_refused(intact, path, length):
    path.write_bytes(intact.read_bytes()[:length])
    with pytest.raises(UserError, match="truncated or is not an ONNX model"):
        load_checkpoint(path)


def test_a_damaged_graph_is_refused_or_runs(intact, path):
    chance = random.Random(0)

    def damage(model):
        node, other = chance.sample(list(model.graph.node), 2)
        match chance.randrange(4):
            case 0:
                model.graph.node.remove(node)
            case 1:
                node.op_type = other.op_type
            case 2:
                node.input[:1] = other.output[:1]
            case 3:
                del node.attribute[:]

    for _ in range(40):
        with contextlib.suppress(UserError), torch.no_grad():
            assert load_checkpoint(changed(intact, path, damage)).network(torch.zeros(1, 3, 16, 16))[1].shape[3] == 2


def test_our_own_export_is_read_back(tmp_path):
    network = load_checkpoint(export(model := Distance(), tmp_path / "first.onnx")).network
    save_checkpoint(Checkpoint(network), weights := tmp_path / "own.safetensors")
    export_for_others("onnx", weights=weights, size="96x64", out=tmp_path / "ours.onnx")
    loaded = load_checkpoint(tmp_path / "ours.onnx")
    assert_same_logits(loaded.network, model, 2)
    assert loaded.licence is None


def test_our_own_export_of_an_anchored_model_asks_for_its_weights(tmp_path):
    save_checkpoint(Checkpoint(toy_network()), weights := tmp_path / "own.safetensors")
    export_for_others("onnx", weights=weights, size="96x64", out=tmp_path / "ours.onnx")
    with pytest.raises(UserError, match="cannot read back; give the weights"):
        load_checkpoint(tmp_path / "ours.onnx")


def test_evaluate_takes_the_file_and_its_names(intact, tmp_path):
    dataset = squares_dataset(tmp_path / "squares", 4)
    with pytest.raises(UserError, match="class"):
        evaluate(intact, dataset, "all")
    (names := tmp_path / "names.txt").write_text("\n".join([*load_dataset(dataset).class_names, "b", "c"][:CLASSES]))
    assert evaluate(intact, dataset, "all", names=names)["images"] == 4


@pytest.mark.parametrize(("name", "tolerance"), [("yolov5n", 0.1), ("yolov8n-dynamic", 1e-3), ("yolo26n", 1e-3)])
@torch.no_grad()
def test_real_exports_equal_their_checkpoints(data, name, tolerance):
    exported, pickled = (load_checkpoint(data / "weights" / file) for file in (f"{name}.onnx", f"{name[:7]}.pt"))
    images = torch.rand(1, 3, 96, 160, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(exported.network(images), pickled.network(images), atol=tolerance, rtol=0)
    ours, theirs = exported.network.architecture, pickled.network.architecture
    assert [layer.kind for layer in ours.layers].count("conv") == len(pickled.network.convs)
    assert (ours.class_names, exported.size, exported.licence) == (theirs.class_names, "640", "AGPL-3.0")
