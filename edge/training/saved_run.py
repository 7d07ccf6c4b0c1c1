"""What resuming needs, in one safetensors file: the job, the history and the optimiser's state."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from edge.model.architecture import Architecture
from edge.model.checkpoint import read_header
from edge.model.network import Network, network_with
from edge.scratch import write_atomically
from edge.training.job import Job
from edge.training.loop import Epoch, Trainer
from targets.errors import UserError, first_line

FORMAT_VERSION = 2
RESUME = "resume.safetensors"
_HEADER_KEY = "edge-yolo-run"


@dataclass(frozen=True)
class SavedRun:
    job: Job
    network: Network
    licence: str | None
    data_digest: str
    history: list[Epoch]
    state: Mapping[str, Tensor]


def save_run(trainer: Trainer, licence: str | None, data_digest: str, folder: Path) -> None:
    job = trainer.job.model_copy(update={"data": trainer.data.dataset.path, "epochs": trainer.epochs})
    header = {
        "format_version": FORMAT_VERSION,
        "job": job.model_dump(mode="json"),
        "architecture": asdict(trainer.optimiser.network.architecture),
        "licence": licence,
        "fingerprint": data_digest,
        "history": [vars(epoch) for epoch in trainer.history],
    }
    tensors = {name: tensor.cpu().contiguous() for name, tensor in trainer.optimiser.state().items()}
    write_atomically(folder / RESUME, safetensors.torch.save(tensors, {_HEADER_KEY: json.dumps(header)}))


def load_run(folder: Path) -> SavedRun:
    path = folder / RESUME
    if not path.is_file():
        raise UserError(f"{folder} has no {RESUME}; give the folder of a run that finished at least one epoch")
    try:
        header = read_header(path, _HEADER_KEY, FORMAT_VERSION)
        job = Job.model_validate({"split_version": 1, **header["job"]})  # format 1 did not store it
        architecture = Architecture.from_json(header["architecture"])
        history = [Epoch(**epoch) for epoch in header["history"]]
        state = safetensors.torch.load(path.read_bytes())  # not mapped, as the file will be replaced
        own = {name.removeprefix("network/"): tensor for name, tensor in state.items() if name.startswith("network/")}
        network = network_with(architecture, own)
        return SavedRun(job, network, header["licence"], header["fingerprint"], history, state)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UserError(
            f"{path} is damaged ({first_line(error)}); copy it again, or start a run with --weights last.safetensors"
        ) from error
