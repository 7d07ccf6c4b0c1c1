"""Where training runs: the device, its precision, and the other processes that torchrun started."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

from targets.errors import UserError
from targets.heap import keep_freed_memory

_LONGEST_WAIT = timedelta(hours=2)  # the others wait while the first process validates


@dataclass(frozen=True)
class Compute:
    device: torch.device
    rank: int = 0
    processes: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the one process that validates, logs and writes."""
        return self.rank == 0

    def dtype(self, precision: str) -> torch.dtype:
        """The type for mixed precision. Emulated bfloat16 is slower than float32, so `auto` asks for the real thing."""
        if precision != "auto":
            chosen: torch.dtype = getattr(torch, precision)
            return chosen
        if self.device.type == "cuda":
            return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        # The second check follows ONEDNN_MAX_CPU_ISA; alone it would also pass plain AVX-512, which emulates.
        native = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        return torch.bfloat16 if native else torch.float32

    def mean(self, values: Tensor) -> Tensor:
        """The mean over all processes, each of which must call this."""
        if self.processes > 1:
            values = values.to(self.device) / self.processes
            distributed.all_reduce(values)
        return values

    def any(self, flag: bool) -> bool:
        return bool(self.mean(torch.tensor(float(flag))))


def _device(name: str | None) -> torch.device:
    name = (name or ("cuda" if torch.cuda.is_available() else "cpu")).lower()
    if name == "cpu":
        return torch.device(name)
    match = re.fullmatch(r"cuda|(?:cuda:)?(\d{1,3})", name)
    if not match:
        raise UserError(f"device {name!r} is not understood; use cpu, cuda or cuda:N, and torchrun for several GPUs")
    index = int(match[1] or 0) + int(os.environ.get("LOCAL_RANK", 0))
    if index >= torch.cuda.device_count():
        raise UserError(f"there is no GPU {index}, as torch sees {torch.cuda.device_count()}; use --device cpu")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


@contextmanager
def open_compute(device_name: str | None = None) -> Iterator[Compute]:
    """Choose the device, by default a GPU if there is one, and join the process group if torchrun set one up."""
    keep_freed_memory()  # or each step would fault the pages of its activations in again
    device = _device(device_name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Compute(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_LONGEST_WAIT)
    try:
        yield Compute(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
