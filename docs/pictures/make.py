"""Make the manual's pictures from a finished demo, with Chromium: `python docs/pictures/make.py DEMO_FOLDER`."""

import random
import re
import shutil
import sys
from collections import Counter
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from playwright.sync_api import sync_playwright

from edge.act.settings import Line, Web, Zone
from edge.config import Config, Source, read_config
from edge.outputs.history.clock import tick
from edge.outputs.history.database import FILE_NAME
from edge.outputs.history.store import Entry, Span, Store, measure_of
from edge.stream.runner import Runner
from targets.runtime import Pixels

HERE = Path(__file__).resolve().parent


def save(name: str, image: Pixels) -> None:
    cv2.imwrite(str(HERE / name), image, [cv2.IMWRITE_JPEG_QUALITY, 88])


def replay_over_a_day(config: Config, history: Path) -> None:
    """Fill the charts with the clip's events, at made-up times and around an outage."""
    with Runner(config=config) as runner:
        events = [event for result in runner for event in result.events if event.type != "leave"]
    chance, now = random.Random(0), tick()
    watched = [(now - 86400, now - 15 * 3600), (now - 12 * 3600, now)]
    times = sorted(chance.triangular(first, last) for first, last in watched for _ in range(400))
    entries = [Entry(chance.choice(events), time) for time in times]
    places = [((stats.name, each.name), each.measures) for stats, own in runner.counters.items() for each in own]
    spans = {Span(*place, first, last): last for place in places for first, last in watched}
    totals = Counter((e.source, e.place, e.label, measure_of(e)) for e, *_ in entries)
    totals |= {(*key[:3], "left"): count for key, count in totals.items() if key[3] == "entered"}
    with closing(Store(history / FILE_NAME, None)) as store:
        store.save(entries, spans, totals, 0)


def save_page(clip: Path, bundle: Path, folder: Path) -> None:
    zone = Zone("porch", ((0.04, 0.45), (0.38, 0.35), (0.44, 0.95), (0.04, 0.95)))
    line = Line("gate", ((0.58, 0.08), (0.62, 0.95)), inward="right")
    config = Config((Source(source=str(clip), name="door"),), bundle, conf=0.5, zones=(zone,), lines=(line,))
    replay_over_a_day(config, folder)
    with (
        sync_playwright() as playwright,
        Runner(config=config, web=Web(port=0), history=folder, state=folder) as runner,
    ):
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1180, "height": 600})
        next(iter(runner))
        page.goto(str(runner.url))
        for _ in islice(runner, 280):
            pass
        page.wait_for_timeout(500)
        bottom = page.evaluate("document.querySelector('.event').getBoundingClientRect().bottom + 8")
        area = {"x": 0, "y": 0, "width": 1180, "height": bottom}
        page.screenshot(path=HERE / "page.jpg", quality=80, full_page=True, clip=area)  # type: ignore[arg-type]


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
        save_page(clip, bundle, Path(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
