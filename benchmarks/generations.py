"""Each generation on the demo's dataset: trained, converted for every INT8 target, and run through `edge.run`.

`python -m benchmarks.generations [MODEL ...]`. What the work folder already holds is not trained or converted again.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from converters.demo import FRAMES, SIZE, TRAINING_IMAGES, VALIDATION_IMAGES
from edge.cli import run_command

TARGETS = ("rpi", "intel", "jetson")
LEAST_AGREEMENT = 88


class Setting(NamedTuple):
    width: float
    epochs: int
    size: str = SIZE
    least_map50: int = 80


SETTINGS = {
    "yolov1": Setting(0.125, 50, "320x192", least_map50=60),
    "yolov2": Setting(0.125, 40),
    "yolov3": Setting(0.125, 16),
    "yolov3-tiny": Setting(0.25, 16),
    "yolov4": Setting(0.125, 16),
    "yolov4-tiny": Setting(0.25, 16),
    "yolov5n": Setting(1, 16),
}


def _command(module: str, **options: object) -> str:
    arguments = [f"--{name}={value}" for name, value in options.items()]
    return subprocess.check_output([sys.executable, "-m", module, *arguments], text=True)


def _trained(model: str, data: Path, run: Path) -> Path:
    setting = SETTINGS[model]
    if not (run / "resume.safetensors").exists():
        _command(
            "edge.train", data=data, model=model, width=setting.width, size=setting.size, epochs=setting.epochs, out=run
        )
    elif not (run / "predictions.jpg").exists():
        _command("edge.train", resume=run)
    return run / "best.safetensors"


def _report(weights: Path, target: str, bundle: Path) -> Any:
    if not bundle.exists():
        _command("converters", target=target, weights=weights, out=bundle)
    return json.loads((bundle / "report.json").read_bytes())


def _frame_rate(bundle: Path, target: str, video: Path) -> float:
    """From the first result to the last, so loading is left out and the video's decoding is not."""
    runtime = "onnx" if target == "jetson" else target
    results = list(
        map(json.loads, _command("edge.run", source=video, model=bundle, runtime=runtime, jsonl="-").splitlines())
    )
    if len(results) != FRAMES or not any(result["detections"] for result in results):
        raise SystemExit(f"{bundle} gave {len(results)} results for {FRAMES} frames, or found nothing")
    return float((FRAMES - 1) / (results[-1]["time"] - results[0]["time"]))


def measure(model: str, work: Path) -> tuple[list[str], bool]:
    """The table's row, and whether the model meets its marks."""
    from edge.model.checkpoint import load_checkpoint

    setting, folder = SETTINGS[model], work / model
    weights = _trained(model, work / "dataset" / "data.yaml", folder / "run")
    parameters = sum(tensor.numel() for tensor in load_checkpoint(weights).network.parameters())
    reports = [_report(weights, target, folder / target) for target in TARGETS]
    scores = reports[0]["models"]["float"]["scores"]
    agreements = [report["fidelity"]["agreement"] for report in reports]
    rates = {target: _frame_rate(folder / target, target, work / "scenes.mp4") for target in TARGETS}
    row = [model, f"{setting.width:g}", setting.size, str(setting.epochs), f"{parameters / 1e6:.2f} M"]
    row += [f"{value:.1f}" for value in (100 * scores["map50"], 100 * scores["map"], *agreements)]
    row += [f"{rates[target]:.0f}" for target in ("rpi", "intel")]  # a jetson bundle's rate on a CPU says nothing
    return row, 100 * scores["map50"] >= setting.least_map50 and min(agreements) >= LEAST_AGREEMENT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"default: {', '.join(SETTINGS)}")
    parser.add_argument("--work", type=Path, default=Path("build", "generations"), help="default: %(default)s")
    options = parser.parse_args()
    if unknown := set(options.models) - set(SETTINGS):
        parser.error(f"there is no setting for {', '.join(unknown)}")

    from edge.data import synthetic

    if not (options.work / "dataset").exists():
        synthetic.write_dataset(options.work / "dataset", TRAINING_IMAGES, VALIDATION_IMAGES)
    synthetic.write_video(options.work / "scenes.mp4", FRAMES)
    titles = ["Model", "Width", "Size", "Epochs", "Parameters", "mAP50", "mAP50-95", "Agreement, rpi"]
    titles += [*TARGETS[1:], "Frames a second, LiteRT", "OpenVINO"]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    missed = []
    for model in options.models or SETTINGS:
        row, is_met = measure(model, options.work)
        print(f"| {' | '.join(row)} |", flush=True)
        missed += [] if is_met else [model]
    if missed:
        raise SystemExit(f"Below the mark for mAP50 or agreement: {', '.join(missed)}")


if __name__ == "__main__":
    run_command(main, "convert")
