"""One optimiser step for any objective: schedule, mixed precision, accumulation, DDP, bad steps and the EMA."""

import copy
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from edge.model.network import Network
from edge.training.batches import Batch, Targets
from edge.training.compute import Compute
from edge.training.recipe import Recipe
from targets.errors import UserError

MAX_BAD_STEPS = 10
_LARGEST_GRADIENT = 10.0
_EMA_SPAN = 0.1  # of the steps so far, until `ema_decay` caps it; so it needs no knowledge of the run's length
_FIRST_LOSS_SCALE = 256.0  # low enough for float16 to settle within MAX_BAD_STEPS

# From the network's input, its outputs and the labels to a mean loss, or a vector of them whose sum is minimised.
Objective = Callable[[Tensor, Sequence[Tensor], Targets], Tensor]

log = logging.getLogger(__name__)


class Diverged(UserError):
    pass


def _floats(network: Network) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


class Optimiser:
    """Trains the parameters of `network` that require gradients, and keeps their moving average in `average`."""

    def __init__(self, network: Network, recipe: Recipe, compute: Compute, precision: str = "auto") -> None:
        self.network = network.to(compute.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.recipe, self.compute, self.dtype = recipe, compute, compute.dtype(precision)
        self.steps = self.bad_steps = 0
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
                module.eval()  # a frozen layer keeps its statistics too
        self._parallel = DistributedDataParallel(network) if compute.processes > 1 else None
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        self._live, self._averaged = _floats(network), _floats(self.average)
        self._statistics = list(network.buffers())
        self._good_statistics = [tensor.clone() for tensor in self._statistics]
        self._trained = {name: tensor for name, tensor in network.named_parameters() if tensor.requires_grad}
        self._inner = self._inner_optimiser()
        self._scaler = torch.GradScaler(compute.device.type, _FIRST_LOSS_SCALE, enabled=self.dtype == torch.float16)

    def _inner_optimiser(self) -> torch.optim.Optimizer:
        recipe, outputs = self.recipe, self.network.architecture.head_outputs
        alike: dict[tuple[float, float], list[Tensor]] = {}
        for name, tensor in self._trained.items():
            decay = recipe.weight_decay if tensor.ndim > 1 else 0.0
            alike.setdefault((decay, recipe.output_rate if name.split(".")[1] in outputs else 1), []).append(tensor)
        groups = [{"params": tensors, "weight_decay": decay, "pace": pace} for (decay, pace), tensors in alike.items()]
        if recipe.optimiser == "sgd":
            return torch.optim.SGD(groups, momentum=recipe.momentum, nesterov=True, foreach=True)
        return torch.optim.AdamW(groups, betas=(recipe.momentum, 0.99), fused=True)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.compute.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def step(self, objective: Objective, batches: Sequence[Batch], progress: float) -> Tensor | None:
        """Learn from `batches` at the rate for `progress` (0 to 1). Gives the loss, or None if the step was skipped."""
        if self._statistics:
            torch._foreach_copy_(self._good_statistics, self._statistics)
        losses = []
        for batch in batches:
            with self._parallel.no_sync() if self._parallel and batch is not batches[-1] else nullcontext():
                losses.append(self._backward(objective, batch))
        self._scaler.unscale_(self._inner)
        # Gradients are the same in every process by now, so all decide alike.
        norm = nn.utils.get_total_norm([p.grad for p in self._trained.values() if p.grad is not None], foreach=True)
        if good := bool(norm.isfinite()):
            if norm > _LARGEST_GRADIENT:
                nn.utils.clip_grads_with_norm_(self._trained.values(), _LARGEST_GRADIENT, norm, foreach=True)
            for group in self._inner.param_groups:
                group["lr"] = self.recipe.rate_at(progress) * group["pace"]
            self._inner.step()
            self.steps, self.bad_steps = self.steps + 1, 0
            weight = max(1 / (1 + _EMA_SPAN * (self.steps - 1)), 1 - self.recipe.ema_decay)
            torch._foreach_lerp_(self._averaged, self._live, weight)
        self._scaler.update()
        self._inner.zero_grad()
        if not good:
            self._skip()
        return torch.stack(losses).mean(0) if good else None

    def _backward(self, objective: Objective, batch: Batch) -> Tensor:
        images = self.network.prepare(torch.from_numpy(batch.pixels).to(self.compute.device, non_blocking=True))
        with self.autocast():
            grids = (self._parallel or self.network)(images)
        loss = objective(images, grids, batch.targets)
        # The published rate and decay are for a sum over the step's images, which DDP would turn into a mean.
        total = loss.sum() * len(images) * self.compute.processes
        # The factor is 1, or NaN for a loss that is not finite, which the gradients then carry to every process.
        self._scaler.scale(total * (1 + 0 * total.detach())).backward()
        return loss.detach()

    def _skip(self) -> None:
        for tensor, good in zip(self._statistics, self._good_statistics, strict=True):
            tensor.copy_(good)
        self.bad_steps += 1
        if self.bad_steps >= MAX_BAD_STEPS:
            raise Diverged(
                f"the loss or its gradient was NaN or infinite for {MAX_BAD_STEPS} steps running, so training stopped "
                "with its checkpoints intact; lower learning_rate, or set precision: float32, in a --hyp file"
            )
        if not self._scaler.is_enabled():  # float16 overflows now and then by design
            log.warning("Skipped a step whose loss or gradient was NaN or infinite")

    def state(self) -> dict[str, Tensor]:
        """All that `restore` needs to carry on exactly."""
        state = {f"network/{name}": tensor for name, tensor in self.network.state_dict().items()}
        state |= {f"average/{name}": tensor for name, tensor in self.average.state_dict().items()}
        for name, parameter in self._trained.items():
            state |= {f"{name}/{key}": tensor for key, tensor in self._inner.state.get(parameter, {}).items()}
        scaler = self._scaler.state_dict()
        counts = self.steps, self.bad_steps, scaler.get("scale", _FIRST_LOSS_SCALE), scaler.get("_growth_tracker", 0)
        return state | {"optimiser/counts": torch.tensor(counts, dtype=torch.float64)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        groups: dict[str, dict[str, Tensor]] = {}
        for path, tensor in state.items():
            group, key = path.split("/")
            groups.setdefault(group, {})[key] = tensor
        self.network.load_state_dict(groups["network"])
        self.average.load_state_dict(groups["average"])
        for name, parameter in self._trained.items():
            # The fused kernel walks memory in order, so moments must be laid out as their parameter is.
            self._inner.state[parameter] = {
                key: torch.empty_like(parameter).copy_(tensor)
                if tensor.ndim
                else tensor.to(parameter.device, copy=True)
                for key, tensor in groups.get(name, {}).items()
            }
        steps, bad_steps, scale, growth = groups["optimiser"]["counts"].tolist()
        self.steps, self.bad_steps = int(steps), int(bad_steps)
        self._scaler.load_state_dict(self._scaler.state_dict() | {"scale": scale, "_growth_tracker": int(growth)})
