"""What pruning gains and loses: a trained checkpoint and its tuned ones, on their dataset's test split.

python -m benchmarks.tuning runs/train --speedups 1.6 2.2 --epochs 30
"""

from pathlib import Path

from converters.tuning.settings import Settings
from converters.tuning.tune import tune
from edge.cli import Parser, run_command
from edge.evaluate import evaluate
from edge.model.checkpoint import load_checkpoint
from edge.model.locations import locate_weights
from edge.scratch import scratch_folder


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--speedups", type=float, nargs="+", default=[Settings.speedup])
    parser.add_argument("--epochs", type=int)
    options = parser.parse_args()
    weights, _ = locate_weights(options.weights)
    dataset = Path(load_checkpoint(weights).dataset or "")

    def test_map(checkpoint: Path) -> str:
        return f"test mAP50-95 {100 * evaluate(checkpoint, dataset, split='test')['map']:.1f}"

    print("original:", test_map(weights))
    for speedup in options.speedups:
        with scratch_folder() as out:
            tuned = tune(Settings(weights, out=out, epochs=options.epochs, minutes=600, speedup=speedup, floor=0))
            speed = f"{tuned.original_ms / tuned.tuned_ms:.2f} times as fast"
            print(f"--speedup {speedup:g}: {speed}, {test_map(Path(tuned.checkpoint))}; {tuned.accuracy()}")


if __name__ == "__main__":
    run_command(main, "convert")
