"""The whole path, with nothing to download: generate scenes, train on them, convert to INT8 and run a video."""

import logging
import time
from pathlib import Path

from edge.cli import Parser, run_command, user_path
from targets import INTEL, RPI
from targets.board import Board, board
from targets.errors import UserError

TRAINING_IMAGES, VALIDATION_IMAGES, FRAMES = 480, 80, 300
SIZE, EPOCHS = "192", 8

log = logging.getLogger(__name__)


def _frame_rate(video: Path, bundle: Path, annotated: Path) -> float:
    """From the first result on, so loading the model is left out, and drawing and encoding are not."""
    from edge.stream.runner import Runner

    with Runner(video, model=bundle, save=annotated) as runner:
        times = [time.perf_counter() for _ in runner]
    return (len(times) - 1) / (times[-1] - times[0])


def demo(folder: Path, target: str) -> str:
    """Work in `folder`, and give the closing summary."""
    from converters.convert import convert
    from edge.data import synthetic
    from edge.training.compute import open_compute
    from edge.training.job import Job
    from edge.training.runs import train

    started, video, annotated = time.monotonic(), folder / "scenes.mp4", folder / "annotated.mp4"
    log.info("[1/4] Generating %d labelled scenes and a video", TRAINING_IMAGES + VALIDATION_IMAGES)
    data = synthetic.write_dataset(folder / "dataset", TRAINING_IMAGES, VALIDATION_IMAGES)
    synthetic.write_video(video, FRAMES)
    log.info("[2/4] Training")
    with open_compute() as compute:
        trained = train(Job(data=data, size=SIZE, epochs=EPOCHS), compute, folder / "run")
    assert trained
    log.info("[3/4] Converting to INT8 for %s", target)
    report = convert(target, trained.best, out=folder / "bundle")
    log.info("[4/4] Running the video")
    rate = _frame_rate(video, report.folder, annotated)

    lines = {
        f"mAP, {title}": f"mAP50 {100 * scores['map50']:.1f}, mAP50-95 {100 * scores['map']:.1f}"
        for name, title in (("float", "float"), ("int8", "INT8"))
        if (scores := report.models[name].scores)
    }
    lines |= {
        "Frame rate": f"{rate:.0f} frames per second on {report.models['int8'].runtime}, with drawing and encoding",
        "Annotated video": str(annotated),
        "Report": str(report.page),
        "Training plots": str(trained.best.parent),
    }
    rows = (f"  {title:<16} {text}" for title, text in lines.items())
    return "\n".join([f"Done in {time.monotonic() - started:.0f} s", *rows])


def main() -> None:
    parser = Parser(prog="edge-yolo demo", description=__doc__)
    parser.add_argument("--target", choices=(INTEL.name, RPI.name), help="default: intel on x86, and otherwise rpi")
    parser.add_argument("--out", type=user_path, metavar="DIR", help="default: build/demo, build/demo2, ...")
    options = parser.parse_args()
    if options.out and options.out.exists() and any(options.out.iterdir()):
        raise UserError(f"{options.out} is not empty; give a new folder with --out")

    from edge.training.run_folder import new_folder  # loads torch, which --help need not wait for

    target = options.target or (INTEL if board() is Board.X86 else RPI).name
    print(demo(options.out or new_folder(Path("build", "demo")), target))


if __name__ == "__main__":
    run_command(main, "convert")
