import pytest
import torch

from calibration.graph import Graph, Weights, gate_name
from calibration.rounding import Regression, round_kernel
from converters.writers.rewrites import widen_stem
from edge.model.architecture import IMAGE, Builder
from edge.model.network import Network


@pytest.fixture
def canvas():
    return torch.randint(256, (1, 64, 96, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def test_folding_leaves_float_results_unchanged(coco_network, canvas):
    graph = Graph.of(coco_network)
    outputs = graph.run(canvas.permute(0, 3, 1, 2).float())
    for head, expected in zip(graph.heads, coco_network(coco_network.prepare(canvas)), strict=True):
        torch.testing.assert_close(outputs[head.name], expected, atol=1e-3, rtol=0)
        torch.testing.assert_close(outputs[gate_name(head)], expected[:, 4::85], atol=1e-3, rtol=0)


def test_the_wide_stem_leaves_float_results_unchanged(coco_network, canvas):
    graph = Graph.of(coco_network)
    wide = widen_stem(graph).run(canvas.reshape(1, 64, 48, 6).permute(0, 3, 1, 2).float())
    torch.testing.assert_close(wide["head0"], graph.run(canvas.permute(0, 3, 1, 2).float())["head0"], atol=1e-3, rtol=0)


@pytest.mark.parametrize(("kernel", "stride"), [(3, 2), (7, 2), (2, 2), (5, 4)])
def test_a_stem_of_any_kernel_widens(canvas, kernel, stride):
    net = Builder()
    net.anchor_head(net.conv("stem", IMAGE, 8, kernel, stride), [(8, 8)], 1)
    graph = Graph.of(Network(net.finish("stem", ["a"])))
    wide = widen_stem(graph).run(canvas.reshape(1, 64, 48, 6).permute(0, 3, 1, 2).float())
    torch.testing.assert_close(wide["stem"], graph.run(canvas.permute(0, 3, 1, 2).float())["stem"], atol=1e-4, rtol=0)


def correlated(columns):
    torch.manual_seed(0)
    return torch.randn(4000, 6) @ torch.randn(6, columns) + 0.1 * torch.randn(4000, columns) + 50


def test_the_refit_undoes_a_change_of_its_input():
    inputs, kernel, bias = correlated(16), torch.randn(4, 16, 1, 1), torch.randn(4)
    targets, given = inputs @ kernel.flatten(1).T + bias, inputs * 0.9 + 3
    regression = Regression(Weights(kernel, bias), 1)
    regression.add(given[None], targets[None], torch.ones(len(inputs)))
    fitted = regression.weights(regression.solve()[0])
    before = (given @ kernel.flatten(1).T + bias - targets).std(0).mean()
    assert (given @ fitted.kernel.flatten(1).T + fitted.bias - targets).abs().mean() < 0.15 * before


def test_error_feedback_beats_plain_rounding():
    inputs, kernel = correlated(96) - 50, torch.randn(8, 96)
    integers, steps = (part[0] for part in round_kernel(kernel[None], inputs.T.cov().double()[None], 96, False))
    plain = (kernel / steps[:, None]).round()
    errors = [(inputs @ (each * steps[:, None] - kernel).T).norm() for each in (integers, plain)]
    assert integers.abs().max() <= 127 and errors[0] < 0.5 * errors[1]


@pytest.mark.parametrize("channels", [3, 16])
def test_no_two_neighbouring_products_can_overflow_16_bits(channels):
    inputs = correlated(9 * channels)
    integers, _ = round_kernel(
        torch.randn(1, 64, 9 * channels).sign(), inputs.T.cov().double()[None], channels, saturates=True
    )
    pairs = integers[0].unfold(1, 2, 1 if channels % 2 else 2)
    assert 255 * pairs.clamp(min=0).sum(2).max() < 2**15 and 255 * pairs.clamp(max=0).sum(2).min() >= -(2**15)
