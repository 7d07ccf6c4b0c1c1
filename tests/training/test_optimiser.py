import copy

import numpy as np
import pytest
import torch

from edge.training.batches import Targets
from edge.training.compute import Compute, open_compute
from edge.training.heads import detection_loss, training_of
from edge.training.hyperparameters import Hyperparameters
from edge.training.optimiser import MAX_BAD_STEPS, Diverged, Optimiser
from edge.training.recipe import default_epochs, recipe_for
from edge.training.start import freeze
from targets.errors import UserError
from tests.training.conftest import noise_batch, small_network

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
PRECISIONS = [
    *(("cpu", precision) for precision in ("float32", "bfloat16", "float16")),
    *(pytest.param("cuda", precision, marks=needs_gpu) for precision in ("float32", "auto", "float16")),
]
HEADS = small_network().architecture.heads


def objective(_images, grids, targets: Targets):
    return detection_loss(HEADS, grids, targets, Hyperparameters())


def make(device="cpu", precision="float32", network=None, **hyper):
    recipe = recipe_for(Hyperparameters(**hyper), 200, 50, 30)
    return Optimiser(network or small_network(), recipe, Compute(torch.device(device)), precision)


def snapshot(optimiser):
    return {name: tensor.clone() for name, tensor in optimiser.state().items() if name != "optimiser/counts"}


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def test_the_rate_warms_up_and_then_falls_along_a_cosine():
    recipe = recipe_for(Hyperparameters(learning_rate=0.1, warmup=0.2, final_rate=0.1), 200, 50, 30)
    rates = [recipe.rate_at(progress) for progress in (0, 0.1, 0.2, 0.4, 0.6, 1, 1.5)]
    assert rates == pytest.approx([0, 0.05, 0.1, 0.01 + 0.09 * (1 + 0.5**0.5) / 2, 0.055, 0.01, 0.01])


def test_defaults_follow_the_dataset_s_size():
    small, coco = recipe_for(Hyperparameters(), 300, 60, 12), recipe_for(Hyperparameters(), 118_000, 5000, 300)
    assert (small.optimiser, small.warmup) == ("adamw", 0.1) and small.images_per_step <= 16
    assert (coco.optimiser, coco.learning_rate, coco.momentum, coco.weight_decay) == ("sgd", 0.01, 0.937, 0.0005)
    assert (coco.images_per_step, coco.warmup, coco.validate_every) == (64, 3 / 300, 1)
    assert (
        default_epochs(300, pretrained=False)
        > default_epochs(300, pretrained=True)
        > default_epochs(9000, pretrained=True)
    )


@pytest.mark.parametrize(("device", "precision"), PRECISIONS)
def test_the_loss_falls_in_every_precision(device, precision):
    optimiser = make(device, precision)
    losses = [optimiser.step(objective, [noise_batch(0)], 0.2) for _ in range(25)]
    taken = [loss.sum().item() for loss in losses if loss is not None]
    assert taken[-1] < 0.6 * taken[0]
    assert all(parameter.dtype == torch.float32 for parameter in optimiser.network.parameters())


def test_any_objective_will_do():
    teacher, optimiser = small_network(seed=1), make()

    def imitation(images, grids, _targets):
        return (grids[0] - teacher(images)[0].detach()).square().mean()

    losses = [optimiser.step(imitation, [noise_batch(0)], 0.2).item() for _ in range(20)]
    assert losses[-1] < losses[0] / 2


def test_accumulating_two_batches_equals_one_of_both():
    def after(batches):
        network = small_network()
        freeze(network, 4)  # or batch norm would tell them apart
        optimiser = make(network=network, optimiser="sgd")
        optimiser.step(lambda _, grids, __: grids[0].square().mean(), batches, 0.5)
        return network.conv("head0").conv.weight

    halves = [noise_batch(0), noise_batch(1)]
    whole = halves[0]._replace(pixels=np.concatenate([half.pixels for half in halves]))
    assert torch.allclose(after(halves), after([whole]), atol=1e-7)
    assert not torch.allclose(after(halves), after(halves[:1]), atol=1e-7)


