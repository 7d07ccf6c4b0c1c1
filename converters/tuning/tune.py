"""A whole tuning: slim the model, distil into it, check it on held-out frames, and publish it if it is good enough."""

import json
import logging
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from calibration.calibrate import as_tensors
from calibration.graph import Graph
from calibration.images import Files, open_source
from calibration.sensitivity import measure_layers
from converters.inputs import default_calibration
from converters.tuning.distillation import distil
from converters.tuning.frames import read_frames
from converters.tuning.settings import Settings
from converters.tuning.slimming import choose_slimming
from converters.tuning.student import as_network, cut, slimmed_graph
from converters.tuning.timing import inference_seconds, measure_costs
from edge.cli import comma_separated
from edge.data import Sample
from edge.detection.boxes import Detections
from edge.detection.classes import class_ids_of
from edge.detection.decoding import Selection
from edge.detection.images import read_image
from edge.detection.shapes import DEFAULT_SIZE, Size, best_size, input_sizes
from edge.evaluation.metrics import CONVERTED_CONF, REFERENCE_CONF, score
from edge.model.checkpoint import load_checkpoint, save_checkpoint
from edge.model.locations import BEST, RUNS, locate_weights
from edge.model.network import Network
from edge.model.predictor import Predictor
from edge.training.compute import open_compute
from edge.training.run_folder import new_folder, refuse_used
from edge.training.start import inherit, with_classes
from targets.errors import UserError

REPORT = "tuning.json"
SAMPLED_FRAMES = 48
_ATTEMPTS = 4
_CHECK_SHARE = 0.04  # of the time budget, kept for the check at the end

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuned:
    """Scores are in percent, with the original's detections on the held-out frames as the truth."""

    checkpoint: str
    size: str
    original_ms: float  # INT8 inference on one thread of this machine
    tuned_ms: float
    steps: int
    held_out_frames: int
    original_boxes: int
    recall: float
    precision: float
    agreement: float

    def summary(self) -> str:
        return (
            f"Speed: {self.original_ms / self.tuned_ms:.2f} times the original's "
            f"({self.tuned_ms:.1f} against {self.original_ms:.1f} ms; OpenVINO INT8, one thread, {self.size})\n"
            f"Against its {self.original_boxes} boxes on {self.held_out_frames} held-out frames: "
            f"recall {self.recall:.1f}%, precision {self.precision:.1f}%, agreement {self.agreement:.1f}\n"
            f"Checkpoint: {self.checkpoint}"
        )


def _slimmed(teacher: Network, frames: Files, sizes: Sequence[Size], size: Size, speedup: float) -> Network:
    graph, architecture = Graph.of(teacher), teacher.architecture
    canvases = as_tensors(list(frames.read(SAMPLED_FRAMES, tuple(sizes))), sizes)
    statistics = measure_layers(graph, canvases, torch.Generator().manual_seed(0))
    costs, planned = measure_costs(graph, size), speedup
    for _ in range(_ATTEMPTS):  # narrow layers run less efficiently than the plan assumes
        slimming = choose_slimming(graph, statistics, costs, planned)
        before, after = inference_seconds([graph, cut(graph, slimming)], size)
        if before / after > 0.98 * speedup:
            break
        planned *= (speedup * after / before) ** 1.2
    slim = slimmed_graph(graph, slimming, canvases, statistics)
    work = [sum(each.multiply_adds(size).values()) for each in (slim, graph)]
    log.info("Keeping %.0f%% of the arithmetic, with ReLU in %d layers", 100 * work[0] / work[1], len(slimming.relu))
    return as_network(slim, f"{architecture.name}-tuned", architecture.class_names)


def _narrowed(network: Network, class_ids: Sequence[int]) -> Network:
    architecture = network.architecture
    narrow = Network(with_classes(architecture, [architecture.class_names[index] for index in class_ids]))
    inherit(narrow, network)
    return narrow


def _detect(
    network: Network, samples: Sequence[Sample], sizes: Sequence[Size], selection: Selection
) -> list[Detections]:
    predictor = Predictor(network, sizes, selection)
    return [predictor(read_image(sample.image)) for sample in samples]


def tune(settings: Settings) -> Tuned:
    deadline = time.monotonic() + settings.minutes * 60 * (1 - _CHECK_SHARE)
    if settings.out:
        refuse_used(settings.out)
        settings.out.mkdir(parents=True, exist_ok=True)  # a wrong path should fail now, not after the training
    weights, _ = locate_weights(settings.weights)
    original = load_checkpoint(weights)
    teacher, architecture = original.network, original.network.architecture
    if any(head.rule != "yolov5" for head in architecture.heads):
        raise UserError(f"{weights} is not a YOLOv5 model, and only those can be tuned; convert it as it is")
    names = architecture.class_names
    class_ids = sorted(set(class_ids_of(comma_separated(settings.classes), names))) or list(range(len(names)))
    size_text = settings.size or original.size or DEFAULT_SIZE
    sizes = input_sizes(size_text, architecture.size_multiple)
    source = open_source(settings.calib or default_calibration(weights, original, official=False))

    with tempfile.TemporaryDirectory() as scratch, open_compute(settings.device) as compute:
        learn, held_out = read_frames(source, sizes, Path(scratch))
        truth = _detect(teacher, held_out, sizes, Selection(REFERENCE_CONF, class_ids=tuple(class_ids)))
        if not any(map(len, truth)):
            raise UserError(f"the model finds nothing in the held-out frames of {source.path}; record a busier time")
        size = Counter(best_size(sample.size, sizes) for sample in learn).most_common(1)[0][0]
        frames = Files(source.path, [sample.image for sample in learn])
        student = _narrowed(_slimmed(teacher, frames, sizes, size, settings.speedup), class_ids)
        before, after = inference_seconds([Graph.of(teacher), Graph.of(student)], size)
        student, steps = distil(student, teacher, class_ids, learn, sizes, compute, deadline - time.monotonic())
        found = _detect(student, held_out, sizes, Selection(CONVERTED_CONF))

    scores = score(truth, [replace(each, class_ids=np.array(class_ids)[each.class_ids]) for each in found])
    percents = 100 * scores.recall, 100 * scores.precision, 100 * scores.map
    if min(percents[:2]) < settings.floor:
        raise UserError(
            f"the tuned model has recall {percents[0]:.1f}% and precision {percents[1]:.1f}%, under the floor of "
            f"{settings.floor:g}%, so it was not kept; give more --minutes, less --speedup, or fewer --classes"
        )
    out = settings.out or new_folder(RUNS / "tune")
    times = 1000 * before, 1000 * after
    tuned = Tuned(str(out / BEST), str(size), *times, steps, len(held_out), sum(map(len, truth)), *percents)
    save_checkpoint(
        replace(original, network=student, size=size_text, recording=str(source.path.resolve())), out / BEST
    )
    (out / REPORT).write_text(json.dumps(asdict(tuned), indent=1), encoding="utf-8")
    return tuned
