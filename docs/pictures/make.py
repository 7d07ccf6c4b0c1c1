"""Make the tutorial's pictures by following it on a finished demo: `python docs/pictures/make.py DEMO_FOLDER`."""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from edge.config import read_config
from edge.stream.runner import Runner
from targets.runtime import Pixels

HERE = Path(__file__).resolve().parent


def save(name: str, image: Pixels) -> None:
    cv2.imwrite(str(HERE / name), image, [cv2.IMWRITE_JPEG_QUALITY, 88])


def main(demo: Path) -> None:
    clip, bundle = demo / "scenes.mp4", demo / "bundle"
    with Runner(clip, model=bundle) as runner:
        save("detected.jpg", runner.painter(next(iter(runner))))

    with TemporaryDirectory() as folder:
        config = Path(folder, "gate.toml")
        config.write_text(re.findall(r"```toml\n(.*?)```", (HERE.parent / "tutorial.md").read_text(), re.DOTALL)[0])
        with Runner(clip, config=read_config(config), model=bundle, events=None, snapshots=None) as runner:
            crossings = [runner.painter(result) for result in runner if result.events]
    save("counted.jpg", crossings[-1])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
