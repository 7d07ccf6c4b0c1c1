"""Score a bundle, a checkpoint or another program's model on a labelled dataset, with the COCO metrics."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from edge.cli import Parser, run_command, user_path
from edge.detection.bundle import read_bundle
from edge.detection.decoding import Selection
from edge.detection.detector import Detector
from edge.detection.shapes import DEFAULT_SIZE
from targets import TARGETS
from targets.errors import UserError, install_command, require_range

if TYPE_CHECKING:
    from edge.evaluation.scoring import Model

WORST_IMAGES = 20
_MODELS = "a bundle, a run or its checkpoint, a .pt, an .onnx, Darknet's .weights or an official name such as yolo26n"

log = logging.getLogger(__name__)


class Opened(NamedTuple):
    make: Callable[[int], "Model"]  # a copy with so many threads
    fingerprint: str | None  # of its training images
    trained_on: str | None


def _open_bundle(folder: Path, size: str | None, runtime: str | None, names: Path | None) -> Opened:
    if names:
        raise UserError("a bundle has its names; leave --names out, or convert again with it")
    bundle = read_bundle(folder).at_size(size)
    trained = bundle.origin.get("fingerprint"), bundle.origin.get("dataset")
    return Opened(lambda threads: Detector(bundle, runtime=runtime, threads=threads), *trained)


def _open_checkpoint(path: Path, size: str | None, runtime: str | None, names: Path | None) -> Opened:
    if runtime:
        raise UserError("a checkpoint runs in torch; leave --runtime out, or give a bundle")
    try:
        import torch
    except ModuleNotFoundError as error:
        raise UserError(f"a checkpoint needs torch; give a bundle, or run: {install_command('train')}") from error
    from edge.model.checkpoint import load_checkpoint
    from edge.model.predictor import Predictor

    checkpoint = load_checkpoint(path, names)
    for note in checkpoint.notes:
        log.info("%s", note)
    network = checkpoint.network.to("cuda" if torch.cuda.is_available() else "cpu")
    sizes = network.architecture.input_sizes(size or checkpoint.size or DEFAULT_SIZE)

    def make(threads: int) -> Predictor:
        torch.set_num_threads(threads)
        return Predictor(network, sizes, Selection())

    return Opened(make, checkpoint.fingerprint, checkpoint.dataset)


def _open(model: Path, size: str | None, runtime: str | None, names: Path | None) -> Opened:
    from edge.model.locations import locate_weights

    if (weights := locate_weights(model)[0]).is_file():
        return _open_checkpoint(weights, size, runtime, names)
    if model.is_dir():
        return _open_bundle(model, size, runtime, names)
    raise UserError(f"there is no model {model}; give {_MODELS}")


def evaluate(
    model: Path,
    data: Path,
    split: str = "val",
    size: str | None = None,
    runtime: str | None = None,
    names: Path | None = None,
    conf: float = Selection.conf,
    pictures: Path | None = None,
    worst: int = WORST_IMAGES,
) -> dict[str, Any]:
    """What `--json` prints."""
    from edge.data import load_dataset
    from edge.data.provenance import scoring_samples
    from edge.evaluation.metrics import LEAST_CONF
    from edge.evaluation.mistakes import earlier_pictures, write_worst
    from edge.evaluation.results import result_of
    from edge.evaluation.scoring import EvaluationSet, Workers, log_problems
    from edge.evaluation.thresholds import CHOICES, match_all

    require_range("conf", conf, LEAST_CONF, 1)
    require_range("worst", worst, 1, 999)
    if pictures:
        earlier_pictures(pictures)  # a refusal should come before the work
    make, fingerprint, trained_on = _open(model, size, runtime, names)
    workers, dataset = Workers(make), load_dataset(data)
    log_problems(dataset)
    samples = scoring_samples(dataset, split, fingerprint, trained_on)
    evaluation = EvaluationSet(dataset, samples, workers.class_names)
    found, deployed = evaluation.detect(workers, conf=min(conf, CHOICES[0]))
    matched = match_all(evaluation.samples, deployed)
    result = result_of(evaluation, found, matched, workers.class_names, conf)
    if pictures:
        entries = write_worst([image.above(conf) for image in matched], workers.class_names, pictures, worst)
        result |= {"pictures": str(pictures), "worst": entries}
    return result


def main() -> None:
    parser = Parser(prog="edge-yolo evaluate", description=__doc__)
    parser.add_argument("--model", type=user_path, required=True, help=_MODELS)
    parser.add_argument(
        "--names", type=user_path, metavar="FILE", help="class names, one a line (default: the model's)"
    )
    parser.add_argument("--data", type=user_path, required=True, help="a labelled dataset's folder or file")
    parser.add_argument("--split", choices=("train", "val", "test", "all"), default="val", help="default: val")
    parser.add_argument("--size", help="the model's input, as 640 or 640x384 (default: its own)")
    parser.add_argument("--runtime", choices=TARGETS, help="onnx runs a jetson bundle on the CPU")
    parser.add_argument(
        "--conf",
        type=float,
        default=Selection.conf,
        help="the threshold for precision, recall and pictures (default: 0.25)",
    )
    parser.add_argument(
        "--pictures", type=user_path, metavar="DIR", help="write the worst images, with misses and false alarms marked"
    )
    parser.add_argument("--worst", type=int, default=WORST_IMAGES, metavar="N", help="how many of those (default: 20)")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with scores as fractions of 1")
    options = vars(parser.parse_args())

    from edge.evaluation.results import as_table

    show = json.dumps if options.pop("json") else as_table
    print(show(evaluate(**options)))


if __name__ == "__main__":
    run_command(main, "evaluate")
