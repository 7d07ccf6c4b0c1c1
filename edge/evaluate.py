"""Score a bundle, a checkpoint or another program's model on a labelled dataset, with the COCO metrics."""

import json
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from edge.cli import Parser, run_command, user_path
from edge.detection.bundle import read_bundle
from edge.detection.decoding import Selection
from edge.detection.detector import Detector
from targets import TARGETS
from targets.errors import UserError, install_command

if TYPE_CHECKING:
    from edge.evaluation.scoring import Model

_MODELS = "a bundle's folder, a checkpoint, a .pt, an .onnx, Darknet's .weights or an official name such as yolo26n"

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
    from edge.model.locations import locate_weights

    if not (path := locate_weights(path)[0]).is_file():
        raise UserError(f"there is no model {path}; give {_MODELS}")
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
    sizes = network.architecture.input_sizes(size or checkpoint.size or "640")

    def make(threads: int) -> Predictor:
        torch.set_num_threads(threads)
        return Predictor(network, sizes, Selection())

    return Opened(make, checkpoint.fingerprint, checkpoint.dataset)


def evaluate(
    model: Path,
    data: Path,
    split: str = "val",
    size: str | None = None,
    runtime: str | None = None,
    names: Path | None = None,
) -> dict[str, Any]:
    """What `--json` prints."""
    from edge.data import load_dataset
    from edge.data.provenance import scoring_samples
    from edge.evaluation.scoring import EvaluationSet, Workers, log_problems, scores_as_json

    make, fingerprint, trained_on = (_open_bundle if model.is_dir() else _open_checkpoint)(model, size, runtime, names)
    workers, dataset = Workers(make), load_dataset(data)
    log_problems(dataset)
    samples = scoring_samples(dataset, split, fingerprint, trained_on)
    evaluation = EvaluationSet(dataset, samples, workers.class_names)
    return scores_as_json(evaluation.score(workers), workers.class_names) | evaluation.as_json()


def _table(result: Mapping[str, Any]) -> str:
    rows = [(item["boxes"], item["ap"], item["ap50"], item["name"]) for item in result["classes"]]
    return "\n".join(
        [
            f"{result['dataset']} ({result['format']})",
            "  boxes  AP50-95    AP50  class",
            *(f"{boxes:>7}  {100 * ap:7.1f}  {100 * ap50:6.1f}  {name}" for boxes, ap, ap50, name in rows),
            f"\n{result['images']} images: mAP50-95 {100 * result['map']:.1f}, mAP50 {100 * result['map50']:.1f}",
            f"At score {Selection.conf}: precision {result['precision']:.1%}, recall {result['recall']:.1%}",
        ]
    )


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
    parser.add_argument("--json", action="store_true", help="print one JSON object, with scores as fractions of 1")
    args = parser.parse_args()
    result = evaluate(args.model, args.data, args.split, args.size, args.runtime, args.names)
    print(json.dumps(result) if args.json else _table(result))


if __name__ == "__main__":
    run_command(main, "evaluate")