def test_only_convolution_weights_decay():
    optimiser = make(weight_decay=0.5)
    before = {name: parameter.clone() for name, parameter in optimiser.network.named_parameters()}
    optimiser.step(lambda _, grids, __: 0 * grids[0].sum(), [noise_batch(0)], 0.5)
    changed = {name for name, now in optimiser.network.named_parameters() if not torch.equal(now, before[name])}
    assert changed == {name for name in before if name.endswith("conv.weight")}


@pytest.mark.parametrize(("steps", "decay"), [(0, 0), (10, 0.5), (990, 0.99), (10**7, 0.9999)])
def test_the_average_is_ramped_in(steps, decay):
    optimiser = make()
    optimiser.steps = steps
    averaged = optimiser.average.conv("layer0").norm.weight.fill_(0)
    optimiser.step(objective, [noise_batch(0)], 0.5)
    assert torch.allclose(averaged, (1 - decay) * optimiser.network.conv("layer0").norm.weight, rtol=1e-3)


@pytest.mark.parametrize("fault", ["activations", "loss"])
def test_one_bad_step_leaves_no_trace_and_a_run_of_them_stops(fault):
    optimiser = make()
    optimiser.step(objective, [noise_batch(0)], 0.5)
    good = snapshot(optimiser)

    def bad_step():
        if fault == "loss":  # its gradient is finite
            return optimiser.step(lambda *arguments: objective(*arguments) + torch.inf, [noise_batch(1)], 0.5)
        with optimiser.network.register_forward_pre_hook(lambda _, inputs: inputs[0] * torch.nan):
            return optimiser.step(objective, [noise_batch(1)], 0.5)

    for _ in range(MAX_BAD_STEPS - 1):
        assert bad_step() is None
    assert same(snapshot(optimiser), good)
    assert optimiser.step(objective, [noise_batch(0)], 0.5) is not None
    assert bad_step() is None
    with pytest.raises(Diverged, match="learning_rate"):
        [bad_step() for _ in range(MAX_BAD_STEPS - 1)]


@pytest.mark.parametrize("kind", ["adamw", "sgd"])
@pytest.mark.parametrize(("device", "precision"), PRECISIONS)
def test_a_restored_optimiser_takes_the_same_step(device, precision, kind):
    first, second = (make(device, precision, small_network(seed=seed), optimiser=kind) for seed in range(2))
    for seed in range(3):
        first.step(objective, [noise_batch(seed)], 0.5)
    second.restore({name: tensor.cpu().contiguous() for name, tensor in first.state().items()})
    for optimiser in (first, second):
        optimiser.step(objective, [noise_batch(9)], 0.5)
    tolerance = 0 if device == "cpu" else 1e-3
    torch.testing.assert_close(first.state(), second.state(), atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("name", ["tpu", "0,1", "cuda:99"])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(UserError, match="cpu"), open_compute(name):
        pass


def test_a_cpu_without_bfloat16_trains_in_float32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert Compute(torch.device("cpu")).dtype("auto") == torch.float32


def test_later_heads_step_gently_on_few_images_but_for_their_outputs():
    network = small_network(head="bins")
    rates, before = training_of(network.architecture.heads).adamw_rates, copy.deepcopy(network)
    assert [rates(images)[0] for images in (5, 100, 5000)] == pytest.approx([1e-4, 2.5e-4, 1e-3])
    assert recipe_for(Hyperparameters(learning_rate=0.01), 5, 5, 10, adamw_rates=rates(5)).output_rate == 1
    recipe = recipe_for(Hyperparameters(warmup=0), 100, 10, 10, adamw_rates=rates(100))
    optimiser = Optimiser(network, recipe, Compute(torch.device("cpu")), "float32")
    optimiser.step(lambda _, grids, __: grids[0].square().mean(), [noise_batch(0)], 0)
    # Adam's first step is its rate.
    for name, rate in (("convs.layer3.norm.bias", 2.5e-4), ("convs.head0_class.conv.bias", 3e-3)):
        moved = network.get_parameter(name) - before.get_parameter(name)
        assert moved.abs().max().item() == pytest.approx(rate, rel=0.01)
