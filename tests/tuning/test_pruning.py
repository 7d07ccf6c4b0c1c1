import pytest
import torch

from calibration.calibrate import as_tensors
from calibration.graph import Graph
from calibration.sensitivity import measure_layers
from converters.tuning.coupling import prunable_groups
from converters.tuning.pruned import as_network, cut, refitted
from converters.tuning.slimming import VECTOR_WIDTH, Costs, Slimming, choose_slimming, rank_channels
from converters.tuning.tune import prune
from converters.writers.rewrites import with_sparse_branches
from edge.detection.images import list_images, read_image
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE, Builder, Layer
from edge.model.catalogue import MODELS
from edge.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from edge.model.network import Network
from tests.toy import random_scenes

SIZE = Size(128, 128)


def test_a_channel_that_others_explain_is_ranked_last():
    first, second = torch.randn(2, 500, generator=torch.Generator().manual_seed(0))
    order, unexplained = rank_channels(torch.stack([3 * first, 3.1 * first, second]).cov())
    assert order[1] == 2 and unexplained[1] == pytest.approx(1, abs=0.2) and unexplained[2] < 1e-4


def every_kind():
    net = Builder()

    def grouped(name, source, groups):
        window = {"kernel": (3, 3), "padding": (1, 1, 1, 1), "activation": "silu", "norm": True}
        return net.append(Layer(name, "conv", (source,), net.channels(source), groups=groups, **window))

    def halves(name, source):
        return [net.slice(f"{name}{n}", source, 16 * n, 16) for n in range(2)]

    stem = net.conv("stem", IMAGE, 32, 4, 4)
    left, right = halves("half", net.conv("split", grouped("depthwise", stem, 32), 32))
    joined = net.concat("joined", left, net.add("sum", right, net.conv("residual", right, 16)))
    source = net.conv("before_groups", grouped("after_concat", net.pool("pool", joined, 3), 32), 32)
    source = net.conv("mixer", grouped("groups", source, 4), 32)
    attended = net.attention("attention", *(net.conv(name, source, 16) for name in "qkv"))
    both = net.concat("both", attended, net.conv("added_concat", source, 16))
    source = net.concat("pair", net.conv("first", net.add("total", both, net.conv("bypass", source, 32)), 16), left)
    source = net.rearrange(
        "blocks", net.conv("before_blocks", net.slice("part1", source, 16, 16), 16), "space_to_depth"
    )
    net.anchor_head(net.conv("last", source, 32), [(8, 8)], 2)
    network = Network(net.finish("every", ["a", "b"]))
    with torch.no_grad():
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                for tensor in (module.weight, module.bias, module.running_mean, module.running_var):
                    tensor.uniform_(0.5, 1.5)
    return network.eval()


def outputs_of(network, canvas):
    with torch.no_grad():
        return torch.cat([grid.flatten() for grid in network(network.prepare(canvas.permute(0, 2, 3, 1)))])


def test_channels_that_nothing_uses_go_without_a_trace_through_every_kind_of_layer():
    torch.manual_seed(0)
    network = every_kind()
    groups = prunable_groups(Graph.of(network), ())
    assert sorted(map(sorted, groups)) == [
        ["depthwise", "stem"],
        ["first"],
        ["half0"],
        ["half1", "residual", "sum"],
        ["last"],
        ["mixer"],
        ["part1"],
    ]
    slimming, graph = Slimming(), Graph.of(network)
    for group in groups:
        slimming.kept |= dict.fromkeys(group, torch.randperm(graph.by_name[group[0]].channels)[:11].sort()[0])
    del slimming.kept["part1"]  # a choice of channels, with no weights of its own to silence
    for name, conv in network.convs.items():
        parts = [("half0", 0), ("half1", 16)] if name == "split" else [(name, 0)]
        kept = torch.cat([slimming.channels(graph, part) + start for part, start in parts])
        if conv.norm:
            silenced = ~torch.isin(torch.arange(conv.layer.channels), kept)
            conv.norm.weight.data[silenced] = conv.norm.bias.data[silenced] = 0

    graph, canvases = Graph.of(network), as_tensors(random_scenes(2, 64, 64), [Size(64, 64)])
    statistics = measure_layers(graph, canvases, torch.Generator().manual_seed(0))
    for slim in (cut(graph, slimming), refitted(graph, slimming, canvases, statistics)):
        pruned = as_network(slim, slimming, network)
        assert pruned.conv("depthwise").conv.weight.shape == (11, 1, 3, 3)
        assert pruned.conv("after_concat").conv.groups == 22
        torch.testing.assert_close(outputs_of(pruned, canvases[0]), outputs_of(network, canvases[0]), atol=0.01, rtol=0)


def test_dense_layers_stay_whole():
    torch.manual_seed(0)
    network = Network(MODELS["yolov1"](["a", "b"], width=0.0625).sized_for("128x128")).eval()
    graph, canvases = Graph.of(network), as_tensors(random_scenes(2, *SIZE), [SIZE])
    statistics = measure_layers(graph, canvases, torch.Generator().manual_seed(0))
    slimming = choose_slimming(graph, statistics, by_arithmetic(graph), 10)
    pruned = as_network(refitted(graph, slimming, canvases, statistics), slimming, network)
    assert pruned.architecture.layers[-2:] == network.architecture.layers[-2:] and slimming.kept
    torch.testing.assert_close(pruned.conv("head0").state_dict(), network.conv("head0").state_dict())


def by_arithmetic(graph):
    work = graph.multiply_adds(SIZE)
    return Costs({name: count / sum(work.values()) for name, count in work.items()}, {})


@pytest.mark.parametrize("name", ["yolov5n.pt", "yolov8n.pt", "yolo26n.pt"])
def test_real_weights_meet_their_budget_and_refitting_brings_them_closer(name, data, tmp_path):
    network = load_checkpoint(data / "weights" / name).network
    graph = with_sparse_branches(Graph.of(network))
    canvases = as_tensors([*map(read_image, list_images(data / "coco-train")[:3])], [SIZE])
    statistics = measure_layers(graph, canvases, torch.Generator().manual_seed(0))
    exact = outputs_of(network, canvases[0])
    same = as_network(cut(graph, Slimming()), Slimming(), network)
    torch.testing.assert_close(outputs_of(same, canvases[0]), exact, atol=0.01, rtol=0)

    slimming = choose_slimming(graph, statistics, by_arithmetic(graph), 1.5)
    graphs = cut(graph, slimming), refitted(graph, slimming, canvases, statistics)
    raw, fitted = (as_network(each, slimming, network) for each in graphs)
    save_checkpoint(Checkpoint(fitted), tmp_path / "pruned.safetensors")
    fitted = load_checkpoint(tmp_path / "pruned.safetensors").network
    work = [sum(with_sparse_branches(Graph.of(each)).multiply_adds(SIZE).values()) for each in (fitted, network)]
    assert work[0] / work[1] == pytest.approx(0.655, abs=0.015)
    lost = [len(kept) for name, kept in slimming.kept.items() if len(kept) < graph.by_name[name].channels]
    assert lost and not any(count % VECTOR_WIDTH for count in lost)
    errors = [(outputs_of(each, canvases[0]) - exact).square().mean() for each in (fitted, raw)]
    assert errors[0] < errors[1] / 2


def test_every_kind_of_layer_can_be_timed_and_pruned():
    network = every_kind()
    pruned = prune(network, random_scenes(2, 64, 64), [Size(64, 64)], Size(64, 64), 10)
    assert pruned.conv("stem").layer.channels == VECTOR_WIDTH and pruned.conv("groups").layer.channels == 32
